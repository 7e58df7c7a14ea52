"""Local profile Backward, and the posteriors that it gives with Forward (Durbin et al., section 3.2).

Plain twin: `seqhmm.reference.profile.posterior`. Each b is the derivative of P(x) by the Forward cell of the same name
in `striping`, over P(x). So Backward takes Forward's weights and scales as they are, and a posterior is just f * b.
"""

from typing import Any, NamedTuple

import numpy as np

from seqhmm.kernels.compiler.jit import inline, subroutine
from seqhmm.kernels.compiler.simd import fma, get, load, pick, shift_down, signed, splat, store, totals
from seqhmm.kernels.profile import striping
from seqhmm.kernels.profile.forward import N_AND_J, SCALE, C, E, Matrix, move_probability
from seqhmm.kernels.profile.striping import CARRY, D_STEP, ENTRY, FROM_D, FROM_I, I_LOOP, WEIGHTS, StripedProfile, W

# What Backward leaves in `Matrix.specials`: the posteriors that N or J emits the row's residue, that C does, and
# that a domain ends or begins with it. In multihit mode the first two mean something only as a sum.
IN_N, IN_C, ENDS, BEGINS = range(4)


class BackwardRow(NamedTuple):
    """The state between two residues, from which a later call can go on."""

    cells: np.ndarray  # (Q + 1, 2, W), flat: b of what enters m, and of i; last, of the d that enters each lane
    specials: np.ndarray  # b of N + J, and of C


@inline
def start_backward(profile: StripedProfile, last_c: float, row: BackwardRow) -> None:
    """Set the row after the last residue, from Forward's C there."""
    for cell in range(0, len(profile.weights) * 2 * W, W):
        store(row.cells, cell, splat(np.float32(0), W))
    row.specials[N_AND_J] = 0
    row.specials[C] = 1 / last_c


@inline
def _weight(weights: np.ndarray, v: int, which: int) -> Any:
    return load(weights, (v * WEIGHTS + which) * W, W)


@inline
def _carry_between_lanes(weights: np.ndarray, entering: Any) -> Any:
    """From what each lane's own nodes give the d that enters it, find b of the d that leaves each lane."""
    last = len(weights) - 1
    d = shift_down(entering, 1)
    if W > 8:
        d = d + shift_down(d * _weight(weights, last, striping.OVER_8_LANES), 8)
    d = d + shift_down(d * _weight(weights, last, striping.OVER_4_LANES), 4)
    d = d + shift_down(d * _weight(weights, last, striping.OVER_2_LANES), 2)
    return d + shift_down(d * _weight(weights, last, striping.OVER_1_LANE), 1)


@subroutine
def backward(
    profile: StripedProfile,
    multihit: bool,
    codes: np.ndarray,
    pair: np.ndarray,
    rows: tuple[int, int],
    row: BackwardRow,
    matrix: Matrix,
) -> None:
    """Run a range of rows from its last, on a table of one pair, and turn Forward's matrix of them into posteriors."""
    weights, cells = profile.weights, row.cells
    vectors = len(weights) - 1
    move = move_probability(pair[0].model_length, multihit)
    loop = 1 - move
    e_to_j = 0.5 if multihit else 0.0
    n_and_j, c = row.specials[N_AND_J], row.specials[C]
    start = pair[0].start

    for position in range(rows[1] - 1, rows[0] - 1, -1):
        specials = matrix.specials[position - rows[0]]
        scale = specials[SCALE]
        if scale != 1:
            n_and_j, c = n_and_j * scale, c * scale
            for cell in range(0, (vectors + 1) * 2 * W, W):
                store(cells, cell, load(cells, cell, W) * splat(np.float32(scale), W))
        e = n_and_j * e_to_j + c * (1 - e_to_j)

        odds_row = signed(get(codes, start + position)) * vectors * W
        end = splat(np.float32(e), W)
        onward = shift_down(load(cells, 0, W), 1)
        entering = fma(onward, _weight(weights, vectors, striping.LAST_CARRY), load(cells, vectors * 2 * W, W))
        d = _carry_between_lanes(weights, entering)
        entering = begin = splat(np.float32(0), W)
        for v in range(vectors - 1, -1, -1):
            next_i = load(cells, (v * 2 + 1) * W, W)
            m = (onward + end) + (next_i + d)
            i = fma(next_i, _weight(weights, v, I_LOOP), onward * _weight(weights, v, FROM_I))
            d = fma(d, _weight(weights, v, D_STEP), onward * _weight(weights, v, FROM_D))
            incoming = m * load(profile.odds, odds_row + v * W, W)
            begin = fma(incoming, _weight(weights, v, ENTRY), begin)
            entering = fma(incoming, _weight(weights, v, CARRY), entering)
            onward = load(cells, v * 2 * W, W)
            store(cells, v * 2 * W, incoming)
            store(cells, (v * 2 + 1) * W, i)
            if len(matrix.cells):
                kept = ((position - rows[0]) * vectors + v) * 2 * W
                store(matrix.cells, kept, load(matrix.cells, kept, W) * m)
                store(matrix.cells, kept + W, load(matrix.cells, kept + W, W) * i)
        store(cells, vectors * 2 * W, entering)

        b = pick(totals(begin, W), 0)
        forward_n_and_j, forward_c, forward_e = specials[N_AND_J], specials[C], specials[E]
        specials[IN_N] = forward_n_and_j * loop * n_and_j
        specials[IN_C] = forward_c * loop * c
        specials[ENDS] = forward_e * e
        specials[BEGINS] = forward_n_and_j * move * b
        n_and_j = n_and_j * loop + b * move
        c *= loop
    row.specials[N_AND_J], row.specials[C] = n_and_j, c
