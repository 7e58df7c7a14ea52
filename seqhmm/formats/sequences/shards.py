"""Shards: encoded parts of an input that remember their file and record numbers. They are for one run, not for keeping.

After the first line comes a line of JSON on the whole input, then for each batch a line of JSON and its five arrays.
Each line of JSON starts with its own checksum, and a batch's line holds that of its arrays.
"""

import io
import json
import os
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np

from seqhmm.errors import InputError
from seqhmm.formats.files.paths import format_suffix
from seqhmm.formats.files.reading import open_input
from seqhmm.sequences.alphabet import Alphabet
from seqhmm.sequences.batch import Batch, RecordIds, Shard
from seqhmm.sequences.strings import StringArray

MAGIC = b"seqhmm shard 2\n"
_END = b"end\n"
_MAX_LINE = 1 << 24


def _identity(alphabet: Alphabet) -> str:
    return "nucleotides" if alphabet.complement is not None else alphabet.name or repr(alphabet.symbols)


def _checksum(parts: Iterable[Any]) -> str:
    value = 0
    for part in parts:
        value = zlib.crc32(part, value)
    return f"{value:08x}"


def _line(fields: list[Any]) -> bytes:
    text = json.dumps(fields).encode() + b"\n"
    return _checksum([text]).encode() + text


def _fields(line: bytes) -> list[Any]:
    if line[:8] != _checksum([line[8:]]).encode():
        raise ValueError
    return json.loads(line[8:])


def write_start(stream: BinaryIO, alphabet: Alphabet, whole: Shard) -> None:
    stream.write(MAGIC + _line([_identity(alphabet), *whole]))


def write_batch(stream: BinaryIO, batch: Batch) -> None:
    """Its records must be of one file."""
    ids, (_, file, first_record) = batch.names.ids, batch.names[0]
    parts = batch.codes.data, batch.offsets.data, ids.offsets.data, batch.gapped.data, ids.data
    stream.write(_line([file, first_record, len(batch.codes), len(ids), len(ids.data), _checksum(parts)]))
    for part in parts:
        stream.write(part)


def write_end(stream: BinaryIO) -> None:
    stream.write(_END)


def _read_batch(stream: io.BufferedIOBase, line: bytes, alphabet: Alphabet) -> Batch:
    file, first_record, residues, records, id_bytes, checksum = _fields(line)
    codes, ids = np.empty(residues, alphabet.dtype), bytearray(id_bytes)
    (offsets, id_offsets), gapped = np.empty((2, records + 1), np.int64), np.empty(records, bool)
    parts = codes.data, offsets.data, id_offsets.data, gapped.data, ids
    is_whole = all(stream.readinto(part) == memoryview(part).nbytes for part in parts) and _checksum(parts) == checksum
    # Kernels trust their input, so it is checked as if it were a user's.
    for bounds, size in (offsets, residues), (id_offsets, id_bytes):
        is_whole = is_whole and bounds[0] == 0 and bounds[-1] == size and bool((np.diff(bounds) >= 0).all())
    if not is_whole or codes.max(initial=0) >= len(alphabet.members):
        raise ValueError
    return Batch(codes, offsets, RecordIds.of_file(StringArray(bytes(ids), id_offsets), file, first_record), gapped)


def read_shard(stream: io.BufferedIOBase, alphabet: Alphabet) -> Iterator[Batch]:
    """The first batch is empty, so that even an empty shard tells of the whole."""
    try:
        stream.readline()
        identity, *whole = _fields(stream.readline(_MAX_LINE))
        if identity != _identity(alphabet):
            raise InputError(f"the shard was made for another alphabet than {alphabet}")
        yield replace(Batch.empty(), shard=Shard(*whole))
        while (line := stream.readline(_MAX_LINE)) != _END:
            yield replace(_read_batch(stream, line, alphabet), shard=Shard(*whole))
        if stream.read(1):
            raise ValueError
    except InputError:
        raise
    except (ValueError, TypeError):
        raise InputError("the shard is damaged or truncated; split the input again") from None


def _peek_shard(path: object) -> Shard | None:
    """Read what a shard file says of itself. Anything else, and any fault, is left to the reading proper."""
    if isinstance(path, str | os.PathLike) and format_suffix(path) == ".shard" and os.path.isfile(path):
        with suppress(ValueError, TypeError), open_input(path) as stream:
            if stream.readline(len(MAGIC)) == MAGIC:
                _, *whole = _fields(stream.readline(_MAX_LINE))
                return Shard(*whole)
    return None


def in_split_order(inputs: Iterable[Any]) -> list[Any]:
    """Put the shards of each split together and in order, where the first of them stands.

    A shell sorts 10.shard before 2.shard. Shards that are named twice stand for their input named twice.
    """
    times_named = Counter[Shard]()
    first_places: dict[tuple[str, int], int] = {}
    ranked = []
    for place, item in enumerate(inputs):
        rank = place, 0
        if shard := _peek_shard(item):
            times_named[shard] += 1
            rank = first_places.setdefault((shard.split, times_named[shard]), place), shard.number
        ranked.append((rank, item))
    return [item for _, item in sorted(ranked, key=lambda pair: pair[0])]
