"""Slow, obvious Forward. Enumeration of paths checks `forward`, and `forward` checks every kernel."""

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
    context = codes[max(0, i - state.order) : i]
    if len(context) < state.order or any(code >= alphabet.size for code in context):
        row = alphabet.background[: alphabet.size]
    else:
        row = state.emit[np.ravel_multi_index(context, (alphabet.size,) * state.order) if context else 0]
    return float(row @ alphabet.members[codes[i]])


def enumerate_paths(model, sequence, cutoff=0.0):
    """P(x) as the sum over every path. Silent cycles make them endless, so paths at or below `cutoff` are dropped."""
    codes, a, n = codes_of(model, sequence), model.transition_matrix(), len(model.states)

    def onwards(k, i, p):
        if p <= cutoff:
            return 0.0
        if i == len(codes) and not model.has_end:
            return p
        total = p * a[k, n] if i == len(codes) else 0.0
        for l, state in enumerate(model.states):
            if state.emit is None:
                total += onwards(l, i, p * a[k, l])
            elif i < len(codes):
                total += onwards(l, i + 1, p * a[k, l] * emission(model.alphabet, state, codes, i))
        return total

    return onwards(n + 1, 0, 1.0)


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
