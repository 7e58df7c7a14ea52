"""Errors hold the place of the fault as fields."""

import pickle
from pathlib import Path

import pytest

import seqhmm
from seqhmm import InputError, ModelError, SeqhmmError
from seqhmm.errors import located
from seqhmm.formats.sequences.inputs import read_inputs
from seqhmm.formats.tables.reader import read_scores
from seqhmm.formats.tables.regions import read_regions
from seqhmm.sequences.alphabet import DNA

GENBANK = "LOCUS       a 4 bp\nORIGIN\n        1 acgt\n//\n"


def fields(call, *arguments, **options):
    with pytest.raises(SeqhmmError) as caught:
        call(*arguments, **options)
    return caught.value.path, caught.value.line, caught.value.record


def read_sequences(source):
    return list(read_inputs([source], DNA))


FAULTS = {
    "foreign letter": (read_sequences, ">a\nAC\n>b\nAC\nAE\n", 5, 2),
    "no header": (read_sequences, "\nACGT\n", 2, None),
    "stray #": (read_sequences, ">a\nAC\n#AC\nAC\n", 3, 1),
    "# within a record": (read_sequences, ">a\nAC\n#ac\n\nAC\n", 3, 1),
    "too many qualities": (read_sequences, "@a\nA\n+\nI\n@b\nA\n+\nII\n", 8, 2),
    "FASTQ cut short": (read_sequences, "@a\nAC\n+\nI", None, 1),
    "GenBank length": (read_sequences, GENBANK + GENBANK.replace("4 bp", "5 bp"), 5, 2),
    "GenBank letter": (read_sequences, GENBANK + GENBANK.replace("acgt", "aegt"), None, 2),
    "after GenBank": (read_sequences, GENBANK + "text\n", 5, None),
    "shard": (read_sequences, "seqhmm shard 3\nnonsense\n", None, None),
    "BED": (read_regions, "# note\na\t1\t2\na\t5\t2\n", 3, None),
    "no BED": (read_regions, ">a\nACGT\n", None, None),
    "table": (read_scores, "id\tlength\tmodel\tbits\na\t1\tm\t0\nb\t-1\tm\t0\n", None, 2),
    "TOML syntax": (seqhmm.load, 'alphabet = "dna"\n[states.a]\nemit = = 1\n', 3, None),
    "TOML encoding": (seqhmm.load, b'\xef\xbb\xbfalphabet = "dna"\n[states.a]\n\xe9 = 1\n', 3, None),
    "TOML depth": (seqhmm.load, 'alphabet = "dna"\n[states.a]\n' + "a." * 101 + "a = 1\n", 3, None),
}


@pytest.mark.parametrize(("read", "content", "line", "record"), FAULTS.values(), ids=FAULTS)
def test_faults_in_files(write, read, content, line, record):
    path = write(content, "input")
    assert fields(read, path) == (str(path), line, record)


def test_faults_in_objects():
    assert fields(read_sequences, ["AC", "AC", "AE"]) == (None, None, 3)
    assert fields(read_regions, [("a", 1, 2), ("a", 2, 1)]) == (None, None, 2)


@pytest.mark.parametrize("region", ["a\t2\t9\tx", "b\t0\t1\tx", "a\t2\t3", "a\t1\t3\ty"])
def test_regions_that_do_not_fit_their_input(write, region):
    path = write(f"a\t0\t2\tx\n{region}\n", "labels.bed")
    assert fields(seqhmm.train, {"a": "ACGT"}, labels=path) == (str(path), 2, None)


@pytest.mark.parametrize(
    ("letters", "strand"), [({"A": 0.5, "T": 0.5}, "forward"), ({"A": 0.4, "C": 0.3, "T": 0.3}, "both")]
)
def test_a_record_that_training_finds_impossible(write, letters, strand):
    start = seqhmm.HMM(alphabet="dna", begin=[1], transitions=[[1]], emissions=[letters])
    path = write(">a\nAT\n>b\nAA\n>c\nAC\n")
    assert fields(seqhmm.train, path, start=start, strand=strand) == (str(path), None, 3)


def test_located_fills_only_the_missing_fields_and_pickling_keeps_them():
    with (
        pytest.raises(ModelError) as caught,
        located("outer", path=Path("m.toml"), line=1, record=1),
        located(line=7),
    ):
        raise ModelError("wrong", record=3)
    for error in caught.value, pickle.loads(pickle.dumps(caught.value)):
        assert (type(error), str(error)) == (ModelError, "outer: wrong")
        assert (error.path, error.line, error.record) == ("m.toml", 7, 3)
    assert InputError("wrong").path is None


@pytest.mark.slow
def test_fields_come_through_threads(write, tmp_path):
    path = write(">a\nAC\n>b\nAE\n")
    assert fields(seqhmm.score, "cpg", path, threads=2) == (str(path), 4, 2)
    path = write(">a\nAC\n>\nAC\n")
    assert fields(seqhmm.decode, "cpg", path, output=tmp_path / "x.bed", threads=2) == (str(path), None, 2)
