"""The engine that takes any model, at the cost of its edges: sparse ones, long silent chains, tiny probabilities."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np

from seqhmm.engines.general.emissions import Lookup, Supervision
from seqhmm.engines.general.forward.extended import ExtendedForward, logs
from seqhmm.kernels.general import forward_sparse
from seqhmm.kernels.general.coarse_float import LOG_UNIT, Column
from seqhmm.models.general import GeneralModel, graph_of
from seqhmm.models.graph import Edges, Graph
from seqhmm.support.parallel import SERIAL, ScratchPool, Workers


def to_coarse(values: np.ndarray) -> Column:
    """Logarithms as wide numbers."""
    depths = np.floor(-np.where(values > -np.inf, values, 0) / LOG_UNIT)
    return Column(np.exp(values + depths * LOG_UNIT), depths.astype(np.int64))


def _logs(column: Column) -> np.ndarray:
    return logs(column[0], column[1] * -LOG_UNIT)


def in_vectors(bounds: np.ndarray, nodes: np.ndarray, depths: np.ndarray) -> np.ndarray:
    """For each run of edges, how many at its start can go in vectors of eight: nodes that count up, and depth 0."""
    breaks = np.append(np.flatnonzero((np.diff(nodes, prepend=-2) != 1) | (depths != 0)), len(nodes))
    firsts = np.minimum(bounds[:-1], len(nodes) - 1)
    counts = np.minimum(breaks[np.searchsorted(breaks, firsts, "right")], bounds[1:]) - bounds[:-1]
    return np.where((counts >= 16) & (depths[firsts] == 0), counts // 8 * 8, 0).astype(np.int32)


def sparse_cost(graph: Graph) -> float:
    return 0.7 * len(graph.edges.sources) + 1.5 * graph.end


class Layout:
    """A graph's nodes and edges in the order of `SparseTransitions`, and the column before the first residue."""

    def __init__(self, graph: Graph) -> None:
        silent_stop, nodes = graph.end, graph.end + graph.emitting + 1
        self.inflow, self.node_of_state = slice(silent_stop, nodes - 1), graph.node_of_state
        summed_at = np.array([*range(silent_stop, nodes - 1), *range(graph.emitting, silent_stop), nodes - 1])
        self.first_logs = np.full(nodes, -np.inf)
        self.first_logs[summed_at] = graph.flow([graph.begin])[0]
        self.first = to_coarse(self.first_logs)

        edges = graph.edges.where(graph.edges.sources != graph.begin)
        edges = edges._replace(targets=summed_at[edges.targets])
        unfed = np.setdiff1d(summed_at, edges.targets)
        edges = Edges.joined([edges, Edges(np.zeros_like(unfed), unfed, np.full(len(unfed), -np.inf))])
        (_, sources, self.log_weights), bounds = edges.flipped().by_source(nodes)
        mantissas, depths = to_coarse(self.log_weights)
        runs = in_vectors(bounds, sources, depths)
        wanted = runs if runs[:-1].any() else None  # end is summed only once
        self.transitions = forward_sparse.SparseTransitions(
            graph.emitting, bounds, sources.astype(np.int32), mantissas, depths, wanted
        )


class SparseForward(ExtendedForward):
    def __init__(self, model: GeneralModel, supervision: Supervision | None = None) -> None:
        super().__init__(sparse_cost(graph_of(model)))
        self._graph, self._forward = graph_of(model), Layout(graph_of(model))
        self.lookup, self.scratch = Lookup(model, len(model.emitting), supervision), ScratchPool(self._new_scratch)

    @cached_property
    def _backward(self) -> Layout:
        return Layout(self._graph.reversed())

    def layout(self, backwards: bool) -> Layout:
        return self._backward if backwards else self._forward

    def _new_scratch(self) -> forward_sparse.Scratch:
        return forward_sparse.Scratch(
            self.lookup.new_rows(forward_sparse.BLOCK),
            np.empty(forward_sparse.SLOTS, np.int32),
            *map(np.copy, self._forward.first),
        )

    def _uncut(self, codes: np.ndarray, spans: np.ndarray) -> np.ndarray:
        layout, scratch, log_p = self._forward, self.scratch.acquire(), np.empty(len(spans))
        forward_sparse.forward(
            layout.transitions, self.lookup.tables, scratch, codes, spans, False, layout.first, None, log_p
        )
        self.scratch.release(scratch)
        return log_p

    def _go_on(
        self, backwards: bool, column: Column | None, codes: np.ndarray, span: list[int], trace: Column | None = None
    ) -> Column:
        layout, scratch = self.layout(backwards), self.scratch.acquire()
        model, before = (layout.transitions, self.lookup.tables, scratch), column or layout.first
        forward_sparse.forward(*model, codes, np.array([span]), backwards, before, trace, np.empty(1))
        *_, mantissas, depths = scratch
        after = Column(mantissas.copy(), depths.copy())
        self.scratch.release(scratch)
        return after

    def _join(self, forward: Column, backward: Column) -> float:
        return np.logaddexp.reduce(_logs(forward)[self._forward.inflow] + _logs(backward)[: self._graph.emitting])

    def checkpoints(
        self, backwards: bool, codes: np.ndarray, bounds: Sequence[int], workers: Workers = SERIAL
    ) -> list[Column]:
        """For each block of a sequence, the column with which a pass in that direction comes to it."""
        columns, blocks = [self.layout(backwards).first], list(pairwise(bounds))
        for start, stop in blocks[:0:-1] if backwards else blocks[:-1]:
            workers.raise_if_cancelled()
            columns.append(self._go_on(backwards, columns[-1], codes, [bounds[0], start, stop]))
        return columns[::-1] if backwards else columns

    def _trace(self, backwards: bool, column: Column | None, codes: np.ndarray, span: list[int]) -> tuple:
        """The logarithms of the columns as the pass meets them, `column` included, and the last column."""
        shape = span[2] - span[1] + 1, len(self._forward.first_logs)
        trace = Column(np.empty(shape), np.empty(shape, np.int64))
        column = self._go_on(backwards, column, codes, span, trace)
        return _logs(trace), column

    @cached_property
    def node_ahead(self) -> np.ndarray:
        """For each node of the graph before end, where a backward column holds all that follows from entering it."""
        graph = self._graph
        return np.r_[: graph.emitting, graph.end - 1 : graph.emitting - 1 : -1]

    def log_ahead(self, column: Column, codes: np.ndarray, span: list[int]) -> np.ndarray:
        """(residues, nodes): ln P of all from a residue on, from entering a node before it. `column` goes backwards."""
        log_ahead = np.full((span[2] - span[1], self._graph.begin + 1), -np.inf)
        log_ahead[:, : self._graph.end] = self._trace(True, column, codes, span)[0][:0:-1, self.node_ahead]
        return log_ahead

    def columns(self, codes: np.ndarray, backwards: bool = False) -> Iterator[np.ndarray]:
        """ln f_k(i) for i = 0 to L, or ln b_k(i) for i = L to 0, in blocks of rows.

        Each state of the model has a column; the last is for end, or going backwards for begin.
        """
        layout = self.layout(backwards)
        nodes = np.append(layout.node_of_state, -1)
        if backwards:  # b_k(i) leaves out the state's own emission
            nodes[(nodes >= 0) & (nodes < self._graph.emitting)] += self._graph.end
        yield layout.first_logs[None, nodes]
        column, block = None, self._slice // 16 + 1
        for start in range(0, len(codes), block)[:: -1 if backwards else 1]:
            trace, column = self._trace(backwards, column, codes, [0, start, min(start + block, len(codes))])
            yield trace[1:, nodes]
