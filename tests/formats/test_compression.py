"""Compressed files are read as their own tools read them, and no damaged part is dropped."""

import bz2
import gzip
import lzma
import struct
import zlib
from random import Random

import pytest

from seqhmm import InputError
from seqhmm.formats.files import reading
from seqhmm.formats.files.reading import open_input, zstd

PACKERS = {"gzip": gzip.compress, "bzip2": bz2.compress, "xz": lzma.compress, "zstd": zstd.compress}
FASTA = b">a\n" + "".join(Random(0).choices("ACGT", k=2800)).encode() + b"\n"
READ = b"@r\nACGT\n+\nIIII\n"
SKIPPABLE_FRAME = b"\x5e\x2a\x4d\x18" + struct.pack("<I", 5) + b"index"


@pytest.fixture
def unpacked(write):
    def unpacked(content):
        with open_input(write(content)) as stream:
            return stream.read()

    return unpacked


def gzip_member(content, extra):
    header = b"\x1f\x8b\x08\x04" + bytes(6) + struct.pack("<H", len(extra)) + extra
    return header + zlib.compress(content, wbits=-15) + struct.pack("<II", zlib.crc32(content), len(content))


def bgzf_block(content):
    size = len(gzip_member(content, bytes(6)))
    return gzip_member(content, b"BC\x02\0" + struct.pack("<H", size - 1))


def razf(content):
    member = gzip_member(content, b"RAZF\x01\x80\0")
    blocks = len(content) >> 15
    return member + struct.pack(f">iq{blocks}iqq", blocks, 0, *[0x1F8B0800] * blocks, len(content), len(member))


WHOLE = {
    "gzip, zeros": gzip.compress(FASTA) + bytes(100_001),
    "bzip2, zeros": bz2.compress(FASTA) + bytes(3),
    "xz, padding": lzma.compress(FASTA[:9]) + bytes(4) + lzma.compress(FASTA[9:]) + bytes(8),
    "lzma": lzma.compress(FASTA, lzma.FORMAT_ALONE),
    "zstd, skippable frames": SKIPPABLE_FRAME + zstd.compress(FASTA) + SKIPPABLE_FRAME,
    # A frame with a window of 256 MiB and one raw block.
    "zstd, long window": b"\x28\xb5\x2f\xfd\0\x90" + (len(FASTA) << 3 | 1).to_bytes(3, "little") + FASTA,
    "RAZF": razf(FASTA),
    "BGZF": bgzf_block(FASTA) + bgzf_block(b""),
}


@pytest.mark.parametrize("content", WHOLE.values(), ids=WHOLE)
def test_whole_files_are_read_without_a_word(unpacked, caplog, content):
    assert unpacked(content) == FASTA
    assert unpacked(content * 2) == FASTA * 2
    assert not caplog.records


def test_long_gzip_headers_across_reads(unpacked):
    extra = b"x" * 65_000
    header = b"\x1f\x8b\x08\x1c" + bytes(6) + struct.pack("<H", len(extra)) + extra + b"name\0comment\0"
    member = header + gzip.compress(FASTA)[10:]
    assert unpacked(member * 5) == FASTA * 5


def test_the_index_of_razf_is_not_taken_for_a_member(unpacked):
    assert unpacked(razf(FASTA * 50)) == FASTA * 50


@pytest.mark.parametrize("name", ["gzip", "bzip2"])
@pytest.mark.parametrize("stray", [b"\n", b"garbage", b"<!-- served in 3 ms -->\n", Random(1).randbytes(500)], ids=len)
def test_stray_bytes_are_ignored_with_a_warning(unpacked, caplog, name, stray):
    assert unpacked(PACKERS[name](FASTA) + stray) == FASTA
    (warning,) = caplog.messages
    assert f"in.fa: ignored {len(stray)} stray bytes" in warning


@pytest.mark.parametrize(
    ("name", "stray"), [("xz", b"garbage"), ("xz", bytes(3)), ("zstd", b"garbage"), ("zstd", bytes(4))]
)
def test_stray_bytes_that_the_tool_refuses(unpacked, name, stray):
    with pytest.raises(InputError, match="damaged"):
        unpacked(PACKERS[name](FASTA) + stray)


@pytest.mark.parametrize("pack", PACKERS.values(), ids=PACKERS)
def test_another_file_at_the_end_is_never_dropped(unpacked, pack):
    other = lzma.compress if pack is gzip.compress else gzip.compress
    for appended in FASTA, READ, b"ACGTACGTACGT\n", b"chr1\t0\t5\n", other(FASTA), bytes(20) + pack(FASTA)[20:]:
        with pytest.raises(InputError, match="damaged"):
            unpacked(pack(FASTA) + appended)


@pytest.mark.parametrize("pack", PACKERS.values(), ids=PACKERS)
def test_a_later_member_cut_anywhere_is_an_error(unpacked, pack):
    member = pack(READ)
    for size in range(1, len(member)):
        with pytest.raises(InputError, match="truncated"):
            unpacked(member + member[:size])


@pytest.mark.parametrize("name", ["gzip", "bzip2", "xz"])  # zstd has no checksum by default
def test_a_later_member_with_any_byte_changed_is_whole_or_an_error(unpacked, name):
    member = PACKERS[name](READ)
    refused = 0
    for position in range(len(member)):
        changed = bytearray(member)
        changed[position] ^= 0x55
        try:
            assert unpacked(member + changed) == READ * 2
        except InputError:
            refused += 1
    assert refused > len(member) // 2


@pytest.mark.parametrize("pack", [*PACKERS.values(), lambda part: bgzf_block(part) + bgzf_block(b"")])
def test_members_and_buffer_edges_change_nothing(write, monkeypatch, pack):
    rng = Random(0)
    monkeypatch.setattr(reading, "_MAX_HEADER_BYTES", 20)
    for _ in range(25):
        monkeypatch.setattr(reading, "_CHUNK", rng.choice([1, 7, 1000, 1025, 70_000]))
        parts = [bytes(rng.choices(b"ACGT", k=rng.choice([0, 1, 50, 5000, 9000]))) for _ in range(rng.randint(1, 5))]
        with open_input(write(b"".join(map(pack, parts)))) as stream:
            pieces = list(iter(lambda stream=stream: stream.read(rng.choice([1, 100, 8192, 20_000])), b""))
        assert b"".join(pieces) == b"".join(parts)


def test_bgzf_without_its_last_block_is_read_with_one_warning(write, cli, caplog):
    assert len(cli.rows("cpg", write(bgzf_block(READ * 2) * 2))) == 4
    assert sum("end-of-file block is missing" in message for message in caplog.messages) == 1


@pytest.mark.parametrize("content", [READ * 4100, FASTA[:-10], READ + b"@r\nACGT\n"], ids=["full", "line", "record"])
def test_bgzf_cut_at_the_edge_of_a_block(write, cli, content):
    assert "truncated" in cli.error("cpg", write(bgzf_block(content)))
