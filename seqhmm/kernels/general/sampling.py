"""Random sequences from a model."""

from typing import NamedTuple

import numpy as np

from seqhmm.kernels.compiler.jit import inline, kernel
from seqhmm.kernels.compiler.simd import get, lane_bits, load, put, signed, splat, trailing_zeros

SLACK = 8  # entries that may be read past a cumulative table

# Columns of a walker.
NODE, RANDOM, HISTORY, PLACE = range(4)
FIELDS = 4


class CumulativeTables(NamedTuple):
    """A model's graph and emissions as cumulative distributions, each of which ends in exactly 1."""

    emitting: int
    end: int
    bounds: np.ndarray  # node k leaves by the edges from bounds[k] to bounds[k + 1]
    targets: np.ndarray
    letters: int
    orders: np.ndarray  # per emitting state
    contexts: np.ndarray  # letters ** order
    offsets: np.ndarray  # where its table starts in `emissions`
    early: np.ndarray  # (states, highest order) likewise for each position before its order; 0 for the background
    emissions: np.ndarray  # the background, then the tables


@inline
def _next_random(state: int) -> tuple[int, float, float]:
    """SplitMix64, as two uniform numbers of 32 bits each."""
    z = np.uint64(state) + np.uint64(0x9E3779B97F4A7C15)
    state = signed(z)
    z = (z ^ z >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ z >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    bits = signed(z ^ z >> np.uint64(31))
    return state, (bits & 0xFFFFFFFF) * 2.0**-32, (bits >> 32 & 0xFFFFFFFF) * 2.0**-32


@inline
def _choose(cumulative: np.ndarray, start: int, count: int, uniform: float) -> int:
    """The first of `count` entries above `uniform`. Within 64 entries, no branch depends on the outcome."""
    if count <= 8:
        return trailing_zeros(lane_bits(load(cumulative, start, 8) > splat(uniform, 8)))
    skipped = 0
    while count - skipped > 64 and get(cumulative, start + skipped + 63) <= uniform:
        skipped += 64
    above = 0
    for j in range(0, min(count - skipped, 64), 8):
        above |= lane_bits(load(cumulative, start + skipped + j, 8) > splat(uniform, 8)) << j
    return skipped + trailing_zeros(above)


@kernel
def walk(
    dice: CumulativeTables,
    moves: np.ndarray,
    first: int,
    count: int,
    walkers: np.ndarray,
    codes: np.ndarray,
    states: np.ndarray,
) -> None:
    """Let every walker emit `count` residues from position `first` on, or fewer if it reaches the end state.

    moves   (1 or count, edges)  cumulative probabilities of each node's edges: one row for all, or one per position
    walkers (n, FIELDS)          the node, the random state, the last residues as one number, and the place to write to
    codes, states                receive the residues and their emitting states, unless they are empty
    """
    letters, memory = dice.letters, 1
    for contexts in dice.contexts:
        memory = max(memory, contexts)
    for i in range(count):
        row, walking = min(i, len(moves) - 1) * moves.shape[1], False
        for w in range(len(walkers)):
            node, random, for_letter = get(walkers, FIELDS * w + NODE), get(walkers, FIELDS * w + RANDOM), 0.0
            while node != dice.end:
                random, for_move, for_letter = _next_random(random)
                edge = get(dice.bounds, node)
                edge += _choose(moves, row + edge, get(dice.bounds, node + 1) - edge, for_move)
                node = get(dice.targets, edge)
                if node < dice.emitting:
                    break
            put(walkers, FIELDS * w + NODE, node)
            put(walkers, FIELDS * w + RANDOM, random)
            if node == dice.end:
                continue
            if memory == 1:
                letter = _choose(dice.emissions, get(dice.offsets, node), letters, for_letter)
            else:
                history = np.uint32(get(walkers, FIELDS * w + HISTORY))
                if first + i >= get(dice.orders, node):
                    table = get(dice.offsets, node) + signed(history % np.uint32(get(dice.contexts, node))) * letters
                else:
                    table = get(dice.early, node * dice.early.shape[1] + first + i)
                    table += signed(history) * letters if table else 0
                letter = _choose(dice.emissions, table, letters, for_letter)
                put(walkers, FIELDS * w + HISTORY, np.uint32(signed(history) * letters + letter) % np.uint32(memory))
            place, walking = get(walkers, FIELDS * w + PLACE), True
            put(walkers, FIELDS * w + PLACE, place + 1)
            if len(codes):
                put(codes, place, letter)
            if len(states):
                put(states, place, node)
        if not walking:
            return


@kernel
def weigh_moves(dice: CumulativeTables, log_a: np.ndarray, log_ahead: np.ndarray, moves: np.ndarray) -> None:
    """Fill each row of `edges` with the edges' probabilities times that row's weight of their targets, cumulated."""
    for i in range(len(moves)):
        for node in range(len(dice.bounds) - 1):
            start, stop = dice.bounds[node], dice.bounds[node + 1]
            top, running = -1e300, 0.0
            for edge in range(start, stop):
                top = max(top, log_a[edge] + log_ahead[i, dice.targets[edge]])
            for edge in range(start, stop):
                running += np.exp(log_a[edge] + log_ahead[i, dice.targets[edge]] - top)
                moves[i, edge] = running
            for edge in range(start, stop):
                moves[i, edge] = moves[i, edge] / running if running else 1.0
