"""The two ways to take Viterbi across residues in one direction: a word at a time, or along the model's edges."""

from abc import ABC, abstractmethod
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from seqhmm.engines.general.emissions import Lookup
from seqhmm.engines.general.forward.sparse import Layout, sparse_cost
from seqhmm.engines.general.forward.steps import prefix_bounds, word_table
from seqhmm.kernels.compiler.aligned import aligned_zeros
from seqhmm.kernels.constants import START, STOP
from seqhmm.kernels.general import forward, forward_sparse, forward_words, viterbi
from seqhmm.kernels.general.viterbi import NO_TRACE, PACKED_STATES, SparseColumn
from seqhmm.models.general import GeneralModel
from seqhmm.models.graph import Graph
from seqhmm.sequences.spans import lengths
from seqhmm.support.parallel import ScratchPool

STRIP = 32  # states that a dense step takes together
_BYTE = 8  # bits
_TOP_BYTE = (PACKED_STATES - 1) * _BYTE

Column = TypeVar("Column")


class Pass(ABC, Generic[Column]):
    """Viterbi in one direction. Going backwards it is given the reversed graph."""

    cost: float  # a rough guess at the nanoseconds per residue

    @abstractmethod
    def run(
        self, codes: np.ndarray, spans: np.ndarray, column: Column | None, last: int, path: np.ndarray
    ) -> tuple[int, Column, np.ndarray]:
        """Run whole sequences, or one block, and return the state before it, the column after it, and ln P.

        `column` is None where the pass enters a sequence. `last` and `path` are those of the kernels.
        """

    @abstractmethod
    def emitted(self, column: Column) -> np.ndarray:
        """Give v_k of the emitting states."""

    @abstractmethod
    def entering(self, column: Column) -> tuple[np.ndarray, np.ndarray]:
        """Give the best value with which the next residue can enter each state, and the state that it comes from."""


def _dense_cost(states: int, width: int) -> float:
    """Guess the nanoseconds of one dense step: a fixed part, and a vector of eight transitions in each."""
    return 8 + states * width / 8


def _padded(logs: np.ndarray, width: int) -> np.ndarray:
    padded = aligned_zeros((width,) * logs.ndim)
    padded[:] = np.pad(logs, (0, width - len(logs)), constant_values=-np.inf)
    return padded


class _Prefixes(NamedTuple):
    """The best path from each state to each other across each prefix of a word: (prefixes, width, width)."""

    log_p: np.ndarray
    states: np.ndarray  # those within the prefix, packed below the top byte


def _extend(
    prefixes: _Prefixes, shorter: slice, longer: slice, log_a: np.ndarray, log_e: np.ndarray, states: int
) -> None:
    """Fill the `longer` prefixes by putting each row of emissions after each of the `shorter`."""
    log_p, within = prefixes.log_p[shorter], prefixes.states[shorter]
    onward = log_e[:, None, None, :, None] + log_a
    best = np.full((len(log_e), *log_p.shape), -np.inf)
    via = np.zeros(best.shape, np.int64)
    for k in range(states):
        candidates = log_p[..., k, None] + onward[..., k, :]
        np.copyto(via, (within[..., k, None] >> _BYTE) | (k << (_TOP_BYTE - _BYTE)), where=candidates > best)
        np.maximum(best, candidates, out=best)
    prefixes.log_p[longer] = best.reshape(-1, *log_a.shape)
    prefixes.states[longer] = via.reshape(-1, *log_a.shape)


def _best_prefixes(log_a: np.ndarray, rows: np.ndarray, states: int, letters: int, length: int) -> _Prefixes:
    """Work out the matrices of a word table whose words have up to `length` residues."""
    first = prefix_bounds(letters, length)
    shape = first[-1], *log_a.shape
    prefixes = _Prefixes(log_p=aligned_zeros(shape), states=np.zeros(shape, np.int64))
    prefixes.log_p[: first[1]] = log_a
    unknown = slice(forward_words.UNKNOWN_RUN, forward_words.UNKNOWN_RUN + 1)
    for n in range(1, length):
        shorter = slice(first[n - 1], first[n])
        longer = slice(first[n], first[n + 1])
        _extend(prefixes, unknown, unknown, log_a, rows[:1], states)
        _extend(prefixes, shorter, longer, log_a, rows[1 : letters + 1], states)
    return prefixes


class WordPass(Pass[np.ndarray]):
    """Viterbi for few states of order 0, with a table of the best paths across words of up to `length` residues."""

    def __init__(self, model: GeneralModel, graph: Graph, width: int, length: int, *, backwards: bool) -> None:
        self._backwards = backwards
        self._width = width
        self.cost = _dense_cost(width, width) / length
        letters = model.alphabet.size
        log_a = graph.without_silent_states()
        self._log_a = _padded(log_a[:-1, :-1], width)
        rows = Lookup(model, width, in_logs=True).new_rows()
        prefixes = _best_prefixes(self._log_a, rows, graph.emitting, letters, length)
        self._table = word_table(prefixes.log_p, rows, graph.emitting, letters, length)
        self._ends = forward.Ends(
            first=_padded(log_a[-1, :-1], width) + rows[1:],
            end=_padded(log_a[:-1, -1], width),
            log_empty=float(log_a[-1, -1]),
        )
        self._within = viterbi.WordPaths(
            states=prefixes.states | (np.arange(width) << _TOP_BYTE),
            sizes=np.repeat([length, *range(1, length + 1)], np.diff([0, *prefix_bounds(letters, length)])),
        )

    def run(
        self, codes: np.ndarray, spans: np.ndarray, column: np.ndarray | None, last: int, path: np.ndarray
    ) -> tuple[int, np.ndarray, np.ndarray]:
        if self._backwards:  # the kernel reads words forwards, so it gets a reversed copy of the block
            block = slice(spans[0, START], spans[0, STOP])
            block_path = path[block]
            codes = codes[block][::-1].copy()
            path = np.empty(len(codes), path.dtype)
            origin = 0 if column is None else -1  # anything before the block says that the sequence goes on
            spans = np.array([[origin, 0, len(codes)]])
        room = lengths(spans).max() + forward.SLOTS
        scratch = viterbi.WordScratch(
            steps=np.empty(room, np.int32),
            pointers=np.empty((room, self._width), np.uint8),
            states=np.empty(room, np.uint8),
        )
        column = np.empty(self._width) if column is None else column.copy()
        log_p = np.empty(len(spans))
        state = viterbi.viterbi_words(
            self._table, self._ends, self._within, scratch, codes, spans, column, last, path, log_p
        )
        if self._backwards and last != NO_TRACE:
            block_path[:] = path[::-1]
        return state, column, log_p

    def emitted(self, column: np.ndarray) -> np.ndarray:
        return column

    def entering(self, column: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        candidates = column[:, None] + self._log_a
        return candidates.max(axis=0), candidates.argmax(axis=0)


def _in_strips(graph: Graph, width: int) -> viterbi.DenseStrips:
    lanes = min(width, STRIP)
    log_a = _padded(graph.without_silent_states()[:-1, :-1], width)
    strips = aligned_zeros((width // lanes, width, lanes))
    strips[:] = log_a.reshape(width, -1, lanes).swapaxes(0, 1)
    return viterbi.DenseStrips(log_a=strips, lanes=(0,) * lanes)


class SparsePass(Pass[SparseColumn]):
    """Viterbi for any model, along its edges. With a `dense_width`, they are taken as a matrix of that size."""

    def __init__(self, model: GeneralModel, graph: Graph, dense_width: int | None, *, backwards: bool) -> None:
        self._backwards = backwards
        self._states = graph.emitting
        self._layout = Layout(graph)
        self.cost = _dense_cost(graph.emitting, dense_width) if dense_width else sparse_cost(graph)
        self._dense = _in_strips(graph, dense_width) if dense_width else None
        self._width = dense_width or graph.emitting
        self._column_size = len(self._layout.first_logs) + (dense_width or 0)
        self._lookup = Lookup(model, self._width, in_logs=True)
        self._rows = ScratchPool(lambda: self._lookup.new_rows(forward_sparse.BLOCK))

    def run(
        self, codes: np.ndarray, spans: np.ndarray, column: SparseColumn | None, last: int, path: np.ndarray
    ) -> tuple[int, SparseColumn, np.ndarray]:
        if column is None:
            first = self._layout.first_logs
            column = SparseColumn(np.zeros(self._column_size), np.zeros(self._column_size, np.int64))
        else:
            first = np.empty(0)
            column = SparseColumn(column.values.copy(), column.sources.copy())
        scratch = viterbi.SparseScratch(
            rows=self._rows.acquire(),
            steps=np.empty(forward_sparse.SLOTS, np.int32),
            pointers=np.empty((lengths(spans).max(), self._width), path.dtype),
        )
        log_p = np.empty(len(spans))
        state = viterbi.viterbi_sparse(
            edges=self._layout.transitions,
            log_weights=self._layout.log_weights,
            dense=self._dense,
            first=first,
            emissions=self._lookup.tables,
            backwards=self._backwards,
            scratch=scratch,
            codes=codes,
            spans=spans,
            column=column,
            last=last,
            path=path,
            log_p=log_p,
        )
        self._rows.release(scratch.rows)
        return state, column, log_p

    def emitted(self, column: SparseColumn) -> np.ndarray:
        return column.values[: self._states]

    def entering(self, column: SparseColumn) -> tuple[np.ndarray, np.ndarray]:
        return column.values[self._layout.inflow], column.sources[self._layout.inflow]
