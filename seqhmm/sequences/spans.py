"""Spans of a code array, and how work on them is divided.

A span is a row (origin, start, stop): the residues from start to stop of a sequence that begins at origin.
"""

from itertools import pairwise

import numpy as np

TASK_NANOSECONDS = 2e6  # long enough to hide Python, short enough to share out evenly
_SPAN_OVERHEAD = 32  # residues


def whole(starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Spans that are sequences of their own."""
    return np.stack([starts, starts, stops], axis=1)


def records(offsets: np.ndarray) -> np.ndarray:
    """The records of a batch."""
    return whole(offsets[:-1], offsets[1:])


def all_of(codes: np.ndarray) -> np.ndarray:
    """The codes as one sequence."""
    spans = np.zeros((1, 3), np.int64)
    spans[0, 2] = len(codes)
    return spans


def lengths(spans: np.ndarray) -> np.ndarray:
    return spans[:, 2] - spans[:, 1]


def cut(spans: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cut each span into so many even pieces. Return them, and the bounds of each span's run of pieces."""
    bounds = np.append(0, np.cumsum(counts))
    origin, start, stop, count, first = (np.repeat(column, counts) for column in (*spans.T, counts, bounds[:-1]))
    rank = np.arange(bounds[-1]) - first
    return np.stack([origin, *(start + r * (stop - start) // count for r in (rank, rank + 1))], axis=1), bounds


def tasks(spans: np.ndarray, cost: float, group: int = 1) -> list[slice]:
    """Divide spans into runs of similar cost, each a multiple of `group` long except the last."""
    if len(spans) <= group:
        return [slice(len(spans))] if len(spans) else []
    spent = np.cumsum(lengths(spans) + _SPAN_OVERHEAD)[group - 1 : -1 : group]
    cuts = np.flatnonzero(np.diff(spent // int(TASK_NANOSECONDS / cost + 1), prepend=0)) * group + group
    return [slice(*bounds) for bounds in pairwise([0, *cuts.tolist(), len(spans)])]
