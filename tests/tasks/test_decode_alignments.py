"""The domains of `decode`, aligned and cut out."""

import io

import pyhmmer
import pytest
from Bio import AlignIO, SeqIO
from Bio.Data.CodonTable import standard_dna_table
from Bio.Seq import Seq

import seqhmm
from tests.support.alignments import as_text, hmm_and_sequences, stockholm_lines
from tests.support.paths import DATA
from tests.support.profiles import FN3, MADE1, PKINASE, SEVENLESS, consensus

PROTEIN = DATA / "7LESS_DROME.faa"


def cut_out(cli, *arguments):
    """Give each domain's id, first and last place, and letters."""
    records = SeqIO.parse(io.StringIO(cli.text("decode", *arguments, "--format", "fasta")), "fasta")
    named = [(*record.id.rsplit("/", 1), str(record.seq)) for record in records]
    return [(name, *map(int, places.split("-")), letters) for name, places, letters in named]


def test_rows_are_those_of_hmmsearch(cli, write):
    rare = SEVENLESS[1780:1830] + "UOXB" + SEVENLESS[1834:1900]
    path = write(f">rare\n{rare}*\n>whole its description\n{SEVENLESS}\n", "in.faa")
    hmm, sequences = hmm_and_sequences(FN3, path)
    (hits,) = pyhmmer.hmmsearch([hmm], sequences)
    expected = as_text(hits.to_msa(hmm.alphabet, all_consensus_cols=True))
    found = cli.text("decode", FN3, path, "--format", "stockholm")
    assert list(stockholm_lines(found).items()) == list(stockholm_lines(expected).items())
    assert "UOXB" in cut_out(cli, FN3, path)[-1][-1]


def test_each_profile_has_an_alignment(cli, tmp_path):
    cli.text("decode", f"{FN3},{PKINASE}", PROTEIN, "-o", tmp_path / "x.sto")
    models = seqhmm.decode([FN3, PKINASE], PROTEIN)["model"].to_pylist()
    sizes = [len(alignment) for alignment in AlignIO.parse(tmp_path / "x.sto", "stockholm")]
    assert sizes == [models.count("fn3"), models.count("Pkinase")]
    for _, first, last, letters in cut_out(cli, f"{FN3},{PKINASE}", PROTEIN):
        assert letters == SEVENLESS[first - 1 : last]
    with pytest.raises(seqhmm.OptionError, match="stockholm"):
        seqhmm.decode([FN3, PKINASE], PROTEIN, output=tmp_path / "x.afa")


def test_the_minus_strand(cli, write):
    made1 = consensus(seqhmm.load(MADE1))
    record = Seq("CAGT" * 20 + made1[:50] + "CAGT" * 20).reverse_complement()
    _, first, last, letters = cut_out(cli, MADE1, write(f">x\n{record}\n", "in.fa"))[0]
    assert first > last
    assert letters == record[last - 1 : first].reverse_complement()


def test_translated_domains_are_protein(cli, write):
    codons = {amino_acid: codon for codon, amino_acid in standard_dna_table.forward_table.items()}
    gene = Seq("C" + "".join(codons[letter] for letter in SEVENLESS[1780:1900]))
    path = write(f">plus\n{gene}\n>minus\n{gene.reverse_complement()}\n", "in.fa")
    minus, plus = sorted(cut_out(cli, FN3, path, "--translate"))
    _, first, last, letters = plus
    assert letters == gene[first - 1 : last].translate()
    assert minus == ("minus", len(gene) + 1 - first, len(gene) + 1 - last, letters)


def test_nothing_found(tmp_path, caplog):
    seqhmm.decode(FN3, ["MKV"], output=tmp_path / "x.sto")
    assert not (tmp_path / "x.sto").read_text()
    assert "no domain" in caplog.text


@pytest.mark.slow
def test_the_round_of_build_search_align_and_build(cli, tmp_path):
    found, built, aligned, again = (tmp_path / name for name in ("found.sto", "built.hmm", "aligned.sto", "again.hmm"))
    cli.text("decode", FN3, PROTEIN, "-o", found)
    cli.text("train", found, "-o", built)
    cli.text("decode", built, PROTEIN, "-o", tmp_path / "cut.faa")
    cli.text("align", built, tmp_path / "cut.faa", "-o", aligned)
    cli.text("train", aligned, "-o", again)
    assert seqhmm.load(built).name == "fn3"
    assert seqhmm.load(again).sequence_count >= len(AlignIO.read(found, "stockholm"))
