"""Local profile Forward in scaled float32: one striped pass per residue, several sequences at once.

Source: Eddy 2011, PLoS Comput Biol 7:e1002195. Plain twin: `seqhmm.reference.profile.forward`. `striping` has the
recurrence as it is run here.

Scaling is safe in multihit mode, where every match state is entered afresh at each residue from N or J, and J keeps
a share of everything that came before. So no cell that matters can fall far below the largest. Without J that holds
only while the score is low; see `unihit_ceiling`.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from seqhmm.kernels.compiler import simd
from seqhmm.kernels.compiler.jit import inline, kernel, subroutine
from seqhmm.kernels.compiler.simd import convert, fma, gather, load, pick, repeat, select, shift, splat, store
from seqhmm.kernels.profile import striping
from seqhmm.kernels.profile.striping import (
    CARRY,
    D_STEP,
    ENTRY,
    FROM_D,
    FROM_I,
    I_LOOP,
    WEIGHTS,
    StripedProfile,
    StripedProfiles,
    W,
    select_profile,
)

RESCALE_ABOVE = 2.0**14

# The rows of `Row.specials`, and the first columns of `Matrix.specials`. In multihit mode C equals J.
N_AND_J, C = range(2)
RESCALINGS, MOVE = range(2, 4)  # in `Row.specials`
E, SCALE = range(2, 4)  # in `Matrix.specials`
SPECIALS = 4


class Width(NamedTuple):
    """How many sequences are in flight. Each is a tuple of that length, which numba knows as it compiles."""

    slots: tuple
    lanes: tuple  # W for each slot


def width(slots: int) -> Width:
    """Make the Width for so many sequences."""
    return Width((0,) * slots, (0,) * (slots * W))


class Row(NamedTuple):
    """The state between two residues, from which a later call for the same sequences can go on."""

    cells: np.ndarray  # (Q + 1, 2, lanes), flat: onward and the next i; last, what crosses between the lanes
    specials: np.ndarray  # (SPECIALS, slots), flat. In float64, since in float32 1 - 3 / L is 1 on a chromosome.
    starts: np.ndarray  # (slots,)


class Matrix(NamedTuple):
    """What is kept of each row of one sequence, on the scale with which that row starts."""

    cells: np.ndarray  # (rows, Q, 2, W), flat: m and i; empty if they are not wanted
    specials: np.ndarray  # (rows, SPECIALS): N + J and C before the row, its E, and the factor that then scales it


def unihit_ceiling(nodes: np.ndarray | int, lengths: np.ndarray | int) -> np.ndarray:
    """Compute the log-odds up to which a unihit result is right.

    Let S be the odds without the two moves that enter and leave. A path through a deletion that was dropped weighs at
    most S * NEGLIGIBLE * S over an entry of about 1 / M ** 2, which is 1e-7 of S at the ceiling. Nothing that matters
    can underflow by then either.
    """
    return np.log(1e-7 / striping.NEGLIGIBLE / nodes**2) + 2 * np.log(2 / (lengths + 2))


@inline
def move_probability(length: int, multihit: bool) -> float:
    """Compute the probability of leaving N, J or C, which shares a sequence's residues evenly among those in use."""
    flanks = 3 if multihit else 2
    return flanks / (length + flanks)


@inline
def _weight(weights: np.ndarray, v: int, which: int, slots: tuple) -> Any:
    return simd.tile(load(weights, (v * WEIGHTS + which) * W, W), slots)


@inline
def _carry_between_lanes(weights: np.ndarray, d: Any, slots: tuple) -> Any:
    """From each lane's own last d, find the d that enters each lane."""
    last = len(weights) - 1
    d = fma(shift(d, 1, W), _weight(weights, last, striping.OVER_1_LANE, slots), d)
    d = fma(shift(d, 2, W), _weight(weights, last, striping.OVER_2_LANES, slots), d)
    d = fma(shift(d, 4, W), _weight(weights, last, striping.OVER_4_LANES, slots), d)
    if W > 8:
        d = fma(shift(d, 8, W), _weight(weights, last, striping.OVER_8_LANES, slots), d)
    return shift(d, 1, W)


@inline
def _start(row: Row, vectors: int, width: Width) -> None:
    lanes = len(width.lanes)
    for cell in range(0, (vectors + 1) * 2 * lanes, lanes):
        store(row.cells, cell, splat(np.float32(0), width.lanes))
    for special in N_AND_J, C, RESCALINGS:
        store(row.specials, special * len(width.slots), splat(1.0 if special == N_AND_J else 0.0, width.slots))


@inline
def forward(
    profile: StripedProfile,
    multihit: bool,
    codes: np.ndarray,
    pairs: np.ndarray,
    rows: tuple[int, int],
    width: Width,
    row: Row,
    matrix: Matrix | None,
    log_odds: np.ndarray,
) -> None:
    """Run a range of rows on at most one pair for each slot, by rising length.

    `log_odds` receives ln P over the letters' background, which is final for the pairs that end within the range.
    `matrix`, which needs a width of one, receives the range's rows.
    """
    slots, lanes = width.slots, width.lanes
    n_slots, n_lanes = len(slots), len(lanes)
    weights, cells = profile.weights, row.cells
    vectors = len(weights) - 1
    if rows[0] == 0:
        _start(row, vectors, width)
    for slot in range(n_slots):
        pair = pairs[min(slot, len(pairs) - 1)]
        row.starts[slot] = pair.start
        row.specials[MOVE * n_slots + slot] = move_probability(pair.model_length, multihit)
    n_and_j = load(row.specials, N_AND_J * n_slots, slots)
    c = load(row.specials, C * n_slots, slots)
    rescalings = load(row.specials, RESCALINGS * n_slots, slots)
    move = load(row.specials, MOVE * n_slots, slots)
    loop = splat(1.0, slots) - move
    e_to_j = splat(0.5 if multihit else 0.0, slots)
    e_to_c = splat(1.0, slots) - e_to_j
    carry = load(cells, vectors * 2 * n_lanes, lanes)
    first = load(cells, (vectors * 2 + 1) * n_lanes, lanes)

    position = rows[0]
    for slot in range(len(pairs)):
        stop = min(pairs[slot].length, rows[1])
        while position < stop:
            # Slots that have ended run on over whatever follows them.
            places = simd.minimum(load(row.starts, 0, slots) + splat(position, slots), splat(len(codes) - 1, slots))
            odds_rows = convert(gather(codes, places, 1), row.starts) * splat(vectors * W, slots)
            begin = repeat(convert(n_and_j * move, cells), W)
            incoming = first
            d = end = splat(np.float32(0), lanes)
            for v in range(vectors):
                incoming = fma(carry, _weight(weights, v, CARRY, slots), incoming)
                incoming = fma(begin, _weight(weights, v, ENTRY, slots), incoming)
                m = incoming * gather(simd.advanced(profile.odds, v * W), odds_rows, W)
                incoming = load(cells, v * 2 * n_lanes, lanes)
                i = load(cells, (v * 2 + 1) * n_lanes, lanes)
                onward = fma(d, _weight(weights, v, FROM_D, slots), fma(i, _weight(weights, v, FROM_I, slots), m))
                store(cells, v * 2 * n_lanes, onward)
                store(cells, (v * 2 + 1) * n_lanes, fma(i, _weight(weights, v, I_LOOP, slots), m))
                d = fma(d, _weight(weights, v, D_STEP, slots), m)
                end = end + m
                if matrix is not None and len(matrix.cells):
                    kept = ((position - rows[0]) * vectors + v) * 2 * W
                    store(matrix.cells, kept, m)
                    store(matrix.cells, kept + W, i)
            carry = _carry_between_lanes(weights, d, slots)
            last = load(cells, (vectors - 1) * 2 * n_lanes, lanes)
            first = shift(fma(carry, _weight(weights, vectors, striping.LAST_CARRY, slots), last), 1, W)

            e = convert(simd.totals(end, W), row.specials)
            is_large = e > splat(RESCALE_ABOVE, slots)
            scale = select(is_large, splat(1 / RESCALE_ABOVE, slots), splat(1.0, slots))
            if matrix is not None:
                kept = (position - rows[0]) * SPECIALS
                store(matrix.specials, kept + N_AND_J, n_and_j)
                store(matrix.specials, kept + C, c)
                store(matrix.specials, kept + E, e)
                store(matrix.specials, kept + SCALE, scale)
            n_and_j = fma(e, e_to_j, n_and_j * loop)
            c = fma(e, e_to_c, c * loop)
            if simd.lane_bits(is_large):
                factor = repeat(convert(scale, cells), W)
                for cell in range(0, vectors * 2 * n_lanes, n_lanes):
                    store(cells, cell, load(cells, cell, lanes) * factor)
                carry, first = carry * factor, first * factor
                n_and_j, c = n_and_j * scale, c * scale
                rescalings = rescalings + select(is_large, splat(1.0, slots), splat(0.0, slots))
            position += 1
        log_odds[slot] = math.log(pick(c, slot) * pick(move, slot)) + pick(rescalings, slot) * math.log(RESCALE_ABOVE)

    store(cells, vectors * 2 * n_lanes, carry)
    store(cells, (vectors * 2 + 1) * n_lanes, first)
    store(row.specials, N_AND_J * n_slots, n_and_j)
    store(row.specials, C * n_slots, c)
    store(row.specials, RESCALINGS * n_slots, rescalings)


@kernel
def forward_pairs(
    group: StripedProfiles,
    multihit: bool,
    codes: np.ndarray,
    pairs: np.ndarray,
    rows: tuple[int, int],
    width: Width,
    row: Row,
    log_odds: np.ndarray,
) -> None:
    """Score pairs that are sorted by profile and length. Only pairs that fit the slots can be resumed at a row."""
    stop = len(pairs)
    while stop:  # from the longest, so that the shortest are left with the idle slots
        first = stop - 1
        while first and stop - first < len(width.slots) and pairs[first - 1].profile == pairs[first].profile:
            first -= 1
        profile = select_profile(group, pairs[first].profile)
        forward(profile, multihit, codes, pairs[first:stop], rows, width, row, None, log_odds[first:stop])
        stop = first


_SINGLE = width(1)


@subroutine
def forward_matrix(
    profile: StripedProfile,
    multihit: bool,
    codes: np.ndarray,
    pair: np.ndarray,
    rows: tuple[int, int],
    row: Row,
    matrix: Matrix,
) -> float:
    """Run a range of rows on a table of one pair, and keep them. Return the log-odds, if the range ends the pair."""
    log_odds = simd.local_vectors(splat(0.0, 1), 1)
    forward(profile, multihit, codes, pair, rows, _SINGLE, row, matrix, log_odds)
    return log_odds[0]
