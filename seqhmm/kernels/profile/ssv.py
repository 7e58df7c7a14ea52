"""The prefilter of a profile search: the best ungapped local match, in saturating bytes.

The profile is closed into a ring, with at least two nodes between its end and its start that set every score back.
Each lane follows one diagonal round that ring, so nothing is stored and no value changes lane.
"""

import numpy as np

from seqhmm.kernels.compiler.jit import inline, kernel
from seqhmm.kernels.compiler.simd import REGISTER_BYTES, get, largest, load, maximum, saturating_add, signed, splat

ZERO = -128  # stands for a score of 0, so that saturating keeps scores from going below it
STRIP = 4 * REGISTER_BYTES
_ONE, _TWO, _FOUR = ((0,) * (n * REGISTER_BYTES) for n in (1, 2, 4))


@inline
def _best_in_strip(table: np.ndarray, node: int, codes: np.ndarray, i: int, stop: int, lanes: tuple) -> int:
    stride = table.shape[1]
    best = scores = splat(np.int8(ZERO), lanes)
    while i < stop:
        count = min(stop - i, stride - STRIP - node)
        for j in range(count):
            scores = saturating_add(scores, load(table, signed(get(codes, i + j)) * stride + node + j, lanes))
            best = maximum(best, scores)
        i, node = i + count, 0
    return signed(largest(best)) - ZERO


@kernel
def best_ungapped(table: np.ndarray, codes: np.ndarray, spans: np.ndarray, best: np.ndarray) -> None:
    """table (codes, ring + STRIP) holds the ring's scores and then its start again; the ring is whole registers."""
    ring = table.shape[1] - STRIP
    for i in range(len(spans)):
        start, stop, found = spans[i, 1], spans[i, 2], 0
        for node in range(0, ring, STRIP):
            registers = (ring - node) // REGISTER_BYTES
            if registers == 1:
                found = max(found, _best_in_strip(table, node, codes, start, stop, _ONE))
            elif registers == 2:
                found = max(found, _best_in_strip(table, node, codes, start, stop, _TWO))
            else:  # three as well, with some diagonals twice: LLVM takes vectors of 192 bytes apart lane by lane
                found = max(found, _best_in_strip(table, node, codes, start, stop, _FOUR))
        best[i] = found
