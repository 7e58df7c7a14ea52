"""Draws sequences from a model, of a given length or of the length that its end state decides."""

from collections.abc import Iterator
from functools import cached_property, partial
from itertools import pairwise

import numpy as np

from seqhmm.engines.edges import WideEdges
from seqhmm.kernels import sampling
from seqhmm.models.definition import Definition
from seqhmm.models.graph import Edges
from seqhmm.parallel import Workers

_WALKERS = 64  # in one kernel call; their outputs stay in the cache
_CELLS = 1 << 19  # of the tables for one block of positions
_LONGEST_BLOCK = 1 << 14


def _cumulative(table: np.ndarray) -> np.ndarray:
    sums = np.cumsum(table, axis=-1)
    return (sums / sums[..., -1:]).ravel()


class Sampler:
    def __init__(self, model: Definition) -> None:
        self._model, graph, alphabet = model, model.graph, model.alphabet
        edges = graph.edges if model.has_end else graph.edges.where(graph.edges.targets != graph.end)
        self._edges, bounds = edges.by_source(graph.begin + 1)
        tables = [_cumulative(table) for table in (alphabet.background[: alphabet.size], *model.emissions)]
        orders = np.array([state.order for state in model.emitting_states])
        self._dice = sampling.Dice(
            emitting=graph.emitting,
            end=graph.end,
            bounds=bounds,
            targets=self._edges.targets,
            letters=alphabet.size,
            orders=orders,
            contexts=alphabet.size**orders,
            offsets=np.cumsum([len(table) for table in tables[:-1]]),
            emissions=np.concatenate([*tables, np.ones(sampling.SLACK)]),
        )

    def _moves(self, log_ahead: np.ndarray) -> np.ndarray:
        moves = np.ones((len(log_ahead), len(self._edges.weights) + sampling.SLACK))
        sampling.weigh_moves(self._dice, self._edges.weights, log_ahead, moves)
        return moves

    @cached_property
    def _free_moves(self) -> np.ndarray:
        # The nodes that unroll silent cycles are no distributions; what can follow each of them makes them so.
        graph = self._model.graph
        log_ahead = np.zeros((1, graph.begin + 1))
        for node in reversed(range(graph.emitting, graph.end)):
            out = Edges(*(column[self._dice.bounds[node] : self._dice.bounds[node + 1]] for column in self._edges))
            log_ahead[0, node] = np.logaddexp.reduce(out.weights + log_ahead[0, out.targets])
        return self._moves(log_ahead)

    def _blocks(self, length: int) -> Iterator[tuple[int, int, np.ndarray]]:
        """The positions in blocks, each with its moves."""
        if not self._model.has_end:
            for first, stop in pairwise([*range(0, length, _LONGEST_BLOCK), length]):
                yield first, stop - first, self._free_moves
            return
        # To end at this length, each move is weighted by its target's chance of ending after the residues left.
        size = min(_CELLS // (len(self._edges.weights) + self._model.graph.end) + 1, _LONGEST_BLOCK)
        unknown = np.full(length, self._model.alphabet.any, self._model.alphabet.dtype)
        engine, bounds = WideEdges(self._model), [*range(0, length, size), length]
        for first, stop, column in zip(bounds, bounds[1:], engine.checkpoints(True, unknown, bounds), strict=False):
            yield first, stop - first, self._moves(engine.log_ahead(column, unknown, [0, first, stop]))

    def _walkers(self, seeds: np.ndarray) -> np.ndarray:
        walkers = np.zeros((len(seeds), 3), np.int64)
        walkers[:, sampling.NODE], walkers[:, sampling.RANDOM] = self._model.graph.begin, seeds
        return walkers

    def of_length(
        self, seeds: np.ndarray, length: int, workers: Workers, paths: bool = False
    ) -> tuple[np.ndarray, ...]:
        """Codes (seeds, length), and the emitting states if asked for. The model must be able to have this length."""
        walkers = self._walkers(seeds)
        codes = np.empty((len(seeds), length), self._model.alphabet.dtype)
        states = np.empty((len(seeds) * paths, length), np.uint16)
        at_once = max(_WALKERS, _LONGEST_BLOCK * 4 // max(length, 1))

        def run(first: int, count: int, moves: np.ndarray, start: int) -> None:
            part = slice(start, start + at_once)
            sampling.walk(self._dice, moves, first, count, walkers[part], codes[part], states[part])

        for block in self._blocks(length):
            workers.each(partial(run, *block), range(0, len(seeds), at_once))
        return codes, states

    def to_the_end(self, seed: int, limit: int) -> tuple[np.ndarray, np.ndarray] | None:
        """The codes and emitting states of one walk from begin to end; None if it gets longer than `limit`."""
        walkers, done = self._walkers(np.array([seed])), 0
        codes, states = np.empty((1, 0), self._model.alphabet.dtype), np.empty((1, 0), np.uint16)
        while done <= limit:
            count = min(max(done, 256), 1 << 22)
            if done + count > codes.shape[1]:
                codes, states = (
                    np.hstack([row, np.empty((1, max(done, count)), row.dtype)]) for row in (codes, states)
                )
            emitted = sampling.walk(self._dice, self._free_moves, done, count, walkers, codes, states)
            done += emitted
            if emitted < count:
                return codes[0, :done], states[0, :done]
        return None
