"""The engine that takes any model, at the cost of its edges: sparse ones, long silent chains, tiny probabilities."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np

from seqhmm.engines.emissions import Lookup, Supervision
from seqhmm.engines.wide import Column, Wide, logs
from seqhmm.kernels import wide
from seqhmm.models.definition import Definition
from seqhmm.models.graph import Edges, Graph
from seqhmm.parallel import ALONE, Workers


def _split(values: np.ndarray) -> Column:
    depths = np.floor(-np.where(values > -np.inf, values, 0) / wide.LOG_UNIT)
    return np.exp(values + depths * wide.LOG_UNIT), depths.astype(np.int64)


def _logs(column: Column) -> np.ndarray:
    return logs(column[0], column[1] * -wide.LOG_UNIT)


def edge_cost(graph: Graph) -> float:
    return 0.7 * len(graph.edges.sources) + 1.5 * graph.end


class Layout:
    """A graph's nodes and edges in the order of `kernels.wide.Circuit`, and the column before the first residue."""

    def __init__(self, graph: Graph) -> None:
        silent_stop, nodes = graph.end, graph.end + graph.emitting + 1
        self.inflow = slice(silent_stop, nodes - 1)
        summed_at = np.array([*range(silent_stop, nodes - 1), *range(graph.emitting, silent_stop), nodes - 1])
        self.first_logs = np.full(nodes, -np.inf)
        self.first_logs[summed_at] = graph.flow([graph.begin])[0]
        self.first = _split(self.first_logs)

        edges = graph.edges.where(graph.edges.sources != graph.begin)
        edges = edges._replace(targets=summed_at[edges.targets])
        unfed = np.setdiff1d(summed_at, edges.targets)
        edges = Edges.joined([edges, Edges(np.zeros_like(unfed), unfed, np.full(len(unfed), -np.inf))])
        (_, sources, self.log_weights), bounds = edges.flipped().by_source(nodes)
        self.circuit = wide.Circuit(graph.emitting, bounds, sources.astype(np.int32), *_split(self.log_weights))


class WideEdges(Wide):
    def __init__(self, model: Definition, supervision: Supervision | None = None) -> None:
        super().__init__(edge_cost(model.graph))
        self._graph, self._forward = model.graph, Layout(model.graph)
        self._lookup = Lookup(model, len(model.emitting), supervision)

    @cached_property
    def _backward(self) -> Layout:
        return Layout(self._graph.reversed())

    def _layout(self, backwards: bool) -> Layout:
        return self._backward if backwards else self._forward

    def _advance(
        self, backwards: bool, column: Column | None, codes: np.ndarray, stretches: np.ndarray, trace: np.ndarray
    ) -> tuple[np.ndarray, Column]:
        before = column or self._layout(backwards).first
        after = np.empty_like(before[0]), np.empty_like(before[1])
        log_p, steps = np.empty(len(stretches)), np.empty(wide.SLOTS, np.int32)
        model = self._layout(backwards).circuit, self._lookup.tables, self._lookup.rows(wide.BLOCK)
        wide.advance(*model, codes, stretches, backwards, before, after, log_p, trace, steps)
        return log_p, after

    def _whole(self, codes: np.ndarray, stretches: np.ndarray) -> np.ndarray:
        return self._advance(False, None, codes, stretches, np.empty((0, 0)))[0]

    def _go_on(self, backwards: bool, column: Column | None, codes: np.ndarray, stretch: list[int]) -> Column:
        return self._advance(backwards, column, codes, np.array([stretch]), np.empty((0, 0)))[1]

    def _join(self, forward: Column, backward: Column) -> float:
        return np.logaddexp.reduce(_logs(forward)[self._forward.inflow] + _logs(backward)[: self._graph.emitting])

    def checkpoints(
        self, backwards: bool, codes: np.ndarray, bounds: Sequence[int], workers: Workers = ALONE
    ) -> list[Column | None]:
        """For each block of a sequence, the column with which a pass in that direction comes to it."""
        columns: list[Column | None] = [None]
        blocks = list(pairwise(bounds))
        for start, stop in blocks[:0:-1] if backwards else blocks[:-1]:
            workers.checkpoint()
            columns.append(self._go_on(backwards, columns[-1], codes, [bounds[0], start, stop]))
        return columns[::-1] if backwards else columns

    def _trace(self, backwards: bool, column: Column | None, codes: np.ndarray, stretch: list[int]) -> tuple:
        first = _logs(column) if column else self._layout(backwards).first_logs
        trace = np.empty((stretch[2] - stretch[1] + 1, len(first)))
        trace[0] = first
        column = self._advance(backwards, column, codes, np.array([stretch]), trace[1:])[1]
        return trace[::-1] if backwards else trace, column

    def trace(self, backwards: bool, column: Column | None, codes: np.ndarray, stretch: list[int]) -> np.ndarray:
        """The logarithms of the columns at each position from a stretch's start to its stop, both included."""
        return self._trace(backwards, column, codes, stretch)[0]

    def entering(self, backward_trace: np.ndarray) -> np.ndarray:
        """By node of the graph, begin included: ln P of all that follows a position, from entering the node there."""
        graph = self._graph
        log_ahead = np.full((len(backward_trace), graph.begin + 1), -np.inf)
        log_ahead[:, : graph.end] = backward_trace[:, np.r_[: graph.emitting, graph.end - 1 : graph.emitting - 1 : -1]]
        return log_ahead

    def columns(self, codes: np.ndarray, backwards: bool = False) -> Iterator[np.ndarray]:
        """ln f_k(i) for i = 0 to L, or ln b_k(i) for i = L to 0, in blocks of rows.

        Each state of the model has a column; the last is for end, or going backwards for begin.
        """
        graph = self._graph.reversed() if backwards else self._graph
        nodes = np.append(graph.node_of_state, -1)
        if backwards:  # b_k(i) leaves out the state's own emission
            nodes[(nodes >= 0) & (nodes < graph.emitting)] += graph.end
        yield self._layout(backwards).first_logs[None, nodes]
        column, block = None, self._slice // 16 + 1
        for start in range(0, len(codes), block)[:: -1 if backwards else 1]:
            trace, column = self._trace(backwards, column, codes, [0, start, min(start + block, len(codes))])
            yield (trace[-2::-1] if backwards else trace[1:])[:, nodes]
