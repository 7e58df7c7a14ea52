"""Reports on tables of domains."""

from collections import Counter

import numpy as np
import pytest
from Bio.Data.CodonTable import standard_dna_table
from hypothesis import given
from hypothesis import strategies as st

import seqhmm
from seqhmm.formats.tables.reader import standardised
from seqhmm.tasks.report.architectures import commonest_architectures
from seqhmm.tasks.report.summary import SampleSummary
from tests.support.command import parse
from tests.support.profiles import FN3, PKINASE, SEVENLESS

PROTEINS = [SEVENLESS, SEVENLESS[2150:], SEVENLESS[2100:]]


@given(st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=4), min_size=1), st.randoms())
def test_architectures_are_counted_in_any_order_of_rows(proteins, random):
    rows = [(record, start, model) for record, models in enumerate(proteins) for start, model in enumerate(models)]
    random.shuffle(rows)
    found = commonest_architectures(*np.array(rows).T, most=3)
    spelt = [(tuple(model for model, copies in repeats for _ in range(copies)), count) for repeats, count in found]
    assert spelt == Counter(map(tuple, proteins)).most_common(3)


def test_counts():
    sample = SampleSummary("", standardised(seqhmm.decode([FN3, PKINASE], PROTEINS, cutoff="ga")))
    assert sample.models == ["fn3", "Pkinase"]
    assert sample.sequences_by_model().tolist() == [1, 3]
    assert sample.architectures(5) == [([(1, 1)], 2), ([(0, sample.summaries[0].rows), (1, 1)], 1)]


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["tsv", "parquet"])
def test_the_page(cli, tmp_path, suffix):
    tables = [tmp_path / f"{name}.domains.{suffix}" for name in ("some", "none")]
    seqhmm.decode([FN3, PKINASE], PROTEINS, output=tables[0])
    seqhmm.decode(FN3, ["MKV"], output=tables[1])
    cli.text("report", *tables, "-o", tmp_path / "r.html", "--summary", tmp_path / "s.tsv")
    assert (tmp_path / "r.html").read_text().count("Commonest architectures") == 1
    summary = parse((tmp_path / "s.tsv").read_text())
    assert [(row["sample"], row["model"]) for row in summary] == [("some", "fn3"), ("some", "Pkinase"), ("none", "")]
    assert summary[1]["rows"] == "3"


def test_a_search_goes_by_hmmers_score_and_not_per_residue():
    hits = seqhmm.score([FN3, PKINASE], PROTEINS, cutoff="ga")
    sample = SampleSummary("", standardised(hits))
    assert sample.bits.tolist() == hits["score"].to_pylist()
    assert not sample.per_residue


def test_the_genes_of_a_strand_are_not_joined_into_an_architecture():
    codons = {amino_acid: codon for codon, amino_acid in standard_dna_table.forward_table.items()}
    gene = "".join(codons[amino_acid] for amino_acid in SEVENLESS[2150:])
    sample = SampleSummary("", standardised(seqhmm.decode(PKINASE, [f"{gene}TAA{gene}"], translate=True, cutoff="ga")))
    assert sample.summaries[0].rows == 2
    assert sample.architectures(5) == []
