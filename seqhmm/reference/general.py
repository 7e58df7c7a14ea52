"""Forward, Backward, Viterbi and posterior decoding as in Durbin et al., chapter 3. They are slow and obvious.

Every value is a natural logarithm, so the book's products are sums here, and its sums are `log_sum`.

    k, l     states: BEGIN is 0, the model's own count from 1, and END is the last
    i        a position, from 1 to L; 0 is before the first residue
    a[k, l]  a_kl, with the ways through silent states folded in (section 3.4)
    e[l, i]  e_l(x_i)

Once silent states are folded into `a`, a path is in BEGIN or in an emitting state between any two residues.
"""

from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from seqhmm.models.general import GeneralModel, State
from seqhmm.models.matrices import full_transition_matrix
from seqhmm.sequences.alphabet import Alphabet

BEGIN = 0
END = -1

log_sum = np.logaddexp.reduce


class BestPath(NamedTuple):
    """The most probable path. If there is none, `log_p` is -inf and the states mean nothing."""

    log_p: float
    states: list[int]  # for each residue, its state's position among the emitting states


def forward(model: GeneralModel, sequence: object) -> np.ndarray:
    """Return f[k, i], the probability of x_1..x_i and of being in state k after them. f[END, L] is P(x)."""
    a = transitions(model)
    e = emissions(model, sequence)
    L = e.shape[1] - 1
    emitting = _emitting(model)
    sources = np.array([BEGIN, *emitting])
    silent = [*_silent(model), END]

    f = np.full(e.shape, -np.inf)
    f[BEGIN, 0] = 0
    for i in range(L + 1):
        if i > 0:
            for l in emitting:  # f_l(i) = e_l(x_i) sum_k f_k(i-1) a_kl
                f[l, i] = e[l, i] + log_sum(f[sources, i - 1] + a[sources, l])
        for l in silent:  # f_l(i) = sum_k f_k(i) a_kl
            f[l, i] = log_sum(f[sources, i] + a[sources, l])
    return f


def backward(model: GeneralModel, sequence: object) -> np.ndarray:
    """Return b[k, i], the probability of x_(i+1)..x_L from state k on. b[BEGIN, 0] is P(x)."""
    a = transitions(model)
    e = emissions(model, sequence)
    L = e.shape[1] - 1

    b = np.full(e.shape, -np.inf)
    b[:, L] = a[:, END]
    b[END, L] = 0
    for i in reversed(range(L)):
        for k in range(len(a)):  # b_k(i) = sum_l a_kl e_l(x_(i+1)) b_l(i+1)
            b[k, i] = log_sum(a[k] + e[:, i + 1] + b[:, i + 1])
    return b


def viterbi(model: GeneralModel, sequence: object) -> BestPath:
    """Find the most probable path, which is Forward with the maximum in place of the sum."""
    a = transitions(model, best_path=True)
    e = emissions(model, sequence)
    L = e.shape[1] - 1
    emitting = _emitting(model)

    v = np.full(e.shape, -np.inf)
    v[BEGIN, 0] = 0
    ptr = np.zeros(e.shape, int)
    for i in range(1, L + 1):
        for l in emitting:  # v_l(i) = e_l(x_i) max_k v_k(i-1) a_kl
            k = np.argmax(v[:, i - 1] + a[:, l])
            v[l, i] = e[l, i] + v[k, i - 1] + a[k, l]
            ptr[l, i] = k

    k = np.argmax(v[:, L] + a[:, END])
    log_p = float(v[k, L] + a[k, END])
    path = []
    for i in range(L, 0, -1):
        path.append(k)
        k = ptr[k, i]
    return BestPath(log_p, np.searchsorted(emitting, path[::-1]).tolist())


def posterior(model: GeneralModel, sequence: object) -> np.ndarray:
    """Return P(state k emits x_i | x) = f_k(i) b_k(i) / P(x), not as logarithms: (residues, emitting states)."""
    f = forward(model, sequence)
    b = backward(model, sequence)
    log_p = f[END, -1]
    return np.exp(f + b - log_p)[_emitting(model), 1:].T


def transitions(model: GeneralModel, best_path: bool = False) -> np.ndarray:
    """Return a[k, l]: all the ways, or the best way, from k to l with nothing but silent states between."""
    a = np.roll(log(full_transition_matrix(model)), 1, axis=(0, 1))  # the model has begin last
    for s in _silent(model):  # allow one more state in between, as Floyd and Warshall do
        through_s = a[:, [s]] + a[s]
        if best_path:
            a = np.maximum(a, through_s)
        else:
            loops = -np.log(-np.expm1(a[s, s]))  # 1 + a_ss + a_ss^2 + ... = 1 / (1 - a_ss)
            a = np.logaddexp(a, through_s + loops)
    if not model.has_end:  # a path then stops with its last residue
        a[[BEGIN, *_emitting(model)], END] = 0
    return a


def emissions(model: GeneralModel, sequence: object) -> np.ndarray:
    """Return e[l, i]. It is -inf for states that do not emit, and at position 0."""
    x = tuple(model.alphabet.codes(sequence).tolist())
    e = np.zeros((len(model.states) + 2, len(x) + 1))
    for l, state in enumerate(model.states, start=1):
        emitted = cache(partial(emission, model.alphabet, state))
        for i in range(1, len(x) + 1):
            before = x[max(i - 1 - state.order, 0) : i - 1]
            e[l, i] = emitted(before, x[i - 1])
    return log(e)


def emission(alphabet: Alphabet, state: State, before: Sequence[int], code: int) -> float:
    """Return the probability, not as a logarithm, that a state emits `code` after the codes `before`.

    The context is the unambiguous end of `before`, which holds up to `state.order` codes. An ambiguity code has the
    summed probability of its letters.
    """
    if state.emit is None:
        return 0.0
    context = list(before)
    while any(earlier >= alphabet.size for earlier in context):
        context = context[1:]
    row = 0
    for letter in context:
        row = row * alphabet.size + letter

    if len(context) == state.order:
        probabilities = state.emit[row]
    elif state.shorter is not None:
        rows_of_shorter_contexts = sum(alphabet.size**length for length in range(len(context)))
        probabilities = state.shorter[rows_of_shorter_contexts + row]
    else:
        probabilities = alphabet.background[: alphabet.size]
    return float(probabilities @ alphabet.members[code])


def log(probabilities: np.ndarray) -> np.ndarray:
    """Take natural logarithms, with -inf for 0."""
    with np.errstate(divide="ignore"):
        return np.log(probabilities)


def _emitting(model: GeneralModel) -> list[int]:
    return [k for k, state in enumerate(model.states, start=1) if state.emit is not None]


def _silent(model: GeneralModel) -> list[int]:
    return [k for k, state in enumerate(model.states, start=1) if state.emit is None]
