"""Markov chains: models of one state with a higher order. They need no recurrence, so many share one pass."""

from collections.abc import Sequence

import numpy as np

from seqhmm.engines.stretches import cut, lengths, tasks
from seqhmm.kernels import chains
from seqhmm.kernels.simd import aligned_zeros
from seqhmm.models.definition import Definition
from seqhmm.parallel import Workers

WIDTHS = (1, 2, 4, 8, 16, 32)  # chains in a group; each is compiled separately
_PIECE = 1 << 16  # residues
_ROWS_AT_ONCE = 1 << 12


def is_chain(model: Definition) -> bool:
    return model.order > 0 and len(model.emitting) == 1 and not model.has_end


class ChainGroup:
    """Up to WIDTHS[-1] chains of one order and alphabet."""

    def __init__(self, models: Sequence[Definition]) -> None:
        self._count, self._order, self._alphabet = len(models), models[0].order, models[0].alphabet
        self._width = min(width for width in WIDTHS if width >= len(models))
        self.cost = 1 + self._width / 8
        tables = [state.emit.ravel() for model in models for state in model.states if state.emit is not None]
        self._table = aligned_zeros((len(tables[0]), self._width))
        with np.errstate(divide="ignore"):
            for start in range(0, len(self._table), _ROWS_AT_ONCE):  # in blocks, so that transposing stays in cache
                rows = slice(start, start + _ROWS_AT_ONCE)
                self._table[rows, : len(tables)] = np.log([table[rows] for table in tables]).T

    def log_probs(self, codes: np.ndarray, stretches: np.ndarray, workers: Workers) -> np.ndarray:
        """(stretches, chains)."""
        pieces, bounds = cut(stretches, lengths(stretches) // _PIECE + 1)
        log_p = np.zeros((len(pieces), self._width))
        model = self._table, (0,) * self._width, self._order, self._alphabet.members, np.log(self._alphabet.background)

        def run(task: slice) -> None:
            chains.sum_kmers(*model, codes, pieces[task], log_p[task], np.empty(chains.BLOCK + chains.AHEAD, np.int32))

        workers.each(run, tasks(pieces, self.cost))
        sums = log_p[bounds[:-1]]
        for i in np.flatnonzero(np.diff(bounds) > 1):
            sums[i] = np.cumsum(log_p[bounds[i] : bounds[i + 1]], axis=0)[-1]  # in one order at every width
        return sums[:, : self._count]


class Chain(ChainGroup):
    def __init__(self, model: Definition) -> None:
        super().__init__([model])

    def log_probs(self, codes: np.ndarray, stretches: np.ndarray, workers: Workers) -> np.ndarray:
        return super().log_probs(codes, stretches, workers)[:, 0]
