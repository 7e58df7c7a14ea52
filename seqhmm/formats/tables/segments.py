"""Segments of equal values along the records of a batch."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from seqhmm.formats.tables.table import Rows
from seqhmm.kernels.general import labels
from seqhmm.sequences.batch import Batch
from seqhmm.sequences.strings import DictionaryColumn, StringArray

_RUNS_AT_ONCE = 1 << 14


class Segments(NamedTuple):
    records: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    values: np.ndarray


def find_segments(values: np.ndarray, offsets: np.ndarray, skipped: int = -1) -> Iterator[Segments]:
    """Yield the runs of every value but `skipped` in bounded parts, since there may be one for every residue."""
    cursor = np.zeros(2, np.int64)
    while count := labels.find_segments(
        values, offsets, skipped, cursor, runs := np.empty((4, _RUNS_AT_ONCE), np.int64)
    ):
        yield Segments(*(runs[:, :count].copy() if count < _RUNS_AT_ONCE else runs))


def to_rows(batch: Batch, runs: Segments, name: str, names: StringArray | None = None, scale: float = 1) -> Rows:
    """A table of runs, with their values as `names`, or else divided by `scale`."""
    first, late = batch.names.columns(runs.records)
    values = runs.values / scale if names is None else DictionaryColumn(names, runs.values)
    return {**first, "start": runs.starts, "end": runs.ends, name: values, **late}
