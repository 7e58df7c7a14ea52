"""Stretches of a code array, and how work on them is divided.

A stretch is a row (origin, start, stop): the residues from start to stop of a sequence that begins at origin.
"""

from itertools import pairwise

import numpy as np

TASK_NANOSECONDS = 2e6  # long enough to hide Python, short enough to share out evenly
_STRETCH_OVERHEAD = 32  # residues


def whole(starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Stretches that are sequences of their own."""
    return np.stack([starts, starts, stops], axis=1)


def records(offsets: np.ndarray) -> np.ndarray:
    """The records of a batch."""
    return whole(offsets[:-1], offsets[1:])


def all_of(codes: np.ndarray) -> np.ndarray:
    """The codes as one sequence."""
    stretches = np.zeros((1, 3), np.int64)
    stretches[0, 2] = len(codes)
    return stretches


def lengths(stretches: np.ndarray) -> np.ndarray:
    return stretches[:, 2] - stretches[:, 1]


def cut(stretches: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cut each stretch into so many even pieces. Return them, and the bounds of each stretch's run of pieces."""
    bounds = np.append(0, np.cumsum(counts))
    origin, start, stop, count, first = (np.repeat(column, counts) for column in (*stretches.T, counts, bounds[:-1]))
    rank = np.arange(bounds[-1]) - first
    return np.stack([origin, *(start + r * (stop - start) // count for r in (rank, rank + 1))], axis=1), bounds


def tasks(stretches: np.ndarray, cost: float, group: int = 1) -> list[slice]:
    """Divide stretches into runs of similar cost, each a multiple of `group` long except the last."""
    if len(stretches) <= group:
        return [slice(len(stretches))] if len(stretches) else []
    spent = np.cumsum(lengths(stretches) + _STRETCH_OVERHEAD)[group - 1 : -1 : group]
    cuts = np.flatnonzero(np.diff(spent // int(TASK_NANOSECONDS / cost + 1), prepend=0)) * group + group
    return [slice(*bounds) for bounds in pairwise([0, *cuts.tolist(), len(stretches)])]
