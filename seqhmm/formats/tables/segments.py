"""Runs of equal values along the records of a batch."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from seqhmm.formats.tables.table import Rows
from seqhmm.kernels.general import labels
from seqhmm.sequences.batch import Batch
from seqhmm.sequences.strings import Strings, Text

_RUNS_AT_ONCE = 1 << 14


class Runs(NamedTuple):
    records: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    values: np.ndarray


def find_runs(values: np.ndarray, offsets: np.ndarray, skipped: int = -1) -> Iterator[Runs]:
    """Yield the runs of every value but `skipped` in bounded parts, since there may be one for every residue."""
    cursor = np.zeros(2, np.int64)
    while count := labels.find_runs(values, offsets, skipped, cursor, runs := np.empty((4, _RUNS_AT_ONCE), np.int64)):
        yield Runs(*(runs[:, :count].copy() if count < _RUNS_AT_ONCE else runs))


def to_rows(batch: Batch, runs: Runs, name: str, names: Strings | None = None, scale: float = 1) -> Rows:
    """A table of runs, with their values as `names`, or else divided by `scale`."""
    first, late = batch.names.columns(runs.records)
    values = runs.values / scale if names is None else Text(names, runs.values)
    return {**first, "start": runs.starts, "end": runs.ends, name: values, **late}
