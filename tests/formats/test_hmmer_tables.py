"""HMMER's tables, against its own and its readers."""

import numpy as np
import pyhmmer
import pytest
from Bio import SearchIO
from hypothesis import given
from hypothesis import strategies as st

import seqhmm
from seqhmm.formats.tables.table import formatted
from tests.support.hmmer_search import dna_fasta, hmmer_hits, hmmer_text, protein_fasta
from tests.support.paths import DATA
from tests.support.profiles import FN3, MADE1, PKINASE

BOTH = [FN3, PKINASE]
FOOTER_LINES = 4


@pytest.mark.parametrize(
    ("task", "name", "options", "format"),
    [
        (seqhmm.score, "x.tblout", {}, "targets"),
        (seqhmm.decode, "x.tblout", {}, "targets"),
        (seqhmm.decode, "x.domtblout", {"domain_evalue": 10}, "domains"),
    ],
)
def test_the_tables_of_proteins_are_hmmsearchs(write, tmp_path, task, name, options, format):
    proteins = write(protein_fasta())
    task(BOTH, proteins, max_evalue=10, output=tmp_path / name, **options)
    theirs = hmmer_hits(pyhmmer.hmmsearch, BOTH, proteins)
    lines = (tmp_path / name).read_text().splitlines()
    assert lines[:-FOOTER_LINES] == hmmer_text(theirs, format).splitlines()
    assert lines[-1] == "# [ok]"
    queries = SearchIO.parse(tmp_path / name, "hmmer3-tab" if format == "targets" else "hmmsearch3-domtab")
    assert [(query.id, query.hit_keys) for query in queries] == [
        (hits.query.name, [hit.name for hit in hits.reported]) for hits in theirs
    ]


@pytest.mark.parametrize("task", [seqhmm.score, seqhmm.decode])
def test_the_table_of_nucleotides_is_nhmmers(write, tmp_path, task):
    contigs = write(dna_fasta())
    task(MADE1, contigs, max_evalue=10, output=tmp_path / "x.tblout")
    theirs = hmmer_text(hmmer_hits(pyhmmer.nhmmer, [MADE1], contigs), "targets")
    assert (tmp_path / "x.tblout").read_text().splitlines()[:-FOOTER_LINES] == theirs.splitlines()


@pytest.mark.parametrize("format", ["tblout", "domtblout"])
def test_a_table_without_rows_is_all_comments(cli, format):
    text = cli.text("decode", FN3, DATA / "globins45.faa", "--cutoff", "ga", "--format", format)
    assert {line[0] for line in text.splitlines()} == {"#"}


def test_tables_that_hmmer_does_not_have_are_refused(tmp_path):
    with pytest.raises(seqhmm.OptionError, match=r"cannot be written as \.domtblout"):
        seqhmm.decode(MADE1, ["ACGT"], output=tmp_path / "x.domtblout")
    with pytest.raises(seqhmm.OptionError, match=r"cannot be written as \.tblout"):
        seqhmm.score(FN3, ["MKV"], output=tmp_path / "x.tblout")


@given(st.integers(0, 2**32))
def test_floats_are_spelt_as_python_spells_them(seed):
    rng = np.random.default_rng(seed)
    scores = np.append(rng.normal(0, 2, 500), [0.04, -0.04])
    e_values = np.append(10 ** rng.uniform(-1, 1, 500) * 10.0 ** rng.choice([-300, -5, 0, 3]), [0, 0, 1])
    for values, spec in (scores, "6.1f"), (e_values, "9.2g"):
        column = formatted(values, spec)
        assert [column.at(row) for row in range(len(values))] == [format(value, spec) for value in values]
