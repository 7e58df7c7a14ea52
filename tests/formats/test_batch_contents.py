"""What batches keep besides the codes: descriptions, and whether a final stop was dropped."""

import io
from dataclasses import replace

import numpy as np
import pytest
from Bio import SeqIO
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord

import seqhmm
from seqhmm import HMM, InputError
from seqhmm.formats.sequences import fastx, shards
from seqhmm.formats.sequences.inputs import coalesced, read_inputs
from seqhmm.sequences import batch as batch_module
from seqhmm.sequences.alphabet import DNA, PROTEIN
from seqhmm.sequences.batch import Batch, RecordId, RecordIds, Shard

HEADERS = {
    "a first  one": "first  one",
    "b": "",
    " c \t padded \t": "padded",
    "d   ": "",
    "e e": "e",
    "f café > @ +": "café > @ +",
    "g " + "long " * 40: ("long " * 40).strip(),
}
FASTA = "".join(f">{header}\nMKV\n" for header in HEADERS)
FASTQ = "".join(f"@{header}\nMKV\n+{header}\nIII\n" for header in HEADERS)
DESCRIPTIONS = list(HEADERS.values())

STOPS = {"MK*": True, "MK": False, "M*K": False, "MK.": True, "M-K.": False, "*": True, "": False, "MK**": True}
STOPS_FASTA = "".join(f">r\n{letters}\n" for letters in STOPS)


def descriptions(batches):
    return [text for batch in batches for text in batch.names.descriptions]


def described(*inputs, alphabet=PROTEIN):
    return descriptions(read_inputs(inputs, alphabet, descriptions=True))


def stops(batches):
    return [flag for batch in batches for flag in batch.ends_in_stop.tolist()]


def protein_shards(source, folder):
    model = HMM(alphabet="protein", begin={"s": 1}, states={"s": {"emit": {"M": 1}, "next": {"s": 1}}})
    return seqhmm.split(model, source, output=folder / "shards", shards=3)


@pytest.mark.parametrize("text", [FASTA, FASTQ], ids=["FASTA", "FASTQ"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("chunk", [1, 3, 7, 64, 1000])
def test_descriptions_survive_any_cut(monkeypatch, text, newline, chunk):
    monkeypatch.setattr(fastx, "CHUNK", chunk)
    monkeypatch.setattr(fastx, "BATCH_RECORDS", 2)
    stream = io.BytesIO(text.replace("\n", newline).encode())
    assert descriptions(fastx.read_fastx(stream, PROTEIN, "", descriptions=True)) == DESCRIPTIONS


def test_descriptions_may_be_huge_or_not_utf8(write):
    huge = "x" * 5_000_000
    (batch, *rest) = read_inputs([write(b">a caf\xe9\nM\n>b " + huge.encode())], PROTEIN, descriptions=True)
    assert descriptions([batch, *rest]) == ["caf\\xe9", huge]
    assert batch.names.descriptions.data.isascii()


def test_long_descriptions_close_a_batch(write):
    path = write(f">a {'x' * 100_000}\nM\n" * 50)
    assert len(list(read_inputs([path], PROTEIN))) == 1
    assert len(list(read_inputs([path], PROTEIN, descriptions=True))) > 1


def test_descriptions_of_objects(monkeypatch):
    monkeypatch.setattr(batch_module, "BATCH_RECORDS", 2)
    records = list(SeqIO.parse(io.StringIO(FASTA), "fasta"))
    assert described(records) == DESCRIPTIONS
    assert described({"other": records[0]}) == DESCRIPTIONS[:1]
    mixed = ["MK", SeqRecord(Seq("MK"), "x", description="xylanase A"), SeqRecord(Seq("MK"), "y"), b"MK"]
    assert described(mixed) == ["", "xylanase A", "", ""]


def test_descriptions_of_pyhmmer_records(write):
    easel = pytest.importorskip("pyhmmer.easel")
    for options in {}, {"digital": True, "alphabet": easel.Alphabet.amino()}:
        with easel.SequenceFile(str(write(">a a kinase\nMKV*\n>b\nMKV\n")), "fasta", **options) as file:
            records = list(file)
        assert described(records) == ["a kinase", ""]
        assert stops(read_inputs([records], PROTEIN)) == [True, False]


@pytest.mark.parametrize("name", ["genbank", "embl"])
def test_descriptions_of_flat_files_are_those_of_biopython(write, name):
    texts = ["a description that takes several lines, " * 4 + "complete genome", "short"]
    annotations = {"molecule_type": "DNA", "organism": "Homo sapiens"}
    records = [SeqRecord(Seq("ACGT"), "X1.1", "X1", text, annotations=annotations) for text in texts]
    path = write("".join(record.format(name) for record in records))
    assert described(path, alphabet=DNA) == described(SeqIO.parse(path, name), alphabet=DNA) == texts


def test_description_and_stop_of_swiss_prot(write):
    path = write(
        "ID   A_HUMAN Reviewed;\nAC   P1;\nDE   RecName: Full=A;\nDE            Short=B;\nSQ   x\n  MKV*\n//\n"
    )
    assert described(path) == ["RecName: Full=A; Short=B;"]
    assert stops(read_inputs([path], PROTEIN)) == [True]


def test_shards_carry_descriptions_and_give_them_only_when_asked(write, tmp_path):
    path = write(FASTA)
    paths = protein_shards(path, tmp_path)
    assert described(*paths) == DESCRIPTIONS
    assert {batch.names.descriptions for batch in read_inputs([path, *paths, ["MK"]], PROTEIN)} == {None}


def test_a_shard_of_another_version_is_refused(write):
    with pytest.raises(InputError, match="another version"):
        list(read_inputs([write("seqhmm shard 2\n")], PROTEIN))


@pytest.mark.parametrize("offsets", [[1, 2, 4], [0, 2, 5], [0, 5, 4]])
def test_a_shard_with_wrong_offsets_is_refused_despite_its_checksum(offsets):
    (batch,) = read_inputs([["AC", "GT"]], DNA, descriptions=True)
    stream = io.BytesIO()
    shards.write_start(
        stream, DNA, Shard(records=2, residues=0, parts=2, part_residues=0, selection="", split="", number=0, shards=1)
    )
    shards.write_batch(stream, replace(batch, offsets=np.array(offsets)))
    shards.write_end(stream)
    stream.seek(0)
    with pytest.raises(InputError, match="damaged or truncated"):
        list(shards.read_shard(stream, DNA))


def test_final_stops_are_noted_by_every_reader(write, tmp_path):
    path = write(STOPS_FASTA)
    for source in path, list(STOPS), list(map(Seq, STOPS)), protein_shards(path, tmp_path):
        assert stops(read_inputs([source], PROTEIN)) == list(STOPS.values())
    assert stops(read_inputs([["MK", "MK*"]], PROTEIN)) == [False, True]
    assert stops(read_inputs([write("@a\nMK*\n+\nIII\n")], PROTEIN)) == [False]  # with a quality, it is kept


def test_joining_and_cutting_keep_descriptions_and_stops(write):
    inputs = [write(FASTA, "a.fa"), write(STOPS_FASTA, "b.fa")]
    (batch,) = coalesced(read_inputs(inputs, PROTEIN, descriptions=True))
    all_descriptions = DESCRIPTIONS + [""] * len(STOPS)
    all_stops = [False] * len(HEADERS) + list(STOPS.values())
    assert (descriptions([batch]), stops([batch])) == (all_descriptions, all_stops)
    part = Batch.joined([Batch.empty(), batch.part(2, 11)])
    assert (descriptions([part]), stops([part])) == (all_descriptions[2:11], all_stops[2:11])


@pytest.mark.parametrize("indices", [[], [1], [5, 0, 5, 2], [8, 3]])
def test_take_copies_only_the_chosen_records(write, indices):
    paths = [write(FASTA, "a.fa"), write(FASTQ, "b.fq")]
    names = RecordIds.joined([batch.names for batch in read_inputs(paths, PROTEIN, descriptions=True)])
    assert names[8] == RecordId(id="b", file=str(paths[1]), number=2)
    taken = names.take(indices)
    assert [taken[i] for i in range(len(taken.ids))] == [names[i] for i in indices]
    assert list(taken.descriptions) == [names.descriptions[i] for i in indices]
    assert list(taken.files.values) == sorted({names[i].file for i in indices})
    assert not np.shares_memory(taken.numbers, names.numbers)
