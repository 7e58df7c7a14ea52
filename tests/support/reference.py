"""Slow, obvious Forward. Enumeration of paths checks `forward`, and `forward` checks every kernel."""

from functools import cache
from itertools import product

import numpy as np
from numpy import logaddexp


def log(x):
    with np.errstate(divide="ignore"):
        return np.log(x)


def codes_of(model, sequence):
    return np.frombuffer(model.alphabet.encode(sequence), model.alphabet.dtype).tolist()


def emission(alphabet, state, codes, i):
    if state.emit is None:
        return 0.0
    return float(row_for(alphabet, state, codes, i) @ alphabet.members[codes[i]])


def context_of(alphabet, state, codes, i):
    """The unambiguous residues right before position i, up to the state's order."""
    context = codes[max(0, i - state.order) : i]
    while any(code >= alphabet.size for code in context):
        context = context[1:]
    return tuple(context)


@cache
def contexts(letters, order):
    """The row of each context of up to `order` residues."""
    spelt = [context for length in range(order + 1) for context in product(range(letters), repeat=length)]
    return {context: row for row, context in enumerate(spelt)}


def row_for(alphabet, state, codes, i):
    context = context_of(alphabet, state, codes, i)
    if len(context) == state.order:
        return state.emit[np.ravel_multi_index(context, (alphabet.size,) * state.order) if context else 0]
    if state.shorter is None:
        return alphabet.background[: alphabet.size]
    return state.shorter[contexts(alphabet.size, state.order - 1)[context]]


def enumerate_paths(model, sequence, cutoff=0.0):
    """P(x) as the sum over every path. Silent cycles make them endless, so paths at or below `cutoff` are dropped."""
    return sum(p for p, _ in all_paths(model, sequence, cutoff))


def silent_closure(model):
    """[k, l]: the log-probability of all paths from k to l that enter silent states only, the empty path included."""
    log_a = log(model.transition_matrix())
    log_a[:, [*model.emitting, -2]] = -np.inf
    closure = log(np.eye(len(log_a)))
    if len(model.emitting) < len(model.states):
        closure = logaddexp(closure, log_a)
        for _ in range(12):  # (I + S)(I + S^2)(I + S^4)... = I + S + S^2 + ...
            log_a = np.array([logaddexp.reduce(row[:, None] + log_a) for row in log_a])
            closure = logaddexp(closure, [logaddexp.reduce(row[:, None] + log_a) for row in closure])
    return closure


def forward(model, sequence):
    """ln f_k(i), with rows begin, the states, end."""
    codes, n = codes_of(model, sequence), len(model.states)
    log_a, closure = log(model.transition_matrix()), silent_closure(model)
    f = np.full((len(codes) + 1, n + 2), -np.inf)
    f[0, n + 1] = 0
    for i in range(len(codes) + 1):
        if i:
            e = log([emission(model.alphabet, state, codes, i - 1) for state in model.states])
            f[i, :n] = e + logaddexp.reduce(f[i - 1, :, None] + log_a[:, :n])
        if len(model.emitting) < n:
            f[i] = logaddexp.reduce(f[i, :, None] + closure)
        f[i, n] = logaddexp.reduce(f[i] + log_a[:, n] if model.has_end else f[i, [*model.emitting, n + 1]])
    return f.T[[n + 1, *range(n + 1)]]


def log_prob(model, sequence):
    return forward(model, sequence)[-1, -1]


def all_paths(model, sequence, cutoff=0.0):
    """Yield each path's probability and states, begin and end included."""
    codes, a, n = codes_of(model, sequence), model.transition_matrix(), len(model.states)
    stack = [(1.0, 0, (n + 1,))]
    while stack:
        p, i, path = stack.pop()
        if p <= cutoff:
            continue
        if i == len(codes) and not model.has_end:
            yield p, path
            continue
        if i == len(codes) and a[path[-1], n]:
            yield p * a[path[-1], n], (*path, n)
        for l, state in enumerate(model.states):
            if state.emit is None:
                stack.append((p * a[path[-1], l], i, (*path, l)))
            elif i < len(codes):
                stack.append((p * a[path[-1], l] * emission(model.alphabet, state, codes, i), i + 1, (*path, l)))


def log_emissions(model, sequence):
    codes = codes_of(model, sequence)
    rows = [[emission(model.alphabet, state, codes, i) for state in model.states] for i in range(len(codes))]
    return log(np.reshape(rows, (len(codes), len(model.states))))


def backward(model, sequence):
    """ln b_k(i), with rows begin, the states, end."""
    e, n = log_emissions(model, sequence), len(model.states)
    log_a, closure = log(model.transition_matrix()), silent_closure(model)
    b = np.full((len(e) + 1, n + 2), -np.inf)
    b[-1] = log_a[:, n] if model.has_end else log(np.isin(range(n + 2), [*model.emitting, n + 1]))
    for i in range(len(e), -1, -1):
        if i < len(e):
            b[i] = logaddexp.reduce(log_a[:, :n] + e[i] + b[i + 1, :n], axis=1)
        if len(model.emitting) < n:
            b[i] = logaddexp.reduce(closure + b[i], axis=1)
    b[-1, n] = 0
    return b.T[[n + 1, *range(n + 1)]]


def posterior(model, sequence):
    f, b = forward(model, sequence), backward(model, sequence)
    return np.exp(f + b - f[-1, -1])[1 + model.emitting, 1:].T


def expected_moves(model, sequence):
    """Laid out like `transition_matrix`."""
    n, order = len(model.states), [*range(1, len(model.states) + 2), 0]
    f, b = (matrix(model, sequence)[order].T for matrix in (forward, backward))
    entering, log_p = b.copy(), f[-1, n]
    entering[:, model.emitting] = -np.inf
    entering[:-1, model.emitting] = (log_emissions(model, sequence) + b[1:, :n])[:, model.emitting]
    return np.exp(f[:, :, None] + log(model.transition_matrix()) + entering[:, None, :] - log_p).sum(axis=0)


def best_moves(model):
    """The best silent way between any two states, by Floyd and Warshall."""
    log_a = log(model.transition_matrix())
    for k, state in enumerate(model.states):
        if state.emit is None:
            log_a = np.maximum(log_a, log_a[:, [k]] + log_a[k])
    if not model.has_end:
        log_a[:, -2] = 0
    return log_a


def viterbi_log_prob(model, sequence):
    log_a, v = best_moves(model), log(np.eye(len(model.states) + 2)[-1])
    for e in log_emissions(model, sequence):
        v = np.append((v[:, None] + log_a).max(axis=0)[:-2] + e, [-np.inf] * 2)
    return (v + log_a[:, -2]).max()


def path_log_prob(model, sequence, path):
    """Of a path given by its positions among the emitting states."""
    states = model.emitting[np.asarray(path)]
    emitted = log_emissions(model, sequence)[np.arange(len(states)), states]
    return emitted.sum() + best_moves(model)[np.append(-1, states), np.append(states, -2)].sum()
