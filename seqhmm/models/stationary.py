"""The stationary distribution over a model's emitting states."""

import numpy as np

from seqhmm.errors import ModelError
from seqhmm.models.graph import Edges, Graph, can_reach

MAX_STATES = 4096


def _recurrent_states(moves: np.ndarray) -> np.ndarray:
    sources, targets = np.nonzero(moves)
    edges = Edges(sources, targets, moves[sources, targets])
    state = 0
    while True:  # walk down to a class that cannot be left
        ahead, behind = (can_reach(e, [state], len(moves)) for e in (edges.flipped(), edges))
        if not (ahead & ~behind).any():
            break
        state = int(np.flatnonzero(ahead & ~behind)[-1])
    if not behind.all():
        raise ModelError("the stationary distribution is not unique, as some states never reach each other")
    return np.flatnonzero(ahead)


def stationary_distribution(graph: Graph) -> np.ndarray:
    """By state reduction (Grassmann, Taksar and Heyman), which never subtracts and so keeps rare states accurate."""
    if graph.end > MAX_STATES:
        raise ModelError(f"the limit for a stationary distribution is {MAX_STATES:,} states")
    moves = np.exp(graph.without_silent_states()[:-1, :-1])
    recurrent = _recurrent_states(moves)
    a = moves[np.ix_(recurrent, recurrent)]
    leaving = np.ones(len(a))
    for last in range(len(a) - 1, 0, -1):
        leaving[last] = a[last, :last].sum()
        feeding = np.flatnonzero(a[:last, last])
        rows = slice(last) if 2 * len(feeding) > last else feeding
        a[rows, :last] += a[rows, last][:, None] * (a[last, :last] / (leaving[last] or 1))
    shares = np.zeros(len(a))
    shares[0] = 1
    for state in range(1, len(a)):
        shares[state] = (shares[:state] * a[:state, state]).sum()
        shares[:state] *= leaving[state]  # rather than dividing the new share, which could overflow
        shares /= shares.sum()
    distribution = np.zeros(len(moves))
    distribution[recurrent] = shares
    return distribution
