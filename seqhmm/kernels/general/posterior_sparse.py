"""Posteriors and expected counts along the edges of any model, in the wide numbers of `wide`. Nothing can underflow."""

import math
from typing import NamedTuple

import numpy as np

from seqhmm.kernels.compiler.jit import inline, kernel
from seqhmm.kernels.compiler.simd import fma, get, load, power_of_two, put, splat, store
from seqhmm.kernels.general.coarse_float import LOG_UNIT, UNIT_BITS, Column, add, have_one_exponent, normalised
from seqhmm.kernels.general.emissions import Emissions
from seqhmm.kernels.general.forward_sparse import Scratch, SparseTransitions, carry


class Moves(NamedTuple):
    """The model's own transitions, each from a node of the forward column to a node of the backward one.

    The node after a column's last stands for begin going forwards, and for end going backwards.
    """

    sources: np.ndarray  # source k has the moves from bounds[k] to bounds[k + 1]
    bounds: np.ndarray
    targets: np.ndarray
    mantissas: np.ndarray
    depths: np.ndarray
    in_vectors: np.ndarray  # as in a `SparseTransitions`


@inline
def _half_scale(depth: int) -> float:
    """The root of UNIT ** -depth, which itself may be out of range. The depth of a zero can be anything."""
    return power_of_two(min(max(-UNIT_BITS // 2 * depth, -1023), 1023))


@inline
def _plain(mantissa: float, depth: int) -> float:
    return mantissa * _half_scale(depth) * _half_scale(depth)


@inline
def _product(f: Column, here: int, b: Column, there: int) -> tuple[float, int]:
    return get(f[0], here) * get(b[0], there), get(f[1], here) + get(b[1], there)


@inline
def _count_moves(moves: Moves, f: Column, here: int, b: Column, there: int, over_p: tuple, counts: np.ndarray) -> None:
    """Add f_k * a_kl * (all that follows from entering l) / P(x) at one place."""
    for k, source in enumerate(moves.sources):
        share, depth = get(f[0], here + source) * over_p[0], get(f[1], here + source) + over_p[1]
        first, run = get(moves.bounds, k), get(moves.in_vectors, k)
        ahead = there + get(moves.targets, first) if run else 0
        if run and have_one_exponent(b[1], ahead, run):
            scale = splat(_half_scale(depth + get(b[1], ahead)), 8)
            for i in range(0, run, 8):
                terms = splat(share, 8) * load(moves.mantissas, first + i, 8) * load(b[0], ahead + i, 8)
                store(counts, first + i, fma(terms * scale, scale, load(counts, first + i, 8)))
            first += run
        for move in range(first, get(moves.bounds, k + 1)):
            ahead = there + get(moves.targets, move)
            term = share * get(moves.mantissas, move) * get(b[0], ahead)
            put(counts, move, get(counts, move) + _plain(term, depth + get(moves.depths, move) + get(b[1], ahead)))


@kernel
def smooth(
    forward: SparseTransitions,
    backward: SparseTransitions,
    emissions: Emissions | None,
    moves: Moves,
    scratch: Scratch,
    f: Column,
    b: Column,
    codes: np.ndarray,
    pieces: np.ndarray,
    columns: Column,
    arriving: np.ndarray,
    log_p: np.ndarray,
    posterior: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Posteriors of pieces (origin, start, stop, end) that lie end to end, into `posterior` (residues, N).

    f, b                  room for the longest piece's traces, with one node more than a column, zeroed
    arriving (pieces, 2)  the rows of `columns` that come to each piece from the left and from the right
    log_p                 receives ln P of each piece's whole sequence; where that is -inf the posteriors are 0
    counts                gains the expected uses of each move, unless it is empty
    """
    states, width = posterior.shape[1], f[0].shape[1]
    inflow, outer = width - 2 - states, width - 1
    for i in range(len(pieces)):
        piece, left, right = pieces[i], arriving[i, 0], arriving[i, 1]
        count, first_cell = piece[2] - piece[1], (piece[1] - pieces[0, 1]) * states
        carry(forward, emissions, scratch, codes, piece, False, Column(columns[0][left], columns[1][left]), f)
        carry(backward, emissions, scratch, codes, piece, True, Column(columns[0][right], columns[1][right]), b)
        f[0][0, outer], b[0][0, outer] = piece[1] == piece[0], piece[2] == piece[3]

        p, p_depth = (0.0, 0) if count else (f[0][0, outer - 1], f[1][0, outer - 1])
        for l in range(states if count else 0):
            term, depth = _product(f, inflow + l, b, count * width + l)
            p, p_depth = add(p, p_depth, term, depth)
        p, p_depth = normalised(p, p_depth)
        log_p[i], share = math.log(p) - p_depth * LOG_UNIT, 1 / p if p else 0.0

        # The place after the last residue belongs to the next piece, if there is one.
        for j in range(count + (piece[2] == piece[3])):
            here, there = j * width, (count - j) * width
            for l in range(states if j < count else 0):
                term, depth = _product(f, here + inflow + l, b, there + l)
                put(posterior, first_cell + j * states + l, _plain(term * share, depth - p_depth))
            if len(counts):
                _count_moves(moves, f, here, b, there, (share, -p_depth), counts)
