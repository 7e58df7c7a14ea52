"""P(L), the length distribution of a model with an end state: what it gives a run of L fully ambiguous letters."""

from functools import cached_property

import numpy as np

from seqhmm.engines.engine import Engine
from seqhmm.engines.general.forward.sparse import SparseForward, sparse_cost
from seqhmm.models.general import GeneralModel, graph_of
from seqhmm.sequences.spans import whole
from seqhmm.support.parallel import Workers

_TABLE_NANOSECONDS = 3e7  # the most that the sweep for the table may cost
_LARGEST_TABLE = 1 << 16  # lengths
_MOST_STATES_TO_SQUARE = 32
_SMALL_TABLE = 1 << 10  # lengths


def _log_product(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The matrix product, of logarithms and as logarithms."""
    product = a[:, :1] + b[0]
    for k in range(1, len(b)):
        product = np.logaddexp(product, a[:, k : k + 1] + b[k])
    return product


class LengthDistribution:
    """ln P(L) of one model.

    Short lengths come from one sweep; long ones from squaring the matrix, or with many states from the engine.
    Only finished results are kept, so neither an interrupt nor another thread can leave it half done.
    """

    def __init__(self, model: GeneralModel, engine: Engine) -> None:
        self._model = model
        self._engine = engine
        self._tabulated = min(int(_TABLE_NANOSECONDS / sparse_cost(graph_of(model))), _LARGEST_TABLE)
        self._table = np.empty(0)
        self._long: dict[int, float] = {}

    def _unknown(self, length: int) -> np.ndarray:
        return np.full(length, self._model.alphabet.any, self._model.alphabet.dtype)

    @cached_property
    def _log_a(self) -> np.ndarray:
        return graph_of(self._model).without_silent_states()

    def _table_up_to(self, length: int) -> np.ndarray:
        table = self._table
        if len(table) <= length:
            reach = min(max(length, 2 * len(table)), self._tabulated)  # doubling, so that rising lengths sweep seldom
            blocks = SparseForward(self._model).columns(self._unknown(reach))
            table = np.concatenate([block[:, -1].copy() for block in blocks])
            self._table = table
        return table

    def release(self) -> None:
        """Free the table, if it is large."""
        if len(self._table) > _SMALL_TABLE:
            self._table = np.empty(0)

    def log_probs(self, lengths: np.ndarray, workers: Workers) -> np.ndarray:
        """ln P(L) for each length."""
        is_long = lengths > self._tabulated
        short = np.where(is_long, 0, lengths)
        log_p = self._table_up_to(int(short.max(initial=0)))[short]
        if is_long.any():
            distinct, which = np.unique(lengths[is_long], return_inverse=True)
            new = [length for length in distinct.tolist() if length not in self._long]
            if new:
                self._long.update(zip(new, self._compute(np.array(new), workers).tolist(), strict=True))
            log_p[is_long] = np.array([self._long[length] for length in distinct.tolist()])[which]
        return log_p

    def _compute(self, lengths: np.ndarray, workers: Workers) -> np.ndarray:
        """ln P(L) for rising lengths above 0."""
        if len(self._model.emitting_states) > _MOST_STATES_TO_SQUARE:
            return self._engine.log_probs(self._unknown(lengths[-1]), whole(np.zeros_like(lengths), lengths), workers)
        return self._by_squaring(lengths)

    def _by_squaring(self, lengths: np.ndarray) -> np.ndarray:
        """P(L) = begin * A ** (L - 1) * end, with one squaring of A for each bit of the power."""
        begin = self._log_a[-1, :-1]
        end = self._log_a[:-1, -1:]
        power = self._log_a[:-1, :-1]
        vectors = np.tile(begin, (len(lengths), 1))
        for bit in range(int(lengths[-1]).bit_length()):
            has_bit = ((lengths - 1) & (1 << bit)) != 0
            vectors[has_bit] = _log_product(vectors[has_bit], power)
            power = _log_product(power, power)
        return _log_product(vectors, end)[:, 0]
