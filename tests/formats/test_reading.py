"""Sequence files as people save them, and as they get damaged."""

import bz2
import csv
import gzip
import io
import lzma
import os
import re
import threading

import pytest
from Bio import SeqIO, bgzf
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord
from hypothesis import given
from hypothesis import strategies as st
from xopen import xopen

import seqhmm
from seqhmm.sequences.alphabet import PROTEIN, as_alphabet
from tests.support.command import parse, run
from tests.support.models import one_state
from tests.support.paths import DATA, SHARED, needs_shared
from tests.support.reading import BOM, encoded, read, read_in_chunks

GOOD = {
    "byte-order mark": (BOM + b">a\nAC\n>b\nGT\n", [("a", "AC"), ("b", "GT")]),
    "mark from joined files": (b">a\nAC\n" + BOM + b">b\nGT\n", [("a", "AC"), ("b", "GT")]),
    "comments": (b"\n# note\n>a\n;note\nAC\n", [("a", "AC")]),
    "CR": (b">a\rAC\rGT\r>b\rA\r", [("a", "ACGT"), ("b", "A")]),
    "CRLF": (b">a\r\nAC\r\nGT\r\n>b x\r\nA\r\n", [("a", "ACGT"), ("b", "A")]),
    "wrapped FASTQ": (b"@a\nAC\nGT\n+\n@I\n+I\n@b\n\n+\n\n", [("a", "ACGT"), ("b", "")]),
    "FASTQ with trailing blanks": (b"@a \nACG \nT \n+a \nIII \nI \n", [("a", "ACGT")]),
    "FASTQ with gaps": (b"@a\nA-C.\n+\nIIII", [("a", "ANCN")]),
    "Latin-1 id": (b">caf\xe9 x\nAC\n", [("caf\\xe9", "AC")]),
    "UTF-8 id": (b">caf\xc3\xa9\nAC\n", [("café", "AC")]),
    "no final newline": (b">a\nAC", [("a", "AC")]),
    "header only": (b">a", [("a", "")]),
    "> in a header": (b">a 5'->3' >x\nAC\n", [("a", "AC")]),
    "blank before the id": (b"> a\tb\nAC\n", [("a", "AC")]),
    "empty records": (b">a\n>\n\n>c\nAC\n", [("a", ""), ("", ""), ("c", "AC")]),
    "duplicate ids": (b">a\nAC\n>a\nGT\n", [("a", "AC"), ("a", "GT")]),
    "gaps and blanks": (b">a\nA-C. G\tT \xc2\xa0\n", [("a", "ACGT")]),
    "case and U": (b">a\nacguNn\n", [("a", "ACGTNN")]),
    "nothing": (b"", []),
    "one newline": (b"\n", []),
}
BAD = {
    "letters before a header": (b"ACGT\n>a\nAC\n", "line 1: expected a header"),
    "UTF-16": (b"\xff\xfe>\x00a\x00\n\x00", "UTF-16"),
    "UTF-16 big-endian": (b"\xfe\xff\x00>\x00a\x00\n", "UTF-16"),
    "short qualities": (b"@a\nACGT\n+\nII", "record 1 ('a'): the file ends"),
    "long qualities": (b"@a\nAC\n+\nIII\n", "line 4, record 1 ('a'): the number of qualities"),
    "no qualities": (b"@a\nAC\n@b\nAC\n+\nII\n", "line 3, record 1 ('a'): found '@'"),
    "another id on the + line": (b"@ab\nAC\n+a\nII\n", "record 1 ('ab'): the '+' line"),
    "joined without a newline": (b">a\nAC>b\nGT\n", "record 1 ('a'), position 3: found '>'"),
    "foreign letter": (b">a\nAC\n>b\nAC\nGET\n", "line 5, record 2 ('b'), position 4: found 'E'"),
    "foreign letter, CR": (b">a\rAC\r>b\rAC\rGET\r", "line 5, record 2 ('b'), position 4"),
    "NUL": (b">a\nAC\n>b\nAC\nG\x00T\n", "record 2 ('b'), position 4: found '\\x00'"),
    "stray byte": (b">a\nAC\n>b\nAC\nG\xc3T\n", "record 2 ('b'), position 4: found the byte 0xc3"),
    "overlong blank": (b">a\nA\xe0\x82\xa0C\n", "position 2: found the byte 0xe0"),
    "swallowed record": (b"@a\nACGTACGT\n+\nIII\n@b\nA\n+\nI\n", "line 8, record 1 ('a'): its qualities seem too few"),
    "stop in DNA": (b">a\nAC*\n", "position 3: found '*'"),
    "endless id": (b">" + b"x" * 2_000_000, "longer than the limit"),
}


@pytest.mark.parametrize(("content", "expected"), GOOD.values(), ids=GOOD)
def test_good_files(write, cli, content, expected):
    for chunk in 1, 2, 3, 5:
        assert read_in_chunks(content, chunk) == encoded(expected)
    for stored in content, gzip.compress(content):
        rows = cli.rows("cpg", write(stored))
        assert [(r["id"], int(r["length"]), int(r["record"])) for r in rows] == [
            (name, len(sequence), number) for number, (name, sequence) in enumerate(expected, 1)
        ]


@pytest.mark.parametrize(("content", "message"), BAD.values(), ids=BAD)
def test_bad_files(write, cli, content, message):
    path = write(content)
    error = cli.error("cpg", path)
    assert f"{path}: " in error
    assert message in error


names = st.text("ab>@+é|", max_size=40)
records = st.lists(st.tuples(names, st.text("ACGTacgtNR-", max_size=150)), max_size=6)


@given(
    records, st.sampled_from(["\n", "\r\n", "\r", " \n", "\n\n"]), st.integers(1, 80), st.integers(1, 99), st.booleans()
)
def test_layout_and_buffer_edges_change_nothing(records, newline, width, chunk, fastq):
    def wrapped(text):
        return [text[i : i + width] for i in range(0, len(text), width)]

    lines = []
    for name, sequence in records:
        header = name + " note" * bool(name)
        lines += ["@" + header if fastq else ">" + header, *wrapped(sequence)]
        if fastq:
            lines += ["+" + header * (width % 2), *wrapped(("@+>I" * 40)[: len(sequence)])]
    expected = [(name, sequence.replace("-", "N")) for name, sequence in records] if fastq else records
    assert read_in_chunks(newline.join(lines).encode(), chunk) == encoded(expected)


@given(st.lists(st.sampled_from([*map(str.encode, ">@+\n\r AC*-.~#é\0"), b"\xff", BOM, b"ACGT" * 9]), max_size=30))
def test_any_bytes_give_one_outcome_at_every_buffer_size(parts):
    def outcome(chunk):
        try:
            return read_in_chunks(b"".join(parts), chunk, PROTEIN)
        except seqhmm.InputError as error:
            return str(error).split(", found")[0]

    assert outcome(1) == outcome(7) == outcome(4096)


def test_records_across_batches_and_growing_buffers(write):
    records = [("a", "ACGT" * 100), ("long", "ACGTN" * 1_500_000), *[(f"r{i}", "GATTACA") for i in range(70_000)]]
    path = write("".join(f">{name}\n{sequence}\n" for name, sequence in records))
    assert read(path) == encoded(records)
    assert seqhmm.score("cpg", path)["record"].to_pylist() == list(range(1, len(records) + 1))


def test_stops_in_proteins(write):
    expected = [("p", "MKV"), ("q", "MKXV"), ("r", "")]
    table = seqhmm.score("membrane", write(">p\nMKV*\n>q\nMK*V*\n\n>r\n*"), dict(expected), ["MKV*", "MK*V", "*"])
    rows = list(zip(table["length"].to_pylist(), table["log_p"].to_pylist(), table["bits"].to_pylist(), strict=True))
    assert rows[:3] == rows[3:6] == rows[6:]


def test_the_model_decides_the_alphabet(write, cli):
    path = write(">p\nGATTACA\n>q\ngattaca\n")
    (dna, lower), (protein, _) = cli.rows("cpg", path), cli.rows("membrane", path)
    assert dna["log_p"] == lower["log_p"] != protein["log_p"]
    assert "--force-alphabet" in cli.error("membrane", DATA / "lambda.fa")
    assert cli.rows("membrane", DATA / "lambda.fa", "--force-alphabet")[0]["length"] == "48502"
    assert "choose a protein model" in cli.error("cpg", DATA / "globins45.faa")


def test_symbols_beyond_letters(write):
    for symbols, text in ("😀😢é", "😀 😢\né😀"), (".-#", "#.-\n#"), ("Aa!", "Aa!aA"), ("+@", "+@\n@+"):
        alphabet = as_alphabet(list(symbols))
        expected = bytes(symbols.index(symbol) for symbol in "".join(text.split()))
        assert read_in_chunks(f">a\n{text}".encode(), 1, alphabet) == [("a", expected)]
    with pytest.raises(seqhmm.InputError, match="one character"):
        seqhmm.score(one_state([0.5, 0.5], ["up", "down"]), write(">a\nup\n"))


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zst"])
def test_compression_goes_by_content(tmp_path, write, cli, suffix):
    with xopen(tmp_path / f"x.{suffix}", "wb") as stream:
        stream.write((DATA / "lambda.fa").read_bytes())
    packed = (tmp_path / f"x.{suffix}").read_bytes()
    assert read(write(packed * 2, "no suffix")) == read(write((DATA / "lambda.fa").read_bytes(), f"plain.{suffix}")) * 2
    flipped = packed[:200] + bytes([packed[200] ^ 0x55]) + packed[201:]
    for damaged in (
        packed[:-3],
        packed[: len(packed) // 2],
        packed + packed[:-3],
        packed + flipped[:6] + bytes(20),
        packed + b">a\nAC\n",
    ):
        assert "damaged" in cli.error("cpg", write(damaged))


def test_damaged_gzip(write, cli):
    g = gzip.compress(b">a\nACGT\n" * 2000)
    for damaged in g[:-8], g[: len(g) // 2], g[:-8] + b"0000" + g[-4:], g[:12] + b"\xff" * 20 + g[32:]:
        assert "in.fa: " in cli.error("cpg", write(damaged))


def test_an_error_in_progress_is_not_taken_for_damage(write):
    def cancel_at_the_end(size):
        if not size:
            raise RuntimeError("cancelled")

    with pytest.raises(RuntimeError, match="cancelled"):
        seqhmm.score("cpg", write(">a\nACGT\n" * 10_000), progress=cancel_at_the_end)


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress])
def test_several_members(write, compress):
    path = write(compress(b">a\nAC") + compress(b"") + compress(b"GT\n>b\nA\n"))
    assert read(path) == encoded([("a", "ACGT"), ("b", "A")])


def test_bgzf(tmp_path):
    with bgzf.BgzfWriter(tmp_path / "x.bgz") as stream:
        stream.write((DATA / "lambda.fa").read_bytes() * 3)
    assert read(tmp_path / "x.bgz") == read(DATA / "lambda.fa") * 3


@pytest.mark.slow
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_pipes(tmp_path, cli, pack):
    def without_file(rows):
        return [row | {"file": ""} for row in rows]

    content = gzip.decompress((DATA / "reads.fq.gz").read_bytes())
    expected = without_file(cli.rows("cpg", DATA / "reads.fq.gz"))
    for name in "-", "/dev/stdin":
        assert without_file(parse(run("score", "cpg", name, input=pack(content)).stdout.decode())) == expected

    def trickle():
        with open(tmp_path / "fifo", "wb", buffering=0) as pipe:
            pipe.write(pack(content)[:1])
            threading.Event().wait(0.2)
            pipe.write(pack(content)[1:])

    os.mkfifo(tmp_path / "fifo")
    threading.Thread(target=trickle, daemon=True).start()
    assert without_file(cli.rows("cpg", tmp_path / "fifo")) == expected


@pytest.mark.slow
def test_ids_do_not_depend_on_the_locale(write):
    done = run("score", "cpg", write(">café\nAC\n"), env=os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0"})
    assert parse(done.stdout.decode())[0]["id"] == "café"


def test_files_that_cannot_be_opened(cli, tmp_path):
    assert "missing.fa: No such file" in cli.error("cpg", DATA / "lambda.fa", tmp_path / "missing.fa")
    assert "the folder holds no file" in cli.error("cpg", tmp_path)


@pytest.mark.parametrize("name", ["genbank", "embl"])
def test_genbank_and_embl(write, cli, name):
    records = [SeqRecord(Seq("ACGTN" * n), f"X{n}.1", f"X{n}", annotations={"molecule_type": "DNA"}) for n in (3, 99)]
    text = "".join(record.format(name) for record in records).encode()
    for content in text, gzip.compress(text), BOM + text.replace(b"\n", b"\r\n"):
        assert read(write(content)) == encoded((record.id, record.seq) for record in records)
    for cut in 3, 100, len(records[1].format(name)) - 100:
        assert "record 2" in cli.error("cpg", write(text[:-cut]))
    first, second = (record.format(name).encode() for record in records)
    assert len(read(write(BOM + first + BOM + second))) == 2
    assert "no closing" in cli.error("cpg", write(b"".join(first.splitlines(True)[:4]) + first))
    assert "after record 1: expected LOCUS" in cli.error("cpg", write(first + b">a\nACGT\n" + second))
    assert "declares 15 residues, but has 14" in cli.error("cpg", write(first.replace(b"acgtn", b"acgt", 1)))
    assert "record 1 ('X3.1'), position 3" in cli.error("cpg", write(text.replace(b"acgtn", b"acetn", 1)))


def format_cases():
    if not SHARED.is_dir():
        return []
    with open(SHARED / "format-cases" / "EXPECTED.tsv") as stream:
        return list(csv.DictReader(stream, delimiter="\t", quoting=csv.QUOTE_NONE))


# Files that a suite rejects but that lose no letter: blank lines, comments, empty records, odd qualities.
TOLERATED = re.compile("blank|ws_line|invalid_whitespace|fasta_invalid_missing_seq|after_10|f003|newline_replacement")
ODD_QUALITIES = re.compile("error_(qual|spaces|tabs)")


@needs_shared
@pytest.mark.parametrize("case", format_cases(), ids=lambda case: f"{case['suite']}:{case['file']}")
def test_public_format_cases(case):
    path = SHARED / "format-cases" / case["file"]
    if ODD_QUALITIES.match(path.name):  # the same five reads, each file with another fault
        assert [len(codes) for _, codes in read(path)] == [25] * 5
        return
    if case["expect"] == "invalid" and not TOLERATED.search(path.name):
        with pytest.raises(seqhmm.InputError):
            read(path, PROTEIN)
        return
    lines = [line.strip() for line in path.read_text("latin-1").splitlines()]
    if case["format"] == "fasta":
        text = "".join(f"{line}\n" for line in lines if not line.startswith("#"))
        records = SeqIO.parse(io.StringIO(text), "fasta-pearson")
    else:
        text = "".join(f"{line}\n" for line in lines if line or "zero_length" in path.name)
        records = SeqIO.parse(io.StringIO(re.sub("^@\n", "@-\n", text)), "fastq")
    expected = encoded((("" if record.id == "-" else record.id, record.seq) for record in records), PROTEIN)
    assert read(path, PROTEIN) == expected
    assert case["records"] in ("", str(len(expected)))
