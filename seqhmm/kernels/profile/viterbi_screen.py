"""Which nucleotide windows can have a Viterbi seed at all, with one window in each lane.

Few have one, and with four letters a deletion is nearly always worth following across the lanes of a striped row. Here
nothing crosses lanes. The recurrence and its weights are those of `viterbi`, and so is the plain twin.
"""

from typing import Any, NamedTuple

import numpy as np

from seqhmm.kernels.compiler import simd
from seqhmm.kernels.compiler.jit import inline, kernel
from seqhmm.kernels.compiler.simd import get, load, maximum, put, reinterpret, signed, splat, store
from seqhmm.kernels.compiler.simd import saturating_add as plus
from seqhmm.kernels.profile.diagonals import LETTERS
from seqhmm.kernels.profile.msv import IMPOSSIBLE, LANES
from seqhmm.kernels.profile.striping import StripedProfiles, select_profile
from seqhmm.kernels.profile.viterbi import (
    BASE,
    D_STEP,
    E_TO_J_COST,
    EXIT,
    FROM_D,
    FROM_I,
    I_LOOP,
    WEIGHTS,
    WordProfile,
    advance_node,
    lay_out,
)
from seqhmm.kernels.profile.viterbi_seeds import move_and_least

SCORES = 8  # the int16 that one byte shuffle chooses among: the letters', and then the best of all other codes
_HALF_THE_LANES = LANES // 2
_IDLE = -1
_UNREACHED = 32767


class Screening(NamedTuple):
    """The scratch space of `screen`."""

    words: WordProfile
    scores: np.ndarray  # (nodes, SCORES) int16
    weights: np.ndarray  # (nodes, WEIGHTS, 2) int16: each twice, since only 32 bits are spread over lanes for free
    cells: np.ndarray  # (nodes, 2, LANES) int16: onward, and the next i

    # For each lane.
    pair: np.ndarray  # its row among the pairs, or _IDLE
    position: np.ndarray  # of its next residue
    end: np.ndarray
    choice: np.ndarray  # int16: the two bytes of its residue's score
    begin: np.ndarray  # int16
    end_to_begin: np.ndarray  # int16
    below_seed: np.ndarray  # int16


@inline
def _unstripe(nodes: int, codes: int, work: Screening) -> None:
    vectors = -(-nodes // LANES)
    for k in range(nodes):
        lane, v = divmod(k, vectors)
        work.scores[k] = IMPOSSIBLE
        for code in range(codes):
            entry = min(code, LETTERS)
            work.scores[k, entry] = max(work.scores[k, entry], work.words.scores[(code * vectors + v) * LANES + lane])
        for which in range(WEIGHTS):
            work.weights[k, which] = work.words.weights[v, which, lane]


@inline
def _weight(work: Screening, k: int, which: int) -> Any:
    twice = simd.pick(reinterpret(load(work.weights, (k * WEIGHTS + which) * 2, 2), np.int32(0)), 0)
    return reinterpret(splat(twice, _HALF_THE_LANES), np.int16(0))


@inline
def _advance(nodes: int, codes: np.ndarray, work: Screening) -> int:
    """Advance each lane by one residue, and give a bit for each that has a seed."""
    for lane in range(LANES):
        position = get(work.position, lane)
        low_byte = 2 * min(signed(get(codes, position)), LETTERS)
        put(work.choice, lane, low_byte | (low_byte + 1) << 8)
        put(work.position, lane, position + (get(work.pair, lane) != _IDLE))
    choice = reinterpret(load(work.choice, 0, LANES), np.int8(0))
    begin = load(work.begin, 0, LANES)
    end = d = incoming = splat(np.int16(IMPOSSIBLE), LANES)
    for k in range(nodes):
        score = simd.shuffle_bytes(reinterpret(load(work.scores, k * SCORES, SCORES), np.int8(0)), choice)
        m = plus(maximum(incoming, begin), reinterpret(score, np.int16(0)))
        incoming = load(work.cells, k * 2 * LANES, LANES)
        from_i, from_d = _weight(work, k, FROM_I), _weight(work, k, FROM_D)
        d = advance_node(work.cells, k, m, d, from_i, from_d, _weight(work, k, I_LOOP), _weight(work, k, D_STEP))
        end = maximum(end, plus(m, _weight(work, k, EXIT)))
    store(work.begin, 0, maximum(begin, plus(end, load(work.end_to_begin, 0, LANES))))
    return simd.lane_bits(end > load(work.below_seed, 0, LANES))


@inline
def _start(lane: int, pair: Any, least_nats: float, nodes: int, work: Screening) -> None:
    move, least = move_and_least(pair.model_length, least_nats)
    work.position[lane], work.end[lane] = pair.start, pair.start + pair.length
    work.begin[lane] = BASE + move
    work.end_to_begin[lane] = move - E_TO_J_COST
    work.below_seed[lane] = least - 1
    for cell in range(lane, nodes * 2 * LANES, LANES):
        put(work.cells, cell, IMPOSSIBLE)


@kernel
def screen(
    group: StripedProfiles,
    scores: np.ndarray,
    codes: np.ndarray,
    pairs: np.ndarray,
    least_nats: np.ndarray,
    work: Screening,
    may_pass: np.ndarray,
) -> None:
    """Clear `may_pass` for pairs of one profile in which no cell reaches `least_nats`, as in `viterbi_windows`.

    It gives up on the last few, when half the lanes would be idle.
    """
    profile = select_profile(group, pairs[0].profile)
    nodes = len(profile.entry)
    lay_out(profile, scores, group.first_node[pairs[0].profile], work.words)
    _unstripe(nodes, len(scores), work)
    work.pair[:] = _IDLE
    waiting = seeded = 0
    while True:
        busy = 0
        rows = len(codes)  # until some lane ends
        for lane in range(LANES):
            if work.pair[lane] != _IDLE and (seeded >> lane & 1 or work.position[lane] == work.end[lane]):
                may_pass[work.pair[lane]] = seeded >> lane & 1
                work.pair[lane] = _IDLE
            if work.pair[lane] == _IDLE and waiting < len(pairs):
                _start(lane, pairs[waiting], least_nats[waiting], nodes, work)
                work.pair[lane] = waiting
                waiting += 1
            if work.pair[lane] == _IDLE:
                work.position[lane], work.below_seed[lane] = 0, _UNREACHED
            else:
                busy += 1
                rows = min(rows, work.end[lane] - work.position[lane])
        if busy < _HALF_THE_LANES:
            return
        for _ in range(rows):
            seeded = _advance(nodes, codes, work)
            if seeded:
                break
