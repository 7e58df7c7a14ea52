"""Engines that cannot underflow. They run one sequence at a time, a long one from both ends."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from seqhmm.engines.emissions import emission_rows, with_context
from seqhmm.engines.steps import Words
from seqhmm.engines.stretches import TASK_NANOSECONDS, lengths, tasks
from seqhmm.kernels import scaled, wide, wide_words
from seqhmm.models.definition import Definition
from seqhmm.models.graph import Edges, Graph
from seqhmm.parallel import Workers

Column = tuple[np.ndarray, np.ndarray]  # mantissas, and depths or exponents


class _Wide(ABC):
    def __init__(self, cost: float) -> None:
        self.cost = cost
        self._slice = int(TASK_NANOSECONDS / cost) + 1  # residues of a long sequence in one kernel call

    @abstractmethod
    def _whole(self, codes: np.ndarray, stretches: np.ndarray) -> np.ndarray:
        """ln P of whole sequences, in one kernel call."""

    @abstractmethod
    def _go_on(self, backwards: bool, column: Column | None, codes: np.ndarray, stretch: list[int]) -> Column:
        """Carry a column, or at first None, across a stretch in either direction."""

    @abstractmethod
    def _join(self, forward: Column, backward: Column) -> float:
        """ln P from the columns of two neighbouring residues."""

    def log_probs(self, codes: np.ndarray, stretches: np.ndarray, workers: Workers) -> np.ndarray:
        log_p = np.empty(len(stretches))
        is_long = lengths(stretches) > 4 * self._slice
        short, long = np.flatnonzero(~is_long), np.flatnonzero(is_long)

        def run_short(task: slice) -> None:
            log_p[short[task]] = self._whole(codes, stretches[short[task]])

        def run_long(i: int) -> None:
            log_p[i] = self._from_both_ends(codes, stretches[i, 1], stretches[i, 2], workers)

        workers.each(run_short, tasks(stretches[short], self.cost))
        workers.each(run_long, long.tolist())
        return log_p

    def _from_both_ends(self, codes: np.ndarray, start: int, stop: int, workers: Workers) -> float:
        """Forward up to the middle and Backward down to it: two threads' work, even if the model never forgets."""
        middle = (start + stop) // 2
        columns: dict[bool, Column] = {}

        def run(backwards: bool) -> None:
            low, high = (middle, stop) if backwards else (start, middle)
            for position in range(low, high, self._slice)[:: -1 if backwards else 1]:
                workers.checkpoint()
                stretch = [start, position, min(position + self._slice, high)]
                columns[backwards] = self._go_on(backwards, columns.get(backwards), codes, stretch)

        workers.each(run, [False, True])
        return self._join(columns[False], columns[True])


def _logs(mantissas: np.ndarray, log_scales: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return np.log(mantissas) + log_scales


class WideWords(_Wide):
    """For a model with a word table."""

    def __init__(self, model: Definition, log_a: np.ndarray, words: Words) -> None:
        super().__init__(8 * words.cost)
        self._model, self._log_a, self._forward = model, log_a, words

    @cached_property
    def _backward(self) -> Words:
        return Words(self._model, self._log_a.T, self._forward.residues_per_step)

    def _advance(self, words: Words, column: Column | None, codes: np.ndarray, stretches: np.ndarray) -> tuple:
        column = column or (np.empty(words.width), np.empty(words.width, np.int64))
        log_p, steps = np.empty(len(stretches)), np.empty(scaled.SLOTS, np.int32)
        wide_words.advance(words.for_thread(), words.ends, codes, stretches, log_p, column[0], column[1], steps)
        return log_p, column

    def _whole(self, codes: np.ndarray, stretches: np.ndarray) -> np.ndarray:
        return self._advance(self._forward, None, codes, stretches)[0]

    def _go_on(self, backwards: bool, column: Column | None, codes: np.ndarray, stretch: list[int]) -> Column:
        part = codes[stretch[1] : stretch[2]]
        words, part = (self._backward, part[::-1].copy()) if backwards else (self._forward, part)
        return self._advance(words, column, part, np.array([[-1 if column else 0, 0, len(part)]]))[1]

    def _join(self, forward: Column, backward: Column) -> float:
        log_a = self._log_a[:-1, :-1]
        f, b = (_logs(mantissas, exponents * scaled.LN2)[: len(log_a)] for mantissas, exponents in (forward, backward))
        return np.logaddexp.reduce((f[:, None] + log_a + b).ravel())


def _split(logs: np.ndarray) -> Column:
    depths = np.floor(-np.where(logs > -np.inf, logs, 0) / wide.LOG_UNIT)
    return np.exp(logs + depths * wide.LOG_UNIT), depths.astype(np.int64)


def edge_cost(graph: Graph) -> float:
    return 0.7 * len(graph.edges.sources) + 1.5 * graph.end


class _Layout:
    """A graph as the kernel's circuit, with the column before the first residue."""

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
        (_, sources, weights), bounds = edges.flipped().by_source(nodes)
        self.circuit = wide.Circuit(graph.emitting, bounds, sources.astype(np.int32), *_split(weights))


class WideEdges(_Wide):
    """For any model, at the cost of its edges: sparse ones, long silent chains, tiny probabilities."""

    def __init__(self, model: Definition) -> None:
        super().__init__(edge_cost(model.graph))
        self._model, self._forward = model, _Layout(model.graph)
        self._emissions = with_context(model)
        self._shared_rows = None if model.order else self._new_rows()

    @cached_property
    def _backward(self) -> _Layout:
        return _Layout(self._model.graph.reversed())

    def _new_rows(self) -> np.ndarray:
        return emission_rows(self._model, len(self._model.emitting), wide.BLOCK)

    def _advance(
        self, backwards: bool, column: Column | None, codes: np.ndarray, stretches: np.ndarray, traced: int = 0
    ) -> tuple[np.ndarray, Column, np.ndarray]:
        """ln P of each stretch, the last column, and the logarithms of the first `traced` columns."""
        layout = self._backward if backwards else self._forward
        before = column or layout.first
        after = np.empty_like(before[0]), np.empty_like(before[1])
        rows = self._new_rows() if self._shared_rows is None else self._shared_rows
        log_p, trace, steps = (
            np.empty(len(stretches)),
            np.empty((traced, len(after[0]))),
            np.empty(wide.SLOTS, np.int32),
        )
        wide.advance(
            layout.circuit, self._emissions, rows, codes, stretches, backwards, before, after, log_p, trace, steps
        )
        return log_p, after, trace

    def _whole(self, codes: np.ndarray, stretches: np.ndarray) -> np.ndarray:
        return self._advance(False, None, codes, stretches)[0]

    def _go_on(self, backwards: bool, column: Column | None, codes: np.ndarray, stretch: list[int]) -> Column:
        return self._advance(backwards, column, codes, np.array([stretch]))[1]

    def _join(self, forward: Column, backward: Column) -> float:
        f, b = (_logs(mantissas, depths * -wide.LOG_UNIT) for mantissas, depths in (forward, backward))
        return np.logaddexp.reduce(f[self._forward.inflow] + b[: len(self._model.emitting)])

    def columns(self, codes: np.ndarray) -> Iterator[np.ndarray]:
        """ln f_k(i) for i = 0 to L, in blocks of rows: one column for each state of the model, and the last for end."""
        nodes = np.append(self._model.graph.node_of_state, -1)
        yield self._forward.first_logs[None, nodes]
        column, block = None, self._slice // 16 + 1
        for start in range(0, len(codes), block):
            stop = min(start + block, len(codes))
            _, column, trace = self._advance(False, column, codes, np.array([[0, start, stop]]), stop - start)
            yield trace[:, nodes]

    def backward_blocks(self, codes: np.ndarray, size: int) -> Iterator[tuple[int, np.ndarray]]:
        """For each residue and node of the graph: the log-probability of the rest, from entering that node before it.

        Blocks of `size` residues come first to last, each with its start. Only a column per block is kept meanwhile.
        """
        graph, starts = self._model.graph, range(0, len(codes), size)
        nodes = [*range(graph.emitting), *range(graph.end - 1, graph.emitting - 1, -1)]
        checkpoints: list[Column | None] = [None]
        for start in starts[:0:-1]:
            checkpoints.append(self._go_on(True, checkpoints[-1], codes, [0, start, min(start + size, len(codes))]))
        for start in starts:
            stop = min(start + size, len(codes))
            trace = self._advance(True, checkpoints.pop(), codes, np.array([[0, start, stop]]), stop - start)[2]
            log_ahead = np.full((stop - start, graph.begin + 1), -np.inf)
            log_ahead[:, : graph.end] = trace[::-1, nodes]
            yield start, log_ahead
