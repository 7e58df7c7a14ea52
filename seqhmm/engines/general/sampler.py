"""Draws sequences from a model, of a given length or of the length that its end state decides."""

from collections.abc import Iterator
from functools import cached_property, partial
from itertools import pairwise

import numpy as np

from seqhmm.engines.general.emissions import table_offsets
from seqhmm.engines.general.forward.sparse import SparseForward
from seqhmm.kernels.general import sampling
from seqhmm.kernels.general.emissions import NO_CONTEXT
from seqhmm.kernels.general.sampling import NODE, PLACE, RANDOM
from seqhmm.models.emission_tables import shorter_rows
from seqhmm.models.general import GeneralModel, graph_of
from seqhmm.models.graph import Edges
from seqhmm.support.parallel import Workers

_WALKERS = 64  # in one kernel call; their outputs stay in the cache
_CELLS = 1 << 19  # of the tables for one block of positions
_LONGEST_BLOCK = 1 << 14


def _cumulative(table: np.ndarray) -> np.ndarray:
    sums = np.cumsum(table, axis=-1)
    return (sums / sums[..., -1:]).ravel()


class Sampler:
    """Draws from one model. A sequence depends on nothing but its seed."""

    def __init__(self, model: GeneralModel) -> None:
        self._model, graph, alphabet = model, graph_of(model), model.alphabet
        edges = graph.edges if model.has_end else graph.edges.where(graph.edges.targets != graph.end)
        self._edges, bounds = edges.by_source(graph.begin + 1)
        background = alphabet.background[: alphabet.size]
        tables = [_cumulative(table) for table in (background, *model.emission_tables, *model.shorter_emissions)]
        offsets, shorter = table_offsets(model)
        rows_before = np.array([shorter_rows(alphabet.size, length) for length in range(model.order)], np.int64)
        early = len(background) + shorter[:, None] + rows_before * alphabet.size
        early[shorter == NO_CONTEXT] = 0
        orders = np.array([state.order for state in model.emitting_states])
        self._dice = sampling.CumulativeTables(
            emitting=graph.emitting,
            end=graph.end,
            bounds=bounds,
            targets=self._edges.targets,
            letters=alphabet.size,
            orders=orders,
            contexts=alphabet.size**orders,
            offsets=len(background) + offsets[:-1],
            early=early,
            emissions=np.concatenate([*tables, np.ones(sampling.SLACK)]),
        )

    def _moves(self, log_ahead: np.ndarray) -> np.ndarray:
        moves = np.ones((len(log_ahead), len(self._edges.weights) + sampling.SLACK))
        sampling.weigh_moves(self._dice, self._edges.weights, log_ahead, moves)
        return moves

    @cached_property
    def _free_moves(self) -> np.ndarray:
        # The nodes that unroll silent cycles are no distributions; what can follow each of them makes them so.
        graph = graph_of(self._model)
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
        size = min(_CELLS // (len(self._edges.weights) + graph_of(self._model).end) + 1, _LONGEST_BLOCK)
        unknown = np.full(length, self._model.alphabet.any, self._model.alphabet.dtype)
        engine, bounds = SparseForward(self._model), [*range(0, length, size), length]
        for first, stop, column in zip(bounds, bounds[1:], engine.checkpoints(True, unknown, bounds), strict=False):
            yield first, stop - first, self._moves(engine.log_ahead(column, unknown, [0, first, stop]))

    def _walkers(self, seeds: np.ndarray, places: np.ndarray | int) -> np.ndarray:
        walkers = np.zeros((len(seeds), sampling.FIELDS), np.int64)
        walkers[:, NODE], walkers[:, RANDOM], walkers[:, PLACE] = graph_of(self._model).begin, seeds, places
        return walkers

    def _room(self, residues: int, paths: bool) -> tuple[np.ndarray, np.ndarray]:
        return np.empty(residues, self._model.alphabet.dtype), np.empty(residues * paths, np.uint16)

    def of_length(
        self, seeds: np.ndarray, length: int, workers: Workers, paths: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """Codes end to end, and their emitting states if asked for. The model must be able to have this length."""
        walkers, room = self._walkers(seeds, np.arange(len(seeds)) * length), self._room(len(seeds) * length, paths)
        at_once = max(_WALKERS, _LONGEST_BLOCK * 4 // max(length, 1))

        def run(first: int, count: int, moves: np.ndarray, start: int) -> None:
            sampling.walk(self._dice, moves, first, count, walkers[start : start + at_once], *room)

        for block in self._blocks(length):
            workers.each(partial(run, *block), range(0, len(seeds), at_once))
        return room

    def _walk_on(self, walkers: np.ndarray, limit: int, codes: np.ndarray, states: np.ndarray) -> None:
        for some in np.split(walkers, range(_WALKERS, len(walkers), _WALKERS)):
            for first in range(0, limit + 1, _LONGEST_BLOCK):
                sampling.walk(self._dice, self._free_moves, first, _LONGEST_BLOCK, some, codes, states)
                if (some[:, NODE] == graph_of(self._model).end).all():
                    break

    def lengths(self, seeds: np.ndarray, limit: int) -> np.ndarray:
        """Of the walks from begin to end. One that passes the limit is given up soon after."""
        self._walk_on(walkers := self._walkers(seeds, 0), limit, *self._room(0, False))
        return walkers[:, PLACE]

    def to_the_end(self, seeds: np.ndarray, offsets: np.ndarray, paths: bool) -> tuple[np.ndarray, np.ndarray]:
        """As `of_length`, for the walks whose `lengths` gave these offsets."""
        self._walk_on(self._walkers(seeds, offsets[:-1]), offsets[-1], *(room := self._room(offsets[-1], paths)))
        return room
