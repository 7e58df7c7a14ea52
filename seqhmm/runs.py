"""Runs of equal values along the records of a batch."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from seqhmm.formats.table import Rows, Text
from seqhmm.sequences import Batch, Strings

UNLABELLED = 0xFFFF
_RESIDUES_AT_ONCE = 1 << 18


class Runs(NamedTuple):
    """Positions count along the batch's codes."""

    records: np.ndarray
    starts: np.ndarray
    stops: np.ndarray
    values: np.ndarray


def find_runs(values: np.ndarray, offsets: np.ndarray) -> Iterator[Runs]:
    """Yield the runs in bounded parts, since there may be one for every residue."""
    start = 0
    for first in range(0, len(values), _RESIDUES_AT_ONCE):
        part = values[first : first + _RESIDUES_AT_ONCE + 1]
        is_last = np.append(part[1:] != part[:-1], False)[:_RESIDUES_AT_ONCE]
        low, high = np.searchsorted(offsets, [first, first + len(is_last)], "right")
        is_last[offsets[low:high] - 1 - first] = True
        if len(stops := np.flatnonzero(is_last) + (first + 1)):
            starts, start = np.append(start, stops[:-1]), stops[-1]
            counts = np.diff(np.searchsorted(starts, offsets[low - 1 : high]), append=len(starts))
            counts[0] += len(starts) - counts.sum()  # a run that began in an earlier part
            yield Runs(np.repeat(np.arange(low - 1, high), counts), starts, stops, values[starts])


def to_rows(batch: Batch, runs: Runs, name: str, labels: Strings | None = None, scale: float = 1) -> Rows:
    """A table of the labelled runs, with their values as `labels`, or else divided by `scale`."""
    if not (kept := runs.values != UNLABELLED).all():
        runs = Runs(*(column[kept] for column in runs))
    origins = batch.offsets[runs.records]
    return {
        "id": Text(batch.ids, runs.records),
        "start": runs.starts - origins,
        "end": runs.stops - origins,
        name: runs.values / scale if labels is None else Text(labels, runs.values.astype(np.int64)),
        "file": Text(Strings.of([batch.file]), np.zeros_like(origins)),
        "record": runs.records + batch.first_record,
    }
