"""A model's transitions, arranged so that Forward can sum every silent path in one sweep."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from seqhmm.errors import ModelError

MAX_CYCLE_WORK = 5_000_000  # additions spent on unrolling silent cycles; a clique of 240 silent states fits
_OUTSIDE = -1  # stands for every state that is not silent

Successors = dict[int, dict[int, float]]
"""ln a_kl from each silent state k, with all ways out of the silent states lumped under `_OUTSIDE`."""


class Edges(NamedTuple):
    """Transitions as three arrays of one length."""

    sources: np.ndarray
    targets: np.ndarray
    weights: np.ndarray

    @classmethod
    def joined(cls, parts: Iterable["Edges"]) -> "Edges":
        """Put several sets of edges end to end."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def where(self, selection: np.ndarray) -> "Edges":
        """Select edges by a mask or by positions."""
        return Edges(*(column[selection] for column in self))

    def by_source(self, nodes: int) -> tuple["Edges", np.ndarray]:
        """Sort the edges by source, and find where each node's run starts."""
        edges = self.where(np.argsort(self.sources, kind="stable"))
        return edges, np.searchsorted(edges.sources, np.arange(nodes + 1))

    def flipped(self) -> "Edges":
        """Give the same edges, pointing the other way."""
        return Edges(self.targets, self.sources, self.weights)


def can_reach(edges: Edges, goal: Sequence[int] | np.ndarray, nodes: int) -> np.ndarray:
    """Tell which nodes have a path, perhaps empty, to a node of `goal`."""
    back, bounds = edges.flipped().by_source(nodes)
    reached = np.zeros(nodes, bool)
    reached[goal] = True
    stack = list(goal)
    while stack:
        node = stack.pop()
        before = back.targets[bounds[node] : bounds[node + 1]]
        stack += before[~reached[before]].tolist()
        reached[before] = True
    return reached


def _sweep_order(successors: Successors) -> list[int]:
    """Order the silent states in reverse postorder, where only edges that close a cycle point backwards."""
    finished: list[int] = []
    seen: set[int] = set()
    stack = [(_OUTSIDE, iter(successors))]  # a root that leads to every silent state
    while stack:
        state, unexplored = stack[-1]
        following = next((node for node in unexplored if node in successors and node not in seen), None)
        if following is None:
            finished.append(state)
            stack.pop()
        else:
            seen.add(following)
            stack.append((following, iter(successors[following])))
    finished.pop()  # the root
    return finished[::-1]


def _log_add(a: float, b: float) -> float:
    return max(a, b) + math.log1p(math.exp(-abs(a - b)))


class _Unrolled(NamedTuple):
    """The silent states as a graph without cycles."""

    order: list[int]  # of its nodes, each after all that feed it
    copy_of: dict[int, int]  # for a state that a cycle comes back to, the node that holds its full value
    edges: list[tuple[int, int, float]]  # source, target and ln weight


def _log_visits(state: int, row: dict[int, float]) -> float:
    """Give ln 1 / (1 - a_ss), the expected visits to a state for each entry, without the subtraction."""
    return -float(np.logaddexp.reduce([weight for target, weight in row.items() if target != state]))


def _unroll(successors: Successors, first_copy: int, best_path: bool) -> _Unrolled:
    """Solve x_j = inflow_j + sum_i x_i a_ij over the silent states by Gaussian elimination, using up `successors`.

    Forward substitution runs through the states themselves. A state that a cycle comes back to gets a copy, numbered
    from `first_copy`, which holds its full value after back substitution.
    """
    combine = max if best_path else _log_add
    order = _sweep_order(successors)
    predecessors: dict[int, set[int]] = {state: set() for state in [*order, _OUTSIDE]}
    for source, row in successors.items():
        for target in row:
            predecessors[target].add(source)
    copy_of: dict[int, int] = {}
    forward = []
    backward = []
    work = 0
    for state in order:
        row = successors.pop(state)
        loops = state in row
        visits = _log_visits(state, row) if loops and not best_path else 0.0  # the best path never goes round
        row.pop(state, None)
        later = sorted(source for source in predecessors[state] if source in successors)
        forward += [(state, target, visits + weight) for target, weight in row.items() if target != _OUTSIDE]
        if loops or later:
            copy_of[state] = first_copy + len(copy_of)
            forward.append((state, copy_of[state], visits))
        work += len(later) * len(row)
        if work > MAX_CYCLE_WORK:
            raise ModelError(f"the cycles of silent states take more than the limit of {MAX_CYCLE_WORK:,} steps to sum")
        for source in later:
            bypass = successors[source]
            through = bypass.pop(state) + visits
            backward.append((source, state, through))
            for target, weight in row.items():
                bypass[target] = combine(bypass.get(target, -math.inf), through + weight)
                predecessors[target].add(source)
    edges = forward + [(copy_of.get(source, source), copy_of[target], weight) for source, target, weight in backward]
    return _Unrolled([*order, *reversed(copy_of.values())], copy_of, edges)


def _silent_successors(edges: Edges, is_silent: np.ndarray) -> Successors:
    successors: Successors = {state: {} for state in np.flatnonzero(is_silent).tolist()}
    leaving = edges.where(is_silent[edges.sources])
    for source, target, weight in zip(*(column.tolist() for column in leaving), strict=True):
        lumped = target if target in successors else _OUTSIDE
        successors[source][lumped] = _log_add(successors[source].get(lumped, -math.inf), weight)
    return successors


@dataclass(frozen=True)
class Graph:
    """A model's transitions without silent cycles.

    Nodes are the emitting states, then silent nodes, each after all that feed it, then end and begin.
    Weights are logarithms. Without an end state, every emitting state and begin lead to end with probability 1.
    """

    edges: Edges
    emitting: int
    end: int
    node_of_state: np.ndarray  # the node that holds each state's f_k
    entry_of_state: np.ndarray  # the node that holds its b_k; they differ only within silent cycles
    best_path: bool

    @property
    def begin(self) -> int:
        """The last node."""
        return self.end + 1

    @classmethod
    def of(cls, edges: Edges, states: int, emitting: np.ndarray, has_end: bool, best_path: bool = False) -> "Graph":
        """Arrange edges with log weights. With `best_path`, silent paths are maximised over and not summed."""
        end = states
        begin = states + 1
        nodes = states + 2
        if not has_end:
            last = np.append(emitting, begin)
            edges = Edges.joined([edges, Edges(last, np.full(len(last), end), np.zeros(len(last)))])
        is_silent = np.arange(nodes) < states
        is_silent[emitting] = False
        silent = _unroll(_silent_successors(edges, is_silent), nodes, best_path)

        holder = np.arange(nodes)  # of each state's full value, from where its edges to emitting states leave
        holder[list(silent.copy_of)] = list(silent.copy_of.values())
        edges = edges.where(~(is_silent[edges.sources] & is_silent[edges.targets]))
        edges = edges._replace(sources=holder[edges.sources])
        if silent.edges:
            edges = Edges.joined([edges, Edges(*map(np.array, zip(*silent.edges, strict=True)))])
        node = np.argsort([*emitting, *silent.order, end, begin])
        return cls(
            edges=Edges(node[edges.sources], node[edges.targets], edges.weights),
            emitting=len(emitting),
            end=int(node[end]),
            node_of_state=node[holder[:states]],
            entry_of_state=node[:states],
            best_path=best_path,
        )

    def reversed(self) -> "Graph":
        """Make the graph that gives every reversed sequence the same probability."""
        silent = range(self.end - 1, self.emitting - 1, -1)
        node = np.array([*range(self.emitting), *silent, self.begin, self.end])
        edges = Edges(node[self.edges.targets], node[self.edges.sources], self.edges.weights)
        return replace(
            self, edges=edges, node_of_state=node[self.entry_of_state], entry_of_state=node[self.node_of_state]
        )

    def flow(self, starts: Sequence[int] | np.ndarray) -> np.ndarray:
        """Give at [i, j] ln P of going from starts[i], emitting or begin, to node j by silent paths only."""
        column = np.full(self.begin + 1, -1)
        column[starts] = np.arange(len(starts))
        flow = np.full((self.end + 1, len(starts)), -np.inf)
        direct = self.edges.where(column[self.edges.sources] >= 0)
        flow[direct.targets, column[direct.sources]] = direct.weights
        if self.end > self.emitting:
            edges, bounds = self.edges.by_source(self.end)
            combine = np.maximum if self.best_path else np.logaddexp
            for node in range(self.emitting, self.end):
                leaving = slice(bounds[node], bounds[node + 1])
                targets = edges.targets[leaving]
                flow[targets] = combine(flow[targets], flow[node] + edges.weights[leaving, None])
        return flow.T

    def without_silent_states(self) -> np.ndarray:
        """Give ln a_kl among the N emitting states as (N + 1, N + 1): the last row is begin, the last column end."""
        emitting = np.arange(self.emitting)
        return self.flow(np.append(emitting, self.begin))[:, np.append(emitting, self.end)]
