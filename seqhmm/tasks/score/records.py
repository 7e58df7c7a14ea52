"""Scoring as a filter: the records that have a row, as they came."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import BinaryIO, NamedTuple

import numpy as np
from isal import isal_zlib

from seqhmm.errors import InputError
from seqhmm.formats.files.writing import blamed_on
from seqhmm.sequences.batch import Batch, RecordIds
from seqhmm.sequences.record_texts import RecordTexts
from seqhmm.support.arrays import indices_by_key
from seqhmm.tasks.score.schema import Scores

_FASTEST_COMPRESSION = 1


def _texts(names: RecordIds) -> RecordTexts:
    assert names.texts is not None, "the input was read without its texts"
    return names.texts


def with_qualities(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Pass the batches on, and refuse the first record that cannot be written as FASTQ."""
    for batch in batches:
        has_qualities = _texts(batch.names).has_qualities
        if not has_qualities.all():
            record = batch.describe(int(has_qualities.argmin()))
            raise InputError(f"{record} has no qualities to write as FASTQ; name the output .fa")
        yield batch
        del batch  # or it would stay in memory while the next one is read


def records_with_rows(all_scores: Iterable[Scores]) -> Iterator[RecordTexts]:
    """Yield each record that some row lies on, once, although its rows may be spread over several parts."""
    names = None
    last_record = -1
    for scores in all_scores:
        if scores.names is not names:
            names = scores.names
            last_record = -1
        records = scores.columns["record"]
        records = records[np.diff(records, prepend=last_record) > 0]
        if len(records):
            last_record = records[-1]
            yield _texts(names).take(records)


class _Block(NamedTuple):
    """Where consecutive records of one file lie in a spool."""

    file: str
    first_record: int
    records: int
    position: int
    sizes: list[int]  # of each field of their `RecordTexts`, compressed


class Spool:
    """The input's text in a temporary file, since a search knows its hits only at the end and a pipe is read once."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self._blocks: list[_Block] = []

    def taking_texts(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """Pass on batches, each of one file, without their texts."""
        for batch in batches:
            first = batch.names[0]
            position = self._stream.tell()
            with blamed_on(tempfile.gettempdir()):
                packed = (isal_zlib.compress(field.data, _FASTEST_COMPRESSION) for field in _texts(batch.names))
                sizes = list(map(self._stream.write, packed))
            self._blocks.append(_Block(first.file, first.number, batch.records, position, sizes))
            batch = replace(batch, names=replace(batch.names, texts=None))
            yield batch
            del batch  # or it would stay in memory while the next one is read

    def _read(self, block: _Block) -> RecordTexts:
        self._stream.seek(block.position)
        text, extents, is_empty = (bytearray(isal_zlib.decompress(self._stream.read(size))) for size in block.sizes)
        return RecordTexts(
            text=np.frombuffer(text, np.uint8),
            extents=np.frombuffer(extents, np.int64).reshape(block.records, -1),
            is_empty=np.frombuffer(is_empty, bool),
        )

    def records(self, wanted: RecordIds) -> Iterator[RecordTexts]:
        """Yield these records in the order of the input, each once."""
        files, file_of_value = np.unique(list(wanted.files.values), return_inverse=True)
        file_of_record = file_of_value[wanted.files.indexes]
        numbers_by_file = {
            files[file_of_record[group[0]]]: np.unique(wanted.numbers[group])
            for group in indices_by_key(file_of_record)
        }
        for block in self._blocks:
            numbers = numbers_by_file.get(block.file, np.empty(0, np.int64))
            first, stop = np.searchsorted(numbers, [block.first_record, block.first_record + block.records])
            if first < stop:
                yield self._read(block).take(numbers[first:stop] - block.first_record)


@contextmanager
def open_spool() -> Iterator[Spool]:
    """Open an empty spool, which is gone after the block."""
    with tempfile.TemporaryFile() as stream:
        yield Spool(stream)
