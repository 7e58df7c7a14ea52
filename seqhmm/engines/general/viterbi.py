"""The most probable path. A long sequence keeps one column per block, and each block is run again to trace it back."""

import math
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from seqhmm.engines.general.emissions import Lookup
from seqhmm.engines.general.forward.sparse import Layout, sparse_cost
from seqhmm.engines.general.forward.steps import longest_word, prefix_bounds, word_table
from seqhmm.kernels.compiler.simd import aligned_zeros
from seqhmm.kernels.general import forward, forward_sparse, forward_words, viterbi
from seqhmm.kernels.general.viterbi import BEST_END, NO_TRACE
from seqhmm.models.general import GeneralModel, best_path_graph
from seqhmm.models.graph import Graph
from seqhmm.sequences.spans import TASK_NANOSECONDS, lengths, tasks
from seqhmm.support.parallel import ScratchPool, Workers

_POINTERS = 1 << 21  # in one block
_STRIP = 32  # states that a dense step takes together


def _padded(logs: np.ndarray, width: int) -> np.ndarray:
    padded = aligned_zeros((width,) * logs.ndim)
    padded[:] = np.pad(logs, (0, width - len(logs)), constant_values=-np.inf)
    return padded


class _OverWords:
    def __init__(self, model: GeneralModel, graph: Graph, width: int, length: int, backwards: bool) -> None:
        self._backwards, states, letters = backwards, graph.emitting, model.alphabet.size
        self._width = width
        self.cost = (8 + width**2 / 8) / length
        log_a = (graph.reversed() if backwards else graph).without_silent_states()
        self._a, begin, end = (_padded(part, width) for part in (log_a[:-1, :-1], log_a[-1, :-1], log_a[:-1, -1]))
        a = self._a
        rows = Lookup(model, width, in_logs=True).new_rows()

        def extended(best: np.ndarray, inner: np.ndarray, emitted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            """Put each row of `emitted` after each prefix. `inner` has the prefixes' states below its top byte."""
            onward = emitted[:, None, None, :, None] + a
            longer, via = np.full((len(emitted), *best.shape), -np.inf), np.zeros((len(emitted), *best.shape), np.int64)
            for j in range(states):
                candidates = best[..., j, None] + onward[..., j, :]
                np.copyto(via, inner[..., j, None] >> 8 | j << 48, where=candidates > longer)
                np.maximum(longer, candidates, out=longer)
            return longer.reshape(-1, width, width), via.reshape(-1, width, width)

        first = prefix_bounds(letters, length)
        best, inner = aligned_zeros((first[-1], width, width)), np.zeros((first[-1], width, width), np.int64)
        best[: first[1]] = a
        run = slice(forward_words.UNKNOWN_RUN, forward_words.UNKNOWN_RUN + 1)
        for n in range(1, length):
            shorter, longer = slice(first[n - 1], first[n]), slice(first[n], first[n + 1])
            best[run], inner[run] = extended(best[run], inner[run], rows[:1])
            best[longer], inner[longer] = extended(best[shorter], inner[shorter], rows[1 : letters + 1])
        sizes = np.repeat([length, *range(1, length + 1)], np.diff([0, *first]))
        ends = forward.Ends(begin + rows[1:], end, float(log_a[-1, -1]))
        self._model = word_table(best, rows, states, letters, length), ends, inner | np.arange(width) << 56, sizes

    def run(self, codes: np.ndarray, spans: np.ndarray, column: Any, last: int, path: np.ndarray) -> tuple:
        """Return the state before the block, the column after it, and ln P. `column` is None at a sequence's end."""
        start, stop = spans[0, 1:]
        if self._backwards:
            turned = np.empty(stop - start, path.dtype)
            spans = np.array([[0 if column is None else -1, 0, stop - start]])
            codes, path, target = codes[start:stop][::-1].copy(), turned, path[start:stop]
        room, log_p = lengths(spans).max() + forward.SLOTS, np.empty(len(spans))
        scratch = np.empty(room, np.int32), np.empty((room, self._width), np.uint8), np.empty(room, np.uint8)
        column = np.empty(self._width) if column is None else column.copy()
        state = viterbi.over_words(*self._model, scratch, codes, spans, column, last, path, log_p)
        if self._backwards and last != NO_TRACE:
            target[:] = turned[::-1]
        return state, column, log_p

    def emitted(self, column: np.ndarray) -> np.ndarray:
        return column

    def ahead(self, column: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each state, the best value with which the next residue can enter it, and from which state."""
        moved = column[:, None] + self._a
        return moved.max(axis=0), moved.argmax(axis=0)


class _OverEdges:
    def __init__(self, model: GeneralModel, graph: Graph, width: int | None, backwards: bool) -> None:
        """With a `width`, the moves are taken as a dense matrix of that size."""
        graph = graph.reversed() if backwards else graph
        self._backwards, self._states, self._layout = backwards, graph.emitting, Layout(graph)
        self.cost = 8 + graph.emitting * width / 8 if width else sparse_cost(graph)
        self._dense = None
        if width:
            lanes, log_a = min(width, _STRIP), _padded(graph.without_silent_states()[:-1, :-1], width)
            self._dense = aligned_zeros((width // lanes, width, lanes)), (0,) * lanes
            self._dense[0][:] = log_a.reshape(width, -1, lanes).swapaxes(0, 1)
        self._width, self._room = width or graph.emitting, len(self._layout.first_logs) + (width or 0)
        self._lookup = Lookup(model, self._width, in_logs=True)
        self._rows = ScratchPool(lambda: self._lookup.new_rows(forward_sparse.BLOCK))

    def run(self, codes: np.ndarray, spans: np.ndarray, column: Any, last: int, path: np.ndarray) -> tuple:
        layout, log_p = self._layout, np.empty(len(spans))
        first = layout.first_logs[: None if column is None else 0]
        column = tuple(map(np.copy, column)) if column else (np.zeros(self._room), np.zeros(self._room, np.int64))
        pointers = np.empty((lengths(spans).max(), self._width), path.dtype)
        scratch = self._rows.acquire(), np.empty(forward_sparse.SLOTS, np.int32), pointers
        model = layout.transitions, layout.log_weights, self._dense, first, self._lookup.tables, self._backwards
        state = viterbi.over_edges(*model, scratch, codes, spans, column, last, path, log_p)
        self._rows.release(scratch[0])
        return state, column, log_p

    def emitted(self, column: tuple) -> np.ndarray:
        return column[0][: self._states]

    def ahead(self, column: tuple) -> tuple[np.ndarray, np.ndarray]:
        return column[0][self._layout.inflow], column[1][self._layout.inflow]


class Viterbi:
    def __init__(self, model: GeneralModel) -> None:
        graph = best_path_graph(model)
        states = graph.emitting
        width = 1 << max(states - 1, 1).bit_length()  # LLVM compares other widths lane by lane
        in_strips = max(width, 4) if width <= _STRIP else -(-states // _STRIP) * _STRIP
        is_dense = width <= _STRIP or in_strips**2 / 20 < sparse_cost(graph)
        has_silent = graph.end > states
        length = longest_word(model, width) if is_dense and width <= (256 if has_silent else 2 * _STRIP) else 0
        self._make: Callable[[bool], Any] = (
            partial(_OverWords, model, graph, width, length)
            if length
            else partial(_OverEdges, model, graph, in_strips if is_dense and not has_silent else None)
        )
        self._forward, self._dtype = self._make(False), np.uint8 if graph.emitting <= 256 else np.uint16
        self._block = max(int(min(_POINTERS // graph.emitting, 10 * TASK_NANOSECONDS / self._forward.cost)), 64)

    @cached_property
    def _backward(self) -> Any:
        return self._make(True)

    def paths(self, codes: np.ndarray, spans: np.ndarray, workers: Workers) -> tuple[np.ndarray, np.ndarray]:
        """Each residue's emitting state, and ln P of each sequence's path. Where that is -inf the states are void."""
        path, log_p = np.zeros(len(codes), self._dtype), np.empty(len(spans))
        is_long = lengths(spans) > self._block
        short = np.flatnonzero(~is_long)

        def run_short(task: slice) -> None:
            log_p[short[task]] = self._forward.run(codes, spans[short[task]], None, BEST_END, path)[2]

        def run_long(i: int) -> None:
            log_p[i] = self._from_both_ends(codes, spans[i, 1], spans[i, 2], path, workers)

        workers.each(run_short, tasks(spans[short], self._forward.cost))
        workers.each(run_long, np.flatnonzero(is_long).tolist())
        return path, log_p

    def _from_both_ends(self, codes: np.ndarray, start: int, stop: int, path: np.ndarray, workers: Workers) -> float:
        middle, directions = (start + stop) // 2, [self._forward, self._backward]
        size = max(self._block, math.isqrt(stop - start))  # or the columns of a large model would fill the memory
        blocks = [
            [np.array([[start, first, min(first + size, high)]]) for first in range(low, high, size)]
            for low, high in ((start, middle), (middle, stop))
        ]
        blocks[1].reverse()
        columns: list[list[Any]] = [[None], [None]]

        def go_in(side: int) -> None:
            for block in blocks[side]:
                workers.raise_if_cancelled()
                columns[side].append(directions[side].run(codes, block, columns[side][-1], NO_TRACE, path)[1])

        def trace_out(side: int) -> None:
            state = int(meeting[side])
            for block, column in zip(blocks[side][::-1], columns[side][-2::-1], strict=True):
                workers.raise_if_cancelled()
                state = directions[side].run(codes, block, column, state, path)[0]

        workers.each(go_in, [0, 1])
        entering, sources = self._forward.ahead(columns[0][-1])
        through = entering + self._backward.emitted(columns[1][-1])
        meeting = sources[through.argmax()], through.argmax()
        workers.each(trace_out, [0, 1])
        return through.max()
