"""From states to labels, and from labels to runs."""

import numpy as np

from seqhmm.kernels.compiler.jit import kernel
from seqhmm.kernels.compiler.simd import float_bits, get, lane_bits, largest, load, put, signed, splat, trailing_zeros

_RUN = 32


@kernel
def best_states(posterior: np.ndarray, lanes: tuple, out: np.ndarray) -> None:
    """The state with the most posterior, the first on a tie; `lanes` has an item for each column."""
    for i in range(len(out)):
        shares = float_bits(load(posterior, i * len(lanes), lanes))  # from 0 up, floats sort as their bits do
        put(out, i, trailing_zeros(lane_bits(shares == splat(largest(shares), lanes))))


@kernel
def best_labels(posterior: np.ndarray, states: np.ndarray, bounds: np.ndarray, out: np.ndarray) -> None:
    """The label with the most posterior, the first on a tie. Label j has states[bounds[j]:bounds[j + 1]]."""
    for i in range(len(out)):
        best, winner = -1.0, 0
        for label in range(len(bounds) - 1):
            share, j = 0.0, get(bounds, label)
            while j < get(bounds, label + 1):
                share, j = share + get(posterior, i * posterior.shape[1] + get(states, j)), j + 1
            best, winner = (share, label) if share > best else (best, winner)
        put(out, i, winner)


@kernel
def relabel(path: np.ndarray, labels: np.ndarray, out: np.ndarray) -> None:
    """The label of each state. Void paths may hold any number."""
    for i in range(len(path)):
        put(out, i, get(labels, min(signed(get(path, i)), len(labels) - 1)))


@kernel
def find_segments(values: np.ndarray, offsets: np.ndarray, skipped: int, cursor: np.ndarray, runs: np.ndarray) -> int:
    """Fill the columns of runs (4, room) with record, start, end and value, leaving out runs of `skipped`.

    `cursor` holds the record and the position to go on from. Return how many runs were found; 0 at the end.
    """
    record, start, count = cursor[0], cursor[1], 0
    while record < len(offsets) - 1 and count < runs.shape[1]:
        origin, stop = offsets[record], offsets[record + 1]
        if start == stop:
            record += 1
            continue
        value, end, others = get(values, start), start + 1, 0
        while not others and end < stop and end + _RUN <= len(values):
            others = lane_bits(load(values, end, _RUN) != splat(value, _RUN))
            end += trailing_zeros(others | 1 << _RUN)
        while not others and end < stop and get(values, end) == value:
            end += 1
        end = min(end, stop)
        runs[0, count], runs[1, count], runs[2, count], runs[3, count] = record, start - origin, end - origin, value
        start, count = end, count + (value != skipped)
    cursor[0], cursor[1] = record, start
    return count
