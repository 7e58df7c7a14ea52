"""Profile Forward, local, in rescaled float32: one striped pass per residue, several sequences at once.

Node k sits in lane k // Q of vector k % Q, so only the first vector of a row needs values from another lane. The delete
chain is linear: each lane runs its own from zero, and what should have entered from the lanes before is added during
the next row, through precomputed products. Every state is stored times a constant of its own, chosen so that M->M,
M->I, M->D and the exit cost no multiplication; exits through delete states are part of the match state's constant.

Rescaling is safe in multihit mode, where every match state is entered afresh at each residue from N or J, and J keeps
a share of everything that came before. So no cell that matters can fall far below the largest. Without J that holds
only while the score is low; see `unihit_ceiling`.
"""

import math

import numpy as np

from seqhmm.kernels.compiler.jit import inline, kernel
from seqhmm.kernels.compiler.simd import (
    REGISTER_BYTES,
    convert,
    fma,
    gather,
    lane_bits,
    load,
    minimum,
    pick,
    repeat,
    select,
    shift,
    splat,
    store,
    tile,
    totals,
)

W = REGISTER_BYTES // 4
MM, MI, MD, IM, II, DM, DD = range(7)

# The vectors of weights for each position in a stripe.
CARRY, ENTRY, FROM_I, FROM_D, I_LOOP, D_STEP = range(6)
WEIGHTS = 6
# After the stripes comes one more such set: D_STEP multiplied over 1, 2, 4 and 8 whole lanes, and the last CARRY.
LAST_CARRY = 4

_NEGLIGIBLE = 1e-25  # a deletion this unlikely is far below leaving the profile and entering it again
RESCALE_ABOVE = 2.0**14


def unihit_ceiling(nodes: int, lengths: np.ndarray) -> np.ndarray:
    """The log-odds up to which a unihit result is right.

    Let S be the odds without the two moves that enter and leave. A path through a deletion that was dropped weighs at
    most S * _NEGLIGIBLE * S over an entry of about 1 / M ** 2, which is 1e-7 of S at the ceiling. Nothing that matters
    can underflow by then either.
    """
    return math.log(1e-7 / _NEGLIGIBLE / nodes**2) + 2 * np.log(2 / (lengths + 2))


@kernel
def local_ends(t: np.ndarray, entry: np.ndarray, exits: np.ndarray) -> None:
    """From the transitions (M + 1, 7), the weights with which M_1 to M_M are entered and left.

    Entry spreads each node's occupancy over all fragments. Leaving includes the ways out through delete states.
    """
    m, occupancy, fragments = len(entry), 1.0, 0.0
    for k in range(m):
        occupancy = occupancy * (np.float64(t[k, MM]) + t[k, MI]) + (1 - occupancy) * t[k, DM]
        entry[k] = occupancy
        fragments += occupancy * (m - k)
    for k in range(m):
        entry[k] = entry[k] / fragments if fragments else 0.0
    through_delete = 0.0  # all ways out of D_{k+1}
    for k in range(m, 0, -1):
        exits[k - 1] = 1 + t[k, MD] * through_delete
        through_delete = 1 + t[k, DD] * through_delete


@kernel
def lay_out(t: np.ndarray, ends: np.ndarray, odds: np.ndarray, weights: np.ndarray, striped_odds: np.ndarray) -> None:
    """Fill weights (Q + 1, WEIGHTS, W) and striped_odds (codes, Q, W), both zeroed. No inner MM or MD may be 0."""
    entry, exits = ends[0], ends[1]
    m, q = len(entry), len(weights) - 1
    for k in range(1, m + 1):
        leaving, leaving_before = exits[k - 1], exits[k - 2]
        onward_before = leaving_before / t[k - 1, MM] if k > 1 else 1.0
        lane, v = divmod(k - 1, q)
        weights[v, ENTRY, lane] = entry[k - 1] * onward_before
        for code in range(odds.shape[1]):
            striped_odds[code, v, lane] = odds[k - 1, code] * (leaving / onward_before)
        if k < m:
            delete_scale = leaving * t[k - 1, MD] / leaving_before if k > 1 else 0.0
            weights[v, FROM_I, lane] = np.float64(t[k, IM]) * t[k, MI] / t[k, MM]
            weights[v, I_LOOP, lane] = t[k, II]
            weights[v, FROM_D, lane] = delete_scale * t[k, DM] / t[k, MM]
            weights[v, D_STEP, lane] = delete_scale * t[k, DD] / t[k, MD]
    for lane in range(W):
        run = 1.0
        for v in range(q):
            weights[v + 1, CARRY if v + 1 < q else LAST_CARRY, lane] = run * weights[v, FROM_D, lane]
            run *= weights[v, D_STEP, lane]
            run *= run > _NEGLIGIBLE
        weights[q, 0, lane] = run
        for level in range(1, 4):
            span = 1 << level - 1
            run *= weights[q, level - 1, lane - span] if lane >= span else 0.0
            weights[q, level, lane] = run * (run > _NEGLIGIBLE)


@inline
def _weight(weights: np.ndarray, v: int, which: int, slots: tuple) -> object:
    return tile(load(weights, (v * WEIGHTS + which) * W, W), slots)


@kernel
def forward(
    weights: np.ndarray,
    odds: np.ndarray,
    multihit: bool,
    slots: tuple,
    lanes: tuple,
    cells: np.ndarray,
    specials: np.ndarray,
    trace: np.ndarray | None,
    matches: np.ndarray | None,
    codes: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
    rows: tuple[int, int],
    log_odds: np.ndarray,
) -> None:
    """Run the given range of rows of Forward, on sequences in groups of len(slots), and note those that end in it.

    starts, lengths, log_odds  by rising length, in whole groups; log_odds is against the letters' background
    lanes                      has W * len(slots) items
    cells (Q + 1, 2, lanes), specials (4, slots)  the row, from which a later call for the same one group can go on
    trace (rows, 4)            for one slot, receives N + J, J, E and the rescalings after each row
    matches (rows, Q * W)      likewise each M_k times its exit weight, on the scale of the row before
    """
    q, n, width = len(weights) - 1, len(slots), len(lanes)
    zero = splat(np.float32(0), lanes)
    e_to_j, e_to_c = splat(0.5 if multihit else 0.0, slots), splat(0.5 if multihit else 1.0, slots)
    for group in range(0, len(starts), n):
        if rows[0] == 0:
            for cell in range(0, (q + 1) * 2 * width, width):
                store(cells, cell, zero)
            for slot in range(n):
                specials[0, slot], specials[1, slot], specials[2, slot] = 1, 0, 0
        for slot in range(n):
            specials[3, slot] = (2 + multihit) / (lengths[group + slot] + 2 + multihit)
        # The length model stays in float64: in float32, 1 - 3 / L is 1 on a chromosome. `j` is also C.
        n_and_j, j, rescalings = load(specials, 0, slots), load(specials, n, slots), load(specials, 2 * n, slots)
        move = load(specials, 3 * n, slots)
        loop = splat(1.0, slots) - move
        carry, first = load(cells, q * 2 * width, lanes), load(cells, (q * 2 + 1) * width, lanes)
        row = rows[0]
        for slot in range(n):
            while row < min(lengths[group + slot], rows[1]):
                # Slots that have ended run on over whatever follows them.
                positions = minimum(load(starts, group, slots) + splat(row, slots), splat(len(codes) - 1, slots))
                odds_rows = convert(gather(codes, positions, 1), starts) * splat(q * W, slots)
                begin = repeat(convert(n_and_j * move, cells), W)
                incoming, d, end = first, zero, zero
                for v in range(q):
                    incoming = fma(carry, _weight(weights, v, CARRY, slots), incoming)
                    incoming = fma(begin, _weight(weights, v, ENTRY, slots), incoming)
                    m = incoming * gather(odds, odds_rows + splat(v * W, slots), W)
                    incoming, i = load(cells, v * 2 * width, lanes), load(cells, (v * 2 + 1) * width, lanes)
                    onward = fma(i, _weight(weights, v, FROM_I, slots), m)
                    store(cells, v * 2 * width, fma(d, _weight(weights, v, FROM_D, slots), onward))
                    store(cells, (v * 2 + 1) * width, fma(i, _weight(weights, v, I_LOOP, slots), m))
                    d = fma(d, _weight(weights, v, D_STEP, slots), m)
                    end = end + m
                    if matches is not None:
                        store(matches, ((row - rows[0]) * q + v) * W, m)
                d = fma(shift(d, 1, W), _weight(weights, q, 0, slots), d)
                d = fma(shift(d, 2, W), _weight(weights, q, 1, slots), d)
                d = fma(shift(d, 4, W), _weight(weights, q, 2, slots), d)
                if W > 8:
                    d = fma(shift(d, 8, W), _weight(weights, q, 3, slots), d)
                carry = shift(d, 1, W)
                last = fma(carry, _weight(weights, q, LAST_CARRY, slots), load(cells, (q - 1) * 2 * width, lanes))
                first = shift(last, 1, W)

                e = convert(totals(end, W), specials)
                n_and_j, j = fma(e, e_to_j, n_and_j * loop), fma(e, e_to_c, j * loop)
                large = e > splat(RESCALE_ABOVE, slots)
                if lane_bits(large):
                    down = select(large, splat(1 / RESCALE_ABOVE, slots), splat(1.0, slots))
                    factor = repeat(convert(down, cells), W)
                    for cell in range(0, q * 2 * width, width):
                        store(cells, cell, load(cells, cell, lanes) * factor)
                    carry, first, n_and_j, j, e = carry * factor, first * factor, n_and_j * down, j * down, e * down
                    rescalings = rescalings + select(large, splat(1.0, slots), splat(0.0, slots))
                if trace is not None:
                    for column, value in enumerate((n_and_j, j, e, rescalings)):
                        trace[row - rows[0], column] = pick(value, 0)
                row += 1
            scale = pick(rescalings, slot) * math.log(RESCALE_ABOVE)
            log_odds[group + slot] = math.log(pick(j, slot) * pick(move, slot)) + scale
        store(cells, q * 2 * width, carry)
        store(cells, (q * 2 + 1) * width, first)
        store(specials, 0, n_and_j)
        store(specials, n, j)
        store(specials, 2 * n, rescalings)
