"""The optimal-accuracy alignment: the path with the largest sum of posteriors (Holmes & Durbin 1998, JCB 5:493).

Plain twin: `seqhmm.reference.profile.optimal_accuracy`. Transitions cost nothing, so what enters M_k is the best of N,
I_{k-1} and every earlier match state in the row before. No sum is negative, so 0 serves for an impossible cell.
"""

from typing import Any, NamedTuple

import numpy as np

from seqhmm.kernels.compiler.jit import inline, kernel
from seqhmm.kernels.compiler.simd import get, largest, load, maximum, shift, splat, store
from seqhmm.kernels.profile.backward import IN_C, IN_N
from seqhmm.kernels.profile.forward import Matrix
from seqhmm.kernels.profile.striping import W

SUM_N, SUM_C, SUM_E = range(3)
SUMS = 3
IN_FLANK_C, IN_MATCH, IN_INSERT, IN_FLANK_N = range(4)


class Sums(NamedTuple):
    """The best sums of posteriors, in float32, for the row before a block and then for each of its rows."""

    cells: np.ndarray  # (1 + rows, Q, 2, W), flat: M and I
    specials: np.ndarray  # (1 + rows, SUMS)


@inline
def _best_of_earlier_lanes(best: Any) -> Any:
    best = maximum(best, shift(best, 1, W))
    best = maximum(best, shift(best, 2, W))
    best = maximum(best, shift(best, 4, W))
    if W > 8:
        best = maximum(best, shift(best, 8, W))
    return shift(best, 1, W)


@kernel
def sum_posteriors(posteriors: Matrix, vectors: int, rows: int, sums: Sums, usage: np.ndarray) -> None:
    """Fill the sums of a block's rows. `usage` (Q, W) gains the posteriors of the match states."""
    row_size = vectors * 2 * W
    best_match = splat(np.float32(0), W)
    for v in range(vectors):
        best_match = maximum(best_match, load(sums.cells, v * 2 * W, W))
    for row in range(rows):
        before = row * row_size
        n = sums.specials[row, SUM_N]
        reachable = maximum(_best_of_earlier_lanes(best_match), splat(n, W))
        incoming = maximum(reachable, shift(load(sums.cells, before + row_size - W, W), 1, W))
        best_match = splat(np.float32(0), W)
        for v in range(vectors):
            cell = before + v * 2 * W
            posterior = load(posteriors.cells, cell, W)
            match = incoming + posterior
            old_match, old_insert = load(sums.cells, cell, W), load(sums.cells, cell + W, W)
            store(sums.cells, cell + row_size, match)
            store(sums.cells, cell + row_size + W, maximum(old_match, old_insert) + load(posteriors.cells, cell + W, W))
            store(usage, v * W, load(usage, v * W, W) + posterior)
            reachable = maximum(reachable, old_match)
            incoming = maximum(reachable, old_insert)
            best_match = maximum(best_match, match)
        e = largest(best_match)
        sums.specials[row + 1, SUM_N] = n + np.float32(posteriors.specials[row, IN_N])
        sums.specials[row + 1, SUM_E] = e
        sums.specials[row + 1, SUM_C] = max(e, sums.specials[row, SUM_C] + np.float32(posteriors.specials[row, IN_C]))


@inline
def _cell(row: int, k: int, vectors: int) -> int:
    """Give the position of M_k (from 0) in a matrix. I_k is W further on."""
    lane, v = divmod(k, vectors)
    return (row * vectors + v) * 2 * W + lane


@inline
def _best_match(sums: Sums, row: int, nodes: int, vectors: int) -> int:
    """Find the best of a row's first match states; the last, on a tie."""
    best = np.float32(-1)
    best_node = 0
    for lane in range(-(-nodes // vectors)):
        for v in range(min(vectors, nodes - lane * vectors)):
            value = get(sums.cells, (row * vectors + v) * 2 * W + lane)
            if value >= best:
                best, best_node = value, lane * vectors + v
    return best_node


@inline
def _before_match(sums: Sums, row: int, k: int, vectors: int, posterior: float) -> tuple[int, int]:
    """Find the state and node in `row` from which M_k of the next row was reached."""
    match = get(sums.cells, _cell(row, k - 1, vectors))
    insert = get(sums.cells, _cell(row, k - 1, vectors) + W)
    n = sums.specials[row, SUM_N]
    if max(match, insert, n) + posterior < get(sums.cells, _cell(row + 1, k, vectors)):
        return IN_MATCH, _best_match(sums, row, k - 1, vectors)  # through delete states
    if match >= max(insert, n):
        return IN_MATCH, k - 1
    return (IN_INSERT if insert >= n else IN_FLANK_N), k - 1


@kernel
def trace_back(
    posteriors: Matrix,
    sums: Sums,
    nodes: int,
    vectors: int,
    is_first_block: bool,
    at: tuple[int, int],
    steps: np.ndarray,
) -> tuple[int, int]:
    """Fill the steps of a block's rows, from the state and node `at` its last. Return those of the row before it."""
    state, k = at
    for row in range(len(steps) - 1, -1, -1):
        step = steps[row]
        is_first_row = is_first_block and row == 0
        if state == IN_FLANK_C:
            stays = sums.specials[row, SUM_C] + np.float32(posteriors.specials[row, IN_C])
            if is_first_row or sums.specials[row + 1, SUM_E] >= stays:
                k = _best_match(sums, row + 1, nodes, vectors)
                if is_first_row or get(sums.cells, _cell(row + 1, k, vectors)) >= stays:  # and not a lane's padding
                    state = IN_MATCH
        if state == IN_MATCH:
            posterior = get(posteriors.cells, _cell(row, k, vectors))
            step.node, step.posterior = k + 1, posterior
            if k == 0 or is_first_row:
                state = IN_FLANK_N
            else:
                state, k = _before_match(sums, row, k, vectors, posterior)
        elif state == IN_INSERT:
            cell = _cell(row, k, vectors)
            step.node, step.posterior = -(k + 1), get(posteriors.cells, cell + W)
            if get(sums.cells, cell) >= get(sums.cells, cell + W):
                state = IN_MATCH
        else:
            step.node, step.posterior = 0, posteriors.specials[row, IN_C if state == IN_FLANK_C else IN_N]
    return state, k
