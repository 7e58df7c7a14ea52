"""Shards: encoded parts of an input that remember their file and record numbers. They are for one run, not for keeping.

After the first line comes a line of JSON on the whole input, then for each batch a line of JSON and its five arrays.
"""

import io
import json
from collections.abc import Iterator
from dataclasses import replace
from typing import BinaryIO

import numpy as np

from seqhmm.alphabet import Alphabet
from seqhmm.errors import InputError
from seqhmm.sequences import Batch, Names, Strings, Whole

MAGIC = b"seqhmm shard 1\n"
_END = b"end\n"


def _identity(alphabet: Alphabet) -> str:
    return "nucleotides" if alphabet.complement is not None else alphabet.name or repr(alphabet.symbols)


def write_start(stream: BinaryIO, alphabet: Alphabet, whole: Whole) -> None:
    stream.write(MAGIC + json.dumps([_identity(alphabet), *whole]).encode() + b"\n")


def write_batch(stream: BinaryIO, batch: Batch) -> None:
    """Its records must be of one file."""
    sizes = len(batch.codes), len(batch.names.ids), len(batch.names.ids.data)
    stream.write(json.dumps([*batch.names[0][1:], *sizes]).encode() + b"\n")
    for array in batch.codes, batch.offsets, batch.names.ids.offsets, batch.gapped:
        stream.write(array.data)
    stream.write(batch.names.ids.data)


def write_end(stream: BinaryIO) -> None:
    stream.write(_END)


def _read_batch(stream: io.BufferedIOBase, line: bytes, alphabet: Alphabet) -> Batch:
    file, first_record, residues, records, id_bytes = json.loads(line)
    codes, ids = np.empty(residues, alphabet.dtype), bytearray(id_bytes)
    (offsets, id_offsets), gapped = np.empty((2, records + 1), np.int64), np.empty(records, bool)
    is_whole = all(
        stream.readinto(part) == memoryview(part).nbytes
        for part in (codes.data, offsets.data, id_offsets.data, gapped.data, ids)
    )
    # Kernels trust their input, so it is checked as if it were a user's.
    for bounds, size in (offsets, residues), (id_offsets, id_bytes):
        is_whole = is_whole and bounds[0] == 0 and bounds[-1] == size and bool((np.diff(bounds) >= 0).all())
    if not is_whole or codes.max(initial=0) >= len(alphabet.members):
        raise ValueError
    return Batch(codes, offsets, Names.of_file(Strings(bytes(ids), id_offsets), file, first_record), gapped)


def read_shard(stream: io.BufferedIOBase, alphabet: Alphabet) -> Iterator[Batch]:
    """The first batch is empty, so that even an empty shard tells of the whole."""
    try:
        stream.readline()
        identity, *whole = json.loads(stream.readline())
        if identity != _identity(alphabet):
            raise InputError(f"the shard was made for another alphabet than {alphabet}")
        yield replace(Batch.empty(), whole=Whole(*whole))
        while (line := stream.readline()) != _END:
            yield replace(_read_batch(stream, line, alphabet), whole=Whole(*whole))
        if stream.read(1):
            raise ValueError
    except InputError:
        raise
    except (ValueError, TypeError):
        raise InputError("the shard is damaged or truncated; split the input again") from None
