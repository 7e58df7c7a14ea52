"""The stationary distribution over a model's emitting states."""

from typing import NamedTuple

import numpy as np

from seqhmm.errors import ModelError
from seqhmm.models.graph import Edges, Graph, can_reach

MAX_STATES = 4096


def _recurrent_states(possible: np.ndarray) -> np.ndarray:
    """Find the one class of states that cannot be left, given which transitions are possible."""
    sources, targets = np.nonzero(possible)
    edges = Edges(sources, targets, possible[sources, targets])
    state = 0
    while True:  # walk down to a class that cannot be left
        ahead = can_reach(edges.flipped(), [state], len(possible))
        behind = can_reach(edges, [state], len(possible))
        if not (ahead & ~behind).any():
            break
        state = int(np.flatnonzero(ahead & ~behind)[-1])
    if not behind.all():
        raise ModelError("the stationary distribution is not unique, as some states never reach each other")
    return np.flatnonzero(ahead)


class _Arithmetic(NamedTuple):
    """Operations on probabilities, or on their logarithms."""

    add: np.ufunc
    multiply: np.ufunc
    divide: np.ufunc
    zero: float


_LINEAR = _Arithmetic(np.add, np.multiply, np.divide, 0)
_LOGARITHMIC = _Arithmetic(np.logaddexp, np.add, np.subtract, -np.inf)


def _reduce_states(a: np.ndarray, numbers: _Arithmetic) -> np.ndarray:
    """Take out the states from the last to the second, passing their transitions on to the others.

    In the result, [k, l] with k < l is the expected number of visits to l for each one to k, by way of later states.
    """
    for last in range(len(a) - 1, 0, -1):
        leaving = numbers.add.reduce(a[last, :last])
        feeding = np.flatnonzero(a[:last, last] > numbers.zero)
        rows = slice(last) if 2 * len(feeding) > last else feeding
        a[rows, last] = numbers.divide(a[rows, last], leaving)
        a[rows, :last] = numbers.add(a[rows, :last], numbers.multiply.outer(a[rows, last], a[last, :last]))
    return a


def log_stationary_distribution(graph: Graph) -> np.ndarray:
    """Find ln of each emitting state's share in the long run.

    State reduction (Grassmann, Taksar and Heyman) never subtracts, and so keeps rare states accurate.
    """
    if graph.end > MAX_STATES:
        raise ModelError(f"the limit for a stationary distribution is {MAX_STATES:,} states")
    log_a = graph.without_silent_states()[:-1, :-1]
    recurrent = _recurrent_states(log_a > -np.inf)
    log_a = log_a[np.ix_(recurrent, recurrent)]
    try:  # plain numbers are many times quicker
        with np.errstate(under="raise", over="raise", divide="ignore"):
            log_visits = np.log(_reduce_states(np.exp(log_a), _LINEAR))
    except FloatingPointError:
        log_visits = _reduce_states(log_a, _LOGARITHMIC)
    log_shares = np.zeros(len(recurrent))
    for state in range(1, len(recurrent)):
        log_shares[state] = np.logaddexp.reduce(log_shares[:state] + log_visits[:state, state])
    log_distribution = np.full(graph.emitting, -np.inf)
    log_distribution[recurrent] = log_shares - np.logaddexp.reduce(log_shares)
    return log_distribution


def stationary_distribution(graph: Graph) -> np.ndarray:
    """Find each emitting state's share in the long run."""
    return np.exp(log_stationary_distribution(graph))
