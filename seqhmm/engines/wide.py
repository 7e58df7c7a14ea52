"""The engine that takes any model: sparse ones, long silent chains, and sequences that trip the underflow guard."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from seqhmm.engines.emissions import emission_rows, with_context
from seqhmm.engines.stretches import TASK_NANOSECONDS, lengths, tasks
from seqhmm.kernels import wide
from seqhmm.models.definition import Definition
from seqhmm.models.graph import Edges, Graph
from seqhmm.parallel import Workers

Column = tuple[np.ndarray, np.ndarray]  # mantissas and depths


def _split(logs: np.ndarray) -> Column:
    depths = np.floor(-np.where(logs > -np.inf, logs, 0) / wide.LOG_UNIT)
    return np.exp(logs + depths * wide.LOG_UNIT), depths.astype(np.int64)


def _logs(column: Column) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return np.log(column[0]) - column[1] * wide.LOG_UNIT


def wide_cost(graph: Graph) -> float:
    return 0.7 * len(graph.edges.sources) + 1.5 * graph.end


class _Direction:
    """A graph laid out for the kernel, to be run over sequences from one end."""

    def __init__(self, graph: Graph, backwards: bool) -> None:
        self.backwards = backwards
        silent_stop, nodes = graph.end, graph.end + graph.emitting + 1
        self.inflow = slice(silent_stop, nodes - 1)
        summed_at = np.array([*range(silent_stop, nodes - 1), *range(graph.emitting, silent_stop), nodes - 1])

        self.first_logs = np.full(nodes, -np.inf)
        self.first_logs[summed_at] = graph.flow([graph.begin])[0]
        self.first = _split(self.first_logs)

        edges = graph.edges.where(graph.edges.sources != graph.begin)
        edges = Edges(summed_at[edges.targets], edges.sources, edges.weights)
        unfed = np.setdiff1d(summed_at, edges.sources)
        edges = Edges.joined([edges, Edges(unfed, np.zeros_like(unfed), np.full(len(unfed), -np.inf))])
        edges, bounds = edges.by_source(nodes)
        self.circuit = wide.Circuit(graph.emitting, bounds, edges.targets.astype(np.int32), *_split(edges.weights))


class WideRange:
    def __init__(self, model: Definition) -> None:
        self._model = model
        self.cost = wide_cost(model.graph)
        self._forward = _Direction(model.graph, backwards=False)
        self._emissions = with_context(model)
        self._shared_rows = None if model.order else self._new_rows()
        self._slice = int(4 * TASK_NANOSECONDS / self.cost) + 1  # residues in one kernel call

    @cached_property
    def _backward(self) -> _Direction:
        return _Direction(self._model.graph.reversed(), backwards=True)

    def _new_rows(self) -> np.ndarray:
        return emission_rows(self._model, len(self._model.emitting), wide.BLOCK)

    def _advance(
        self, direction: _Direction, before: Column, codes: np.ndarray, stretches: np.ndarray, traced: int = 0
    ) -> tuple[np.ndarray, Column, np.ndarray]:
        """ln P of each stretch, the last column, and the logarithms of the first `traced` columns."""
        rows = self._new_rows() if self._shared_rows is None else self._shared_rows
        log_p, trace = np.empty(len(stretches)), np.empty((traced, len(before[0])))
        after = np.empty_like(before[0]), np.empty_like(before[1])
        steps = np.empty(wide.BLOCK, np.int32)
        wide.advance(
            direction.circuit,
            self._emissions,
            rows,
            codes,
            stretches,
            direction.backwards,
            before,
            after,
            log_p,
            trace,
            steps,
        )
        return log_p, after, trace

    def log_probs(self, codes: np.ndarray, stretches: np.ndarray, workers: Workers) -> np.ndarray:
        log_p = np.empty(len(stretches))
        is_long = lengths(stretches) > 2 * self._slice
        short, long = np.flatnonzero(~is_long), np.flatnonzero(is_long)

        def run_short(task: slice) -> None:
            log_p[short[task]] = self._advance(self._forward, self._forward.first, codes, stretches[short[task]])[0]

        def run_long(i: int) -> None:
            log_p[i] = self._from_both_ends(codes, stretches[i, 1], stretches[i, 2], workers)

        workers.each(run_short, tasks(stretches[short], self.cost))
        workers.each(run_long, long.tolist())
        return log_p

    def _from_both_ends(self, codes: np.ndarray, start: int, stop: int, workers: Workers) -> float:
        """Forward up to the middle and Backward down to it: two threads' work, for a model that never forgets."""
        middle = (start + stop) // 2
        columns = {}

        def run(direction: _Direction) -> None:
            low, high = (middle, stop) if direction.backwards else (start, middle)
            column = direction.first
            for position in range(low, high, self._slice)[:: -1 if direction.backwards else 1]:
                workers.checkpoint()
                stretch = np.array([[start, position, min(position + self._slice, high)]])
                column = self._advance(direction, column, codes, stretch)[1]
            columns[direction.backwards] = _logs(column)

        workers.each(run, [self._forward, self._backward])
        inflow = columns[False][self._forward.inflow]
        return np.logaddexp.reduce(inflow + columns[True][: len(inflow)])

    def columns(self, codes: np.ndarray) -> Iterator[np.ndarray]:
        """ln f_k(i) for i = 0 to L, in blocks of rows: one column for each state of the model, and the last for end."""
        nodes = np.append(self._model.graph.node_of_state, -1)
        yield self._forward.first_logs[None, nodes]
        column, block = self._forward.first, self._slice // 8 + 1
        for start in range(0, len(codes), block):
            stop = min(start + block, len(codes))
            _, column, trace = self._advance(self._forward, column, codes, np.array([[0, start, stop]]), stop - start)
            yield trace[:, nodes]
