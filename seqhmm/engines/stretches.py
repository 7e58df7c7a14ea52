"""Stretches of a code array, and how work on them is divided.

A stretch is a row (origin, start, stop): the residues from start to stop of a sequence that begins at origin.
"""

from itertools import pairwise
from typing import Protocol

import numpy as np

from seqhmm.parallel import Workers

TASK_NANOSECONDS = 2e6  # long enough to hide Python, short enough to share out evenly
_STRETCH_OVERHEAD = 32  # residues


class Engine(Protocol):
    cost: float  # a rough guess at the nanoseconds per residue. It must not depend on anything measured.

    def log_probs(self, codes: np.ndarray, stretches: np.ndarray, workers: Workers) -> np.ndarray:
        """ln P of each stretch, which is a whole sequence. It depends on nothing but the model and that sequence."""


def whole(starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Stretches that are sequences of their own."""
    return np.stack([starts, starts, stops], axis=1)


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
