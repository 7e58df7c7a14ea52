"""P(L), the length distribution of a model with an end state: what it gives a run of L fully ambiguous letters."""

from functools import cached_property

import numpy as np

from seqhmm.engines.engine import Engine
from seqhmm.engines.general.forward.sparse import SparseForward, sparse_cost
from seqhmm.models.general import GeneralModel, graph_of
from seqhmm.sequences.spans import whole
from seqhmm.support.parallel import Workers

_TABLE_NANOSECONDS = 3e7
_MOST_STATES_TO_SQUARE = 32
_SMALL_TABLE = 1 << 10  # lengths


def _log_product(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    product = a[:, :1] + b[0]
    for k in range(1, len(b)):
        product = np.logaddexp(product, a[:, k : k + 1] + b[k])
    return product


class LengthDistribution:
    """Short lengths come from one sweep; long ones from squaring the matrix, or with many states from the engine.

    Only finished results are kept, so neither an interrupt nor another thread can leave it half done.
    """

    def __init__(self, model: GeneralModel, engine: Engine) -> None:
        self._model = model
        self._engine = engine
        self._tabulated = min(int(_TABLE_NANOSECONDS / sparse_cost(graph_of(model))), 1 << 16)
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
        is_long = lengths > self._tabulated
        short = np.where(is_long, 0, lengths)
        log_p = self._table_up_to(int(short.max(initial=0)))[short]
        if is_long.any():
            distinct, which = np.unique(lengths[is_long], return_inverse=True)
            if new := [length for length in distinct.tolist() if length not in self._long]:
                self._long.update(zip(new, self._compute(np.array(new), workers).tolist(), strict=True))
            log_p[is_long] = np.array([self._long[length] for length in distinct.tolist()])[which]
        return log_p

    def _compute(self, lengths: np.ndarray, workers: Workers) -> np.ndarray:
        if len(self._model.emitting) > _MOST_STATES_TO_SQUARE:
            return self._engine.log_probs(self._unknown(lengths[-1]), whole(np.zeros_like(lengths), lengths), workers)
        vectors, power = np.tile(self._log_a[-1, :-1], (len(lengths), 1)), self._log_a[:-1, :-1]
        for bit in range(int(lengths[-1]).bit_length()):
            chosen = (lengths - 1) >> bit & 1 == 1
            vectors[chosen], power = _log_product(vectors[chosen], power), _log_product(power, power)
        return _log_product(vectors, self._log_a[:-1, -1:])[:, 0]
