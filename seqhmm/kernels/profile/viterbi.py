"""The Viterbi filter: the best local multihit path, in HMMER's saturating 500ths of a bit.

Source: Eddy 2011, PLoS Comput Biol 7:e1002195. Plain twin: `seqhmm.reference.profile.viterbi`. Nodes are striped and
deletions cross the lanes as in `striping`, with maxima for sums. The loops of N, J and C are free.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from seqhmm.kernels.compiler import simd
from seqhmm.kernels.compiler.jit import inline, kernel
from seqhmm.kernels.compiler.simd import load, maximum, shift_in, signed, splat, store
from seqhmm.kernels.compiler.simd import saturating_add as plus
from seqhmm.kernels.constants import DD, DM, II, IM, LN2, MD, MI, MM
from seqhmm.kernels.profile.forward import move_probability
from seqhmm.kernels.profile.msv import IMPOSSIBLE, LANES, in_units, stripe_scores
from seqhmm.kernels.profile.striping import StripedProfile, StripedProfiles, select_profile

UNITS_PER_NAT = 500 / LN2
BASE = 12000  # the score of N
CEILING = 32767
E_TO_J_COST = 500  # one bit, as is E to C

# After a node's seven transitions come its entry, and the way from a deletion that enters the lane to its match.
ENTRY, CARRY = 7, 8
WEIGHTS = 9
# In a last set of weights, the first five are DD summed over 1, 2, 4, 8 and 16 whole lanes.
_LEVELS = 5


class WordProfile(NamedTuple):
    """Room for one profile in int16, and for its row."""

    weights: np.ndarray  # (Q + 1, WEIGHTS, LANES)
    scores: np.ndarray  # (codes, Q, LANES), flat
    cells: np.ndarray  # (Q, 2, LANES), flat: what goes on to the next match state, and to the insert state


@inline
def log_in_units(probability: float) -> int:
    """Give a probability's logarithm in the filter's units."""
    return in_units(math.log(probability), UNITS_PER_NAT, IMPOSSIBLE)


@kernel
def lay_out(profile: StripedProfile, scores: np.ndarray, first_node: int, words: WordProfile) -> int:
    """Fill the weights and scores of `words`, and return Q. `scores` (codes, all nodes) are in nats."""
    nodes = len(profile.entry)
    vectors = -(-nodes // LANES)
    weights = words.weights
    stripe_scores(scores, first_node, nodes, UNITS_PER_NAT, words.scores)
    weights[: vectors + 1] = IMPOSSIBLE
    for lane in range(LANES):
        deleted = 0  # from the lane's first node to this one
        for v in range(vectors):
            k = lane * vectors + v + 1
            if k <= nodes:
                weights[v, ENTRY, lane] = log_in_units(profile.entry[k - 1])
            if k < nodes:
                for which in range(DD + 1):
                    weights[v, which, lane] = log_in_units(profile.transitions[k, which])
                weights[v, II, lane] = min(weights[v, II, lane], -1)
            weights[v + 1, CARRY, lane] = max(deleted + weights[v, DM, lane], IMPOSSIBLE)
            deleted += weights[v, DD, lane]
        weights[vectors, 0, lane] = max(deleted, IMPOSSIBLE)
        for level in range(1, _LEVELS):
            half = 1 << (level - 1)
            deleted += weights[vectors, level - 1, lane - half] if lane >= half else IMPOSSIBLE
            weights[vectors, level, lane] = max(deleted, IMPOSSIBLE)
    return vectors


@inline
def _weight(words: WordProfile, v: int, which: int) -> Any:
    return load(words.weights, (v * WEIGHTS + which) * LANES, LANES)


@inline
def clear_row(words: WordProfile, vectors: int) -> Any:
    """Make every cell impossible, and return such a carry."""
    impossible = splat(np.int16(IMPOSSIBLE), LANES)
    for cell in range(0, vectors * 2 * LANES, LANES):
        store(words.cells, cell, impossible)
    return impossible


@inline
def viterbi_row(words: WordProfile, vectors: int, code: int, begin: Any, carry: Any) -> tuple[Any, Any]:
    """Advance by one residue. Return each lane's best match state, and the deletion that enters it, as `carry` was."""
    cells = words.cells
    end = d = impossible = splat(np.int16(IMPOSSIBLE), LANES)
    last = maximum(load(cells, (vectors - 1) * 2 * LANES, LANES), plus(carry, _weight(words, vectors, CARRY)))
    incoming = shift_in(impossible, last, 1)
    for v in range(vectors):
        incoming = maximum(incoming, plus(carry, _weight(words, v, CARRY)))
        incoming = maximum(incoming, plus(begin, _weight(words, v, ENTRY)))
        m = plus(incoming, load(words.scores, (code * vectors + v) * LANES, LANES))
        incoming = load(cells, v * 2 * LANES, LANES)
        i = load(cells, (v * 2 + 1) * LANES, LANES)
        onward = maximum(plus(m, _weight(words, v, MM)), plus(i, _weight(words, v, IM)))
        store(cells, v * 2 * LANES, maximum(onward, plus(d, _weight(words, v, DM))))
        store(cells, (v * 2 + 1) * LANES, maximum(plus(m, _weight(words, v, MI)), plus(i, _weight(words, v, II))))
        d = maximum(plus(m, _weight(words, v, MD)), plus(d, _weight(words, v, DD)))
        end = maximum(end, m)
    d = maximum(d, plus(shift_in(impossible, d, 1), _weight(words, vectors, 0)))
    d = maximum(d, plus(shift_in(impossible, d, 2), _weight(words, vectors, 1)))
    d = maximum(d, plus(shift_in(impossible, d, 4), _weight(words, vectors, 2)))
    d = maximum(d, plus(shift_in(impossible, d, 8), _weight(words, vectors, 3)))
    if LANES > 16:
        d = maximum(d, plus(shift_in(impossible, d, 16), _weight(words, vectors, 4)))
    return end, shift_in(impossible, d, 1)


@kernel
def viterbi(
    group: StripedProfiles,
    scores: np.ndarray,
    codes: np.ndarray,
    pairs: np.ndarray,
    words: WordProfile,
    nats: np.ndarray,
) -> None:
    """Fill `nats` with each pair's score, less the loops of N, J and C; inf if it overflows. Pairs are by profile."""
    laid_out = -1
    vectors = 0
    for number in range(len(pairs)):
        pair = pairs[number]
        if pair.profile != laid_out:
            vectors = lay_out(select_profile(group, pair.profile), scores, group.first_node[pair.profile], words)
            laid_out = pair.profile
        move = log_in_units(move_probability(pair.model_length, True))
        e = IMPOSSIBLE  # the best so far
        best = carry = clear_row(words, vectors)
        begin = splat(np.int16(BASE + move), LANES)
        for code in codes[pair.start : pair.start + pair.length]:
            end, carry = viterbi_row(words, vectors, signed(code), begin, carry)
            if simd.any_lane(end > best):
                e = signed(simd.largest(end))
                if e == CEILING:
                    break
                best = splat(np.int16(e), LANES)
                begin = splat(np.int16(max(BASE, e - E_TO_J_COST) + move), LANES)
        nats[number] = np.inf if e == CEILING else (e - E_TO_J_COST + move - BASE) / UNITS_PER_NAT
