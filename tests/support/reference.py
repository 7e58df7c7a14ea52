"""What tests compare with: `seqhmm.reference.general`, a few things derived from it, and the enumeration of paths.

Here states are numbered as in `full_transition_matrix`: the model's own from 0, then END, then BEGIN.
"""

import numpy as np

from seqhmm.models.general import emitting_positions
from seqhmm.models.matrices import full_transition_matrix
from seqhmm.reference import general
from seqhmm.reference.general import backward, forward, log, posterior, viterbi  # noqa: F401

END = -2
BEGIN = -1


def codes_of(model, sequence):
    return model.alphabet.codes(sequence).tolist()


def log_prob(model, sequence):
    return forward(model, sequence)[general.END, -1]


def viterbi_log_prob(model, sequence):
    return viterbi(model, sequence).log_p


def log_emissions(model, sequence):
    """ln e_l(x_i) as (residues, states)."""
    return general.emissions(model, sequence)[1:-1, 1:].T


def all_paths(model, sequence, cutoff=0.0):
    """Yield each path's probability and states, begin and end included.

    Silent cycles make the paths endless, so those at or below `cutoff` are dropped.
    """
    a = full_transition_matrix(model)
    e = np.exp(log_emissions(model, sequence))
    end = len(model.states)
    begin = end + 1
    stack = [(1.0, 0, (begin,))]
    while stack:
        p, emitted, path = stack.pop()
        k = path[-1]
        if p <= cutoff:
            continue
        if emitted == len(e) and not model.has_end:
            yield p, path
            continue
        if emitted == len(e) and a[k, end]:
            yield p * a[k, end], (*path, end)
        for l, state in enumerate(model.states):
            if state.emit is None:
                stack.append((p * a[k, l], emitted, (*path, l)))
            elif emitted < len(e):
                stack.append((p * a[k, l] * e[emitted, l], emitted + 1, (*path, l)))


def enumerate_paths(model, sequence, cutoff=0.0):
    """P(x) as the sum over every path."""
    return sum(p for p, _ in all_paths(model, sequence, cutoff))


def expected_transitions(model, sequence):
    """The expected uses of each transition, laid out like `full_transition_matrix`."""
    f = np.roll(forward(model, sequence), -1, axis=0).T
    b = np.roll(backward(model, sequence), -1, axis=0).T
    entering = b.copy()  # all that follows from entering a state after each position
    emitting = emitting_positions(model)
    entering[-1, emitting] = -np.inf
    entering[:-1, emitting] = log_emissions(model, sequence)[:, emitting] + b[1:, emitting]
    log_uses = f[:, :, None] + log(full_transition_matrix(model)) + entering[:, None, :]
    return np.exp(log_uses - f[-1, END]).sum(axis=0)


def best_transitions(model):
    """The best silent way between any two states, laid out like `full_transition_matrix`."""
    return np.roll(general.transitions(model, best_path=True), -1, axis=(0, 1))


def path_log_prob(model, sequence, path):
    """ln P of a path given by its positions among the emitting states, with the best silent ways between them."""
    states = emitting_positions(model)[np.asarray(path, int)]
    emitted = log_emissions(model, sequence)[np.arange(len(states)), states]
    return emitted.sum() + best_transitions(model)[np.append(BEGIN, states), np.append(states, END)].sum()
