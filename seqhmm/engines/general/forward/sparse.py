"""The engine that takes any model, at the cost of its non-zero transitions.

It suits sparse models, long runs of silent states and tiny probabilities, and it gives the whole Forward and Backward
matrices.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np

from seqhmm.engines.general.emissions import Lookup, Supervision
from seqhmm.engines.general.forward.extended import ExtendedForward, blocks, logs
from seqhmm.kernels.constants import START, STOP
from seqhmm.kernels.general.coarse_float import LANES, LOG_UNIT, Column
from seqhmm.kernels.general.forward_sparse import BLOCK, SLOTS, Scratch, SparseTransitions, forward
from seqhmm.models.general import GeneralModel, graph_of
from seqhmm.models.graph import Edges, Graph
from seqhmm.support.parallel import SERIAL, ScratchPool, Workers

_NANOSECONDS_PER_TRANSITION = 0.7
_NANOSECONDS_PER_NODE = 1.5
_FEWEST_IN_VECTORS = 2 * LANES  # transitions; fewer are as fast one by one
_TRACES_PER_BLOCK = 16  # a trace keeps every column, so it takes fewer residues at once


def sparse_cost(graph: Graph) -> float:
    """Rough nanoseconds per residue of a pass along a graph's transitions."""
    return _NANOSECONDS_PER_TRANSITION * len(graph.edges.sources) + _NANOSECONDS_PER_NODE * graph.end


def to_coarse(log_values: np.ndarray) -> Column:
    """Turn logarithms into coarse floats."""
    finite = np.where(log_values > -np.inf, log_values, 0)
    exponents = np.floor(-finite / LOG_UNIT)
    return Column(np.exp(log_values + exponents * LOG_UNIT), exponents.astype(np.int64))


def _to_logs(column: Column) -> np.ndarray:
    return logs(column.mantissas, column.exponents * -LOG_UNIT)


def in_vectors(bounds: np.ndarray, nodes: np.ndarray, exponents: np.ndarray) -> np.ndarray:
    """Count the transitions at the start of each run that can go in whole vectors: adjacent nodes, and exponent 0."""
    follows_on = (np.diff(nodes, prepend=-2) == 1) & (exponents == 0)
    breaks = np.append(np.flatnonzero(~follows_on), len(nodes))
    firsts = np.minimum(bounds[:-1], len(nodes) - 1)
    next_breaks = breaks[np.searchsorted(breaks, firsts, "right")]
    counts = np.minimum(next_breaks, bounds[1:]) - bounds[:-1]
    worthwhile = (counts >= _FEWEST_IN_VECTORS) & (exponents[firsts] == 0)
    return np.where(worthwhile, counts // LANES * LANES, 0).astype(np.int32)


class Layout:
    """A graph's nodes and transitions in the order of `SparseTransitions`.

    Attributes:
        transitions: What the kernels take.
        log_weights: The logarithm of each transition's probability, in the same order.
        first: The column before the first residue.
        first_logs: Its logarithms.
        inflow: Where a column holds the inflow of the emitting states.
        node_of_state: Where it holds each state of the model.
    """

    def __init__(self, graph: Graph) -> None:
        end = graph.end + graph.emitting
        nodes = end + 1
        self.inflow = slice(graph.end, end)
        self.node_of_state = graph.node_of_state
        # Where a column sums the transitions into each node of the graph: emitting, silent, end.
        summed_at = np.array([*range(graph.end, end), *range(graph.emitting, graph.end), end])
        self.first_logs = np.full(nodes, -np.inf)
        self.first_logs[summed_at] = graph.flow([graph.begin])[0]
        self.first = to_coarse(self.first_logs)

        edges = graph.edges.where(graph.edges.sources != graph.begin)
        edges = edges._replace(targets=summed_at[edges.targets])
        unfed = np.setdiff1d(summed_at, edges.targets)  # the kernel wants a transition into every node
        impossible = Edges(sources=np.zeros_like(unfed), targets=unfed, weights=np.full(len(unfed), -np.inf))
        incoming, bounds = Edges.joined([edges, impossible]).flipped().by_source(nodes)
        sources = incoming.targets
        self.log_weights = incoming.weights
        mantissas, exponents = to_coarse(self.log_weights)
        runs = in_vectors(bounds, sources, exponents)
        self.transitions = SparseTransitions(
            emitting=graph.emitting,
            bounds=bounds,
            sources=sources.astype(np.int32),
            mantissas=mantissas,
            exponents=exponents,
            in_vectors=runs if runs[:end].any() else None,  # end is summed only once, so it does not count
        )


class SparseForward(ExtendedForward):
    """Forward and Backward along the non-zero transitions, in coarse floats."""

    def __init__(self, model: GeneralModel, supervision: Supervision | None = None) -> None:
        super().__init__(sparse_cost(graph_of(model)))
        self._graph = graph_of(model)
        self._forward = Layout(graph_of(model))
        self.lookup = Lookup(model, len(model.emitting_states), supervision)
        self.scratch = ScratchPool(self._new_scratch)

    @cached_property
    def _backward(self) -> Layout:
        return Layout(self._graph.reversed())

    def layout(self, backwards: bool) -> Layout:
        """The layout of the model, or for a backward pass of the reversed model."""
        return self._backward if backwards else self._forward

    def _new_scratch(self) -> Scratch:
        return Scratch(
            rows=self.lookup.new_rows(BLOCK),
            steps=np.empty(SLOTS, np.int32),
            mantissas=self._forward.first.mantissas.copy(),
            exponents=self._forward.first.exponents.copy(),
        )

    def _uncut(self, codes: np.ndarray, spans: np.ndarray) -> np.ndarray:
        layout = self._forward
        log_p = np.empty(len(spans))
        scratch = self.scratch.acquire()
        backwards = False
        trace = None
        forward(layout.transitions, self.lookup.tables, scratch, codes, spans, backwards, layout.first, trace, log_p)
        self.scratch.release(scratch)
        return log_p

    def _go_on(
        self,
        backwards: bool,
        column: Column | None,
        codes: np.ndarray,
        span: Sequence[int],
        trace: Column | None = None,
    ) -> Column:
        layout = self.layout(backwards)
        before = column or layout.first
        spans = np.array([span])
        log_p = np.empty(1)
        scratch = self.scratch.acquire()
        forward(layout.transitions, self.lookup.tables, scratch, codes, spans, backwards, before, trace, log_p)
        after = Column(scratch.mantissas.copy(), scratch.exponents.copy())
        self.scratch.release(scratch)
        return after

    def _join(self, forward: Column, backward: Column) -> float:
        inflow = _to_logs(forward)[self._forward.inflow]
        ahead = _to_logs(backward)[: self._graph.emitting]
        return np.logaddexp.reduce(inflow + ahead)

    def checkpoints(
        self, backwards: bool, codes: np.ndarray, bounds: Sequence[int], workers: Workers = SERIAL
    ) -> list[Column]:
        """Give, for each block of a sequence, the column with which a pass in that direction comes to it."""
        spans = [(bounds[0], start, stop) for start, stop in pairwise(bounds)]
        if backwards:
            spans.reverse()
        columns = [self.layout(backwards).first]
        for span in spans[:-1]:
            workers.raise_if_cancelled()
            columns.append(self._go_on(backwards, columns[-1], codes, span))
        return columns[::-1] if backwards else columns

    def _trace(
        self, backwards: bool, column: Column | None, codes: np.ndarray, span: Sequence[int]
    ) -> tuple[np.ndarray, Column]:
        """The logarithms of the column after each residue, as the pass meets them, and the last column."""
        shape = span[STOP] - span[START] + 1, len(self._forward.first_logs)
        trace = Column(np.empty(shape), np.empty(shape, np.int64))
        last = self._go_on(backwards, column, codes, span, trace)
        return _to_logs(trace)[1:], last

    @cached_property
    def node_ahead(self) -> np.ndarray:
        """Find, for each node before end, where a backward column holds all that follows from entering it."""
        emitting = np.arange(self._graph.emitting)
        silent = np.arange(self._graph.emitting, self._graph.end)
        return np.concatenate([emitting, silent[::-1]])

    def log_ahead(self, column: Column, codes: np.ndarray, span: Sequence[int]) -> np.ndarray:
        """ln P of all from a residue on, from entering a node before it: (residues, nodes). `column` goes backwards."""
        trace, _ = self._trace(backwards=True, column=column, codes=codes, span=span)
        log_ahead = np.full((len(trace), self._graph.begin + 1), -np.inf)
        log_ahead[:, : self._graph.end] = trace[::-1, self.node_ahead]
        return log_ahead

    @cached_property
    def _forward_nodes(self) -> np.ndarray:
        """Where a column holds f_k of each state, and then of end."""
        return np.append(self._forward.node_of_state, -1)

    @cached_property
    def _backward_nodes(self) -> np.ndarray:
        """The same for b_k and begin. It leaves out the state's own emission, so it is the inflow."""
        nodes = np.append(self._backward.node_of_state, -1)
        is_emitting = (nodes >= 0) & (nodes < self._graph.emitting)
        nodes[is_emitting] += self._backward.inflow.start
        return nodes

    def columns(self, codes: np.ndarray, backwards: bool = False) -> Iterator[np.ndarray]:
        """Yield ln f_k(i) for i = 0 to L, or ln b_k(i) for i = L to 0, in blocks of rows.

        Each state of the model has a column; the last is for end, or going backwards for begin.
        """
        layout = self.layout(backwards)
        nodes = self._backward_nodes if backwards else self._forward_nodes
        yield layout.first_logs[None, nodes]
        column = None
        for start, stop in blocks(0, len(codes), self._at_once // _TRACES_PER_BLOCK + 1, backwards):
            trace, column = self._trace(backwards, column, codes, (0, start, stop))
            yield trace[:, nodes]
