"""Scoring as a filter: the records that have a row, as they came."""

import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import BinaryIO, NamedTuple

import numpy as np
from isal import isal_zlib

from seqhmm.errors import InputError
from seqhmm.formats.files.writing import blamed_on
from seqhmm.formats.sequences.mates import Mates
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


class Judged(NamedTuple):
    """The records of one batch, and which of them have a row."""

    texts: RecordTexts
    has_row: np.ndarray


@dataclass(frozen=True)
class Keeping:
    """Which records a filter writes.

    Attributes:
        mates: If reads are paired. A pair has a row if either mate has.
        parts_mates: Whether the second mates go to an output of their own.
        invert: Keep those without a row.
    """

    mates: Mates | None
    parts_mates: bool
    invert: bool

    def kept(self, judged: Judged) -> list[RecordTexts]:
        """Give the records of a batch for each output."""
        records = len(judged.has_row)
        groups = self.mates.pairs(records) if self.mates else np.arange(records)[:, None]
        groups = groups[judged.has_row[groups].any(axis=1) != self.invert]
        return [judged.texts.take(rows) for rows in (groups.T if self.parts_mates else [groups.ravel()])]


def judged_by_rows(
    batches: Iterable[Batch], score: Callable[[Iterator[Batch]], Iterable[Scores]], *, all_batches: bool
) -> Iterator[Judged]:
    """Score batches, and yield each once its rows are known. One with nothing to score comes only for `all_batches`."""
    unscored: deque[RecordIds] = deque()

    def noted() -> Iterator[Batch]:
        for batch in batches:
            if all_batches:
                unscored.append(batch.names)
            yield batch
            del batch  # or it would stay in memory while the next one is read

    def without_rows(names: RecordIds) -> Judged:
        return Judged(_texts(names), np.zeros(len(names.ids), bool))

    names = judged = None
    for scores in score(noted()):
        if judged is None or scores.names is not names:
            if judged:
                yield judged
            names = scores.names
            while unscored and (earlier := unscored.popleft()) is not names:
                yield without_rows(earlier)
            judged = without_rows(names)
        judged.has_row[scores.columns["record"]] = True
    if judged:
        yield judged
    yield from map(without_rows, unscored)


class _Run(NamedTuple):
    """Consecutive records of one file."""

    file: str
    first_record: int
    records: int


class _Block(NamedTuple):
    """Where a batch lies in a spool."""

    runs: list[_Run]
    position: int
    sizes: list[int]  # of each field of its `RecordTexts`, compressed


def _runs(names: RecordIds) -> list[_Run]:
    is_break = (np.diff(names.numbers) != 1) | (np.diff(names.files.indexes) != 0)
    bounds = [0, *(np.flatnonzero(is_break) + 1).tolist(), len(names.ids)]
    return [_Run(names[first].file, names[first].number, stop - first) for first, stop in pairwise(bounds)]


def _is_among(run: _Run, numbers: np.ndarray) -> np.ndarray:
    """Mark the records of a run that have one of these rising numbers."""
    first, stop = np.searchsorted(numbers, [run.first_record, run.first_record + run.records])
    is_among = np.zeros(run.records, bool)
    is_among[numbers[first:stop] - run.first_record] = True
    return is_among


class Spool:
    """The input's text in a temporary file, since a search knows its hits only at the end and a pipe is read once."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self._blocks: list[_Block] = []

    def taking_texts(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """Pass on batches without their texts."""
        for batch in batches:
            position = self._stream.tell()
            with blamed_on(tempfile.gettempdir()):
                packed = (isal_zlib.compress(field.data, _FASTEST_COMPRESSION) for field in _texts(batch.names))
                sizes = list(map(self._stream.write, packed))
            self._blocks.append(_Block(_runs(batch.names), position, sizes))
            batch = replace(batch, names=replace(batch.names, texts=None))
            yield batch
            del batch  # or it would stay in memory while the next one is read

    def _read(self, block: _Block) -> RecordTexts:
        self._stream.seek(block.position)
        text, extents, is_empty = (bytearray(isal_zlib.decompress(self._stream.read(size))) for size in block.sizes)
        return RecordTexts(
            text=np.frombuffer(text, np.uint8),
            extents=np.frombuffer(extents, np.int64).reshape(len(is_empty), -1),
            is_empty=np.frombuffer(is_empty, bool),
        )

    def judged(self, found: RecordIds, *, all_batches: bool) -> Iterator[Judged]:
        """Yield in order the batches that hold some of the records that were found, or `all_batches`."""
        files, file_of_value = np.unique(list(found.files.values), return_inverse=True)
        file_of_record = file_of_value[found.files.indexes]
        numbers_by_file = {
            files[file_of_record[group[0]]]: np.unique(found.numbers[group]) for group in indices_by_key(file_of_record)
        }
        none = np.empty(0, np.int64)
        for block in self._blocks:
            has_row = np.concatenate([_is_among(run, numbers_by_file.get(run.file, none)) for run in block.runs])
            if all_batches or has_row.any():
                yield Judged(self._read(block), has_row)


@contextmanager
def open_spool() -> Iterator[Spool]:
    """Open an empty spool, which is gone after the block."""
    with tempfile.TemporaryFile() as stream:
        yield Spool(stream)
