"""A model's transitions, arranged so that Forward can sum every silent path in one sweep."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from seqhmm.errors import ModelError

MAX_CYCLE_WORK = 5_000_000  # additions spent on unrolling silent cycles; a clique of 240 silent states fits


class Edges(NamedTuple):
    sources: np.ndarray
    targets: np.ndarray
    weights: np.ndarray

    @classmethod
    def joined(cls, parts: Iterable["Edges"]) -> "Edges":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def where(self, selection: np.ndarray) -> "Edges":
        return Edges(*(column[selection] for column in self))

    def by_source(self, nodes: int) -> tuple["Edges", np.ndarray]:
        """The edges sorted by source, and where each node's run starts."""
        edges = self.where(np.argsort(self.sources, kind="stable"))
        return edges, np.searchsorted(edges.sources, np.arange(nodes + 1))

    def flipped(self) -> "Edges":
        return Edges(self.targets, self.sources, self.weights)


def can_reach(edges: Edges, goal: Sequence[int] | np.ndarray, nodes: int) -> np.ndarray:
    """Which nodes have a path, perhaps empty, to a node of `goal`."""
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


def _sweep_order(successors: dict[int, dict[int, float]]) -> list[int]:
    """Reverse postorder: only edges that close a cycle point backwards."""
    finished: list[int] = []
    seen: set[int] = set()
    stack = [(-1, iter(successors))]
    while stack:
        following = next((node for node in stack[-1][1] if node in successors and node not in seen), None)
        if following is None:
            finished.append(stack.pop()[0])
        else:
            seen.add(following)
            stack.append((following, iter(successors[following])))
    return finished[-2::-1]


def _log_add(a: float, b: float) -> float:
    return max(a, b) + math.log1p(math.exp(-abs(a - b)))


def _unroll(
    successors: dict[int, dict[int, float]], copies: int, best_path: bool
) -> tuple[list[int], dict[int, int], list[tuple]]:
    """Solve x_j = inflow_j + sum_i x_i a_ij over the silent states by Gaussian elimination, as a graph without cycles.

    Forward substitution runs through the states themselves. A state that a cycle comes back to gets a copy, numbered
    from `copies`, which holds its full value after back substitution. Weights are logarithms, and `successors` lumps
    all ways out of the silent states under -1. Return the order of nodes, the copies, and the edges among them all.
    """
    order = _sweep_order(successors)
    predecessors: dict[int, set[int]] = {state: set() for state in [*order, -1]}
    for source, row in successors.items():
        for target in row:
            predecessors[target].add(source)
    copy_of: dict[int, int] = {}
    forward, backward, work = [], [], 0
    for state in order:
        row = successors.pop(state)
        # 1 / (1 - a_ss), without the subtraction.
        visits = -float(np.logaddexp.reduce([w for target, w in row.items() if target != state])) if state in row else 0
        visits *= not best_path  # the best path never goes round
        loops = row.pop(state, None) is not None
        later = sorted(source for source in predecessors[state] if source in successors)
        forward += [(state, target, visits + weight) for target, weight in row.items() if target != -1]
        if loops or later:
            copy_of[state] = copies + len(copy_of)
            forward.append((state, copy_of[state], visits))
        if (work := work + len(later) * len(row)) > MAX_CYCLE_WORK:
            raise ModelError(f"the cycles of silent states take more than the limit of {MAX_CYCLE_WORK:,} steps to sum")
        for source in later:
            bypass = successors[source]
            through = bypass.pop(state) + visits
            backward.append((source, state, through))
            for target, weight in row.items():
                bypass[target] = (max if best_path else _log_add)(bypass.get(target, -math.inf), through + weight)
                predecessors[target].add(source)
    edges = forward + [(copy_of.get(source, source), copy_of[target], weight) for source, target, weight in backward]
    return [*order, *reversed(copy_of.values())], copy_of, edges


@dataclass(frozen=True)
class Graph:
    """Nodes are the emitting states, then silent nodes, each after all that feed it, then end and begin.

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
        return self.end + 1

    @classmethod
    def of(cls, edges: Edges, states: int, emitting: np.ndarray, has_end: bool, best_path: bool = False) -> "Graph":
        """Arrange edges with log weights. With `best_path`, silent paths are maximised over and not summed."""
        if not has_end:
            last = np.append(emitting, states + 1)
            edges = Edges.joined([edges, Edges(last, np.full(len(last), states), np.zeros(len(last)))])
        silent = np.arange(states + 2) < states
        silent[emitting] = False
        successors: dict[int, dict[int, float]] = {state: {} for state in np.flatnonzero(silent).tolist()}
        for source, target, weight in zip(*(c.tolist() for c in edges.where(silent[edges.sources])), strict=True):
            target = target if target in successors else -1
            successors[source][target] = _log_add(successors[source].get(target, -math.inf), weight)
        order, copy_of, inner = _unroll(successors, states + 2, best_path)

        holder = np.arange(states + 2)
        holder[list(copy_of)] = list(copy_of.values())
        edges = edges.where(~(silent[edges.sources] & silent[edges.targets]))
        edges = edges._replace(sources=holder[edges.sources])
        if inner:
            edges = Edges.joined([edges, Edges(*map(np.array, zip(*inner, strict=True)))])
        node = np.argsort([*emitting, *order, states, states + 1])
        edges = Edges(node[edges.sources], node[edges.targets], edges.weights)
        return cls(edges, len(emitting), len(node) - 2, node[holder[:states]], node[:states], best_path)

    def reversed(self) -> "Graph":
        """The graph that gives every reversed sequence the same probability."""
        silent = range(self.end - 1, self.emitting - 1, -1)
        node = np.array([*range(self.emitting), *silent, self.begin, self.end])
        edges = Edges(node[self.edges.targets], node[self.edges.sources], self.edges.weights)
        return Graph(
            edges, self.emitting, self.end, node[self.entry_of_state], node[self.node_of_state], self.best_path
        )

    def flow(self, starts: Sequence[int] | np.ndarray) -> np.ndarray:
        """[i, j]: the log-probability of going from starts[i], emitting or begin, to node j by silent paths only."""
        column = np.full(self.begin + 1, -1)
        column[starts] = np.arange(len(starts))
        flow = np.full((self.end + 1, len(starts)), -np.inf)
        direct = self.edges.where(column[self.edges.sources] >= 0)
        flow[direct.targets, column[direct.sources]] = direct.weights
        if self.end > self.emitting:
            edges, bounds = self.edges.by_source(self.end)
            for node in range(self.emitting, self.end):
                targets, weights = (column[bounds[node] : bounds[node + 1]] for column in edges[1:])
                flow[targets] = (np.maximum if self.best_path else np.logaddexp)(
                    flow[targets], flow[node] + weights[:, None]
                )
        return flow.T

    def without_silent_states(self) -> np.ndarray:
        """ln a_kl among the N emitting states as (N + 1, N + 1): the last row is begin, the last column end."""
        emitting = np.arange(self.emitting)
        return self.flow(np.append(emitting, self.begin))[:, np.append(emitting, self.end)]
