"""Letters for unknown positions, drawn from a model given the letters around them.

A path is drawn along the backward probabilities, the mirror image of the stochastic traceback in Durbin et al.,
section 4.3, and then the letters given the path. Plain twin of the backward pass: `seqhmm.reference.general.backward`.
"""

from typing import NamedTuple

import numpy as np

from seqhmm.kernels.compiler.jit import inline, kernel
from seqhmm.kernels.compiler.simd import signed
from seqhmm.kernels.general.sampling import split_mix

_GIBBS_SWEEPS = 12
_REACH = 4  # times the order: how far back into a run the letters after it are felt
_FLOOR = 1e-20  # stands for 0, so that a draw that reaches a dead end can leave it
_HASH_PRIME = 0x100000001B3  # that of 64-bit FNV
_HASH_SHIFT = 29


class Source(NamedTuple):
    """A model without its silent states. Among N states, row N of `transitions` is begin and column N is end."""

    transitions: np.ndarray
    orders: np.ndarray  # (N,)
    starts: np.ndarray  # (N, highest order + 1) in `emissions`, of the table for a context of each length
    emissions: np.ndarray
    letters: int  # also the code of an unknown position


class Scratch(NamedTuple):
    """Working space for `fill`."""

    ahead: np.ndarray  # (positions, N) the backward probabilities of one block, each times its emission
    path: np.ndarray  # a state for each position of the longest sequence
    weights: np.ndarray  # one for each state or letter


@inline
def _seed(codes: np.ndarray) -> int:
    """Hash a sequence into a random state."""
    digest = np.uint64(len(codes))
    for position in range(len(codes)):
        digest = (digest ^ digest >> np.uint64(_HASH_SHIFT) ^ np.uint64(codes[position])) * np.uint64(_HASH_PRIME)
    return signed(digest)


@inline
def _choose(weights: np.ndarray, count: int, random: int) -> tuple[int, int]:
    """Draw one of the first `count` entries in proportion to its weight. Return it and the next random state."""
    random, uniform, _ = split_mix(random)
    total = 0.0
    for i in range(count):
        total += weights[i]
    left = uniform * total
    for i in range(count - 1):
        left -= weights[i]
        if left < 0:
            return i, random
    return count - 1, random


@inline
def _emission(source: Source, state: int, codes: np.ndarray, position: int) -> float:
    """The probability of a letter, or 1 if it or any of its context is unknown."""
    context_length = min(source.orders[state], position)
    word = 0
    for i in range(position - context_length, position + 1):
        if codes[i] == source.letters:
            return 1.0
        word = word * source.letters + signed(codes[i])
    return max(source.emissions[source.starts[state, context_length] + word], _FLOOR)


@inline
def _look_ahead(source: Source, codes: np.ndarray, first: int, stop: int, ahead: np.ndarray) -> None:
    """Run Backward from `stop` to `first`, scaling each row."""
    states = len(source.orders)
    for position in range(stop - 1, first - 1, -1):
        row = position - first
        total = 0.0
        for state in range(states):
            onward = 0.0
            if position + 1 < stop:
                for target in range(states):
                    onward += source.transitions[state, target] * ahead[row + 1, target]
            else:
                onward = source.transitions[state, states] if stop == len(codes) else 1.0
            ahead[row, state] = onward * _emission(source, state, codes, position)
            total += ahead[row, state]
        for state in range(states):
            ahead[row, state] = ahead[row, state] / total if total else 1.0


@inline
def _draw_path(source: Source, codes: np.ndarray, scratch: Scratch, random: int) -> int:
    """Draw the states given the known letters. A long sequence goes in blocks, each of which sees as far again."""
    states = len(source.orders)
    block = len(scratch.ahead) // 2
    state = states  # begin
    for first in range(0, len(codes), block):
        _look_ahead(source, codes, first, min(first + 2 * block, len(codes)), scratch.ahead)
        for position in range(first, min(first + block, len(codes))):
            for target in range(states):
                scratch.weights[target] = source.transitions[state, target] * scratch.ahead[position - first, target]
            state, random = _choose(scratch.weights, states, random)
            scratch.path[position] = state
    return random


@inline
def _draw_letter(source: Source, codes: np.ndarray, position: int, stop: int, scratch: Scratch, random: int) -> int:
    """Draw one letter given the path and all other letters before `stop`."""
    for letter in range(source.letters):
        codes[position] = letter
        weight = 1.0
        for later in range(position, stop):
            weight *= _emission(source, signed(scratch.path[later]), codes, later)
        scratch.weights[letter] = weight
    letter, random = _choose(scratch.weights, source.letters, random)
    codes[position] = letter
    return random


@kernel
def fill(source: Source, masked: np.ndarray, offsets: np.ndarray, scratch: Scratch, filled: np.ndarray) -> None:
    """Replace the unknown positions in `filled`, a copy of `masked`. Each sequence's own codes seed its draws.

    Letters are drawn from left to right. Where they are the context of known ones, Gibbs sweeps make them fit those.
    """
    order = source.starts.shape[1] - 1
    sweeps = _GIBBS_SWEEPS if order else 0
    for i in range(len(offsets) - 1):
        given = masked[offsets[i] : offsets[i + 1]]
        codes = filled[offsets[i] : offsets[i + 1]]
        random = _seed(given)
        if len(source.orders) > 1:
            random = _draw_path(source, given, scratch, random)
        for position in range(len(given)):
            if given[position] == source.letters:
                random = _draw_letter(source, codes, position, position + 1, scratch, random)
        for _ in range(sweeps):
            if len(source.orders) > 1:  # the first path saw no letter whose context was unknown
                random = _draw_path(source, codes, scratch, random)
            next_known = len(given) + _REACH * order
            for position in range(len(given) - 1, -1, -1):
                if given[position] != source.letters:
                    next_known = position
                elif next_known - position <= _REACH * order:
                    stop = min(position + order + 1, len(given))
                    random = _draw_letter(source, codes, position, stop, scratch, random)
