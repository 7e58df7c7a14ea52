"""The fast engine: rescaled Forward, which hands a sequence to the wide-range engine when its guard trips."""

from functools import cached_property

import numpy as np

from seqhmm.engines.engine import Engine
from seqhmm.engines.general.forward.chunks import LONGEST_PIECE, Chunks, StateSupport
from seqhmm.engines.general.forward.extended import ExtendedWordForward
from seqhmm.engines.general.forward.sparse import SparseForward
from seqhmm.engines.general.forward.steps import Dense, Words, word_length
from seqhmm.kernels.compiler.simd import aligned_zeros
from seqhmm.kernels.general import forward
from seqhmm.models.general import GeneralModel
from seqhmm.support.parallel import SERIAL, ScratchPool, Workers

# Steps between rescalings. A span is padded to whole periods, so short ones get the shorter.
_PERIOD, _PERIOD_IN_PIECES = 8, 32
_VECTOR_CELLS = 1 << 19


class ScaledForward(Engine):
    side_by_side = forward.STREAMS

    def __init__(self, model: GeneralModel, log_a: np.ndarray, safe_steps: int) -> None:
        """`log_a` is the model without its silent states; `safe_steps` must be at least 1."""
        self._model, self._log_a = model, log_a
        length = word_length(model, safe_steps)
        self._steps = Words(model, log_a, length) if length else Dense(model, log_a)
        self.cost, self._width = self._steps.cost, self._steps.width
        self._safe_period = 1 << (safe_steps // self._steps.residues_per_step).bit_length() - 1
        self._no_vectors = np.empty((0, self._width)), np.empty(0, np.int64)
        # A kernel call on eight pieces should end within a fraction of a second, or Ctrl-C would have to wait.
        self._at_once = int(np.clip(2**25 / self.cost, 32, LONGEST_PIECE))
        self.longest_uncut = min(self._at_once, LONGEST_PIECE // 4)
        self._scratch = ScratchPool(self._new_scratch)

    @cached_property
    def _wide(self) -> SparseForward | ExtendedWordForward:
        if isinstance(self._steps, Words):
            return ExtendedWordForward(self._model, self._log_a, self._steps)
        return SparseForward(self._model)

    @cached_property
    def _support(self) -> StateSupport:
        possible = self._log_a[:, :-1] > -np.inf
        return StateSupport(possible[-1], possible[:-1], self._width)

    def release(self) -> None:
        self._steps.release()
        self._scratch.clear()
        vars(self).pop("_wide", None)

    def _new_scratch(self) -> tuple:
        vectors = aligned_zeros((2 * forward.STREAMS, self._width))
        steps, chains = np.empty(forward.STREAMS * forward.SLOTS, np.int32), np.empty((7, forward.STREAMS), np.int64)
        return self._steps.for_kernel(), (vectors, steps, chains)

    def _advance(
        self, codes: np.ndarray, spans: np.ndarray, log_p: np.ndarray, vectors: np.ndarray, exponents: np.ndarray
    ) -> bool:
        period = min(self._safe_period, _PERIOD_IN_PIECES if len(vectors) else _PERIOD)
        steps, scratch = taken = self._scratch.acquire()
        tripped = forward.forward(steps, self._steps.ends, period, codes, spans, log_p, vectors, exponents, scratch)
        self._scratch.release(taken)
        return tripped

    def _redo_tripped(self, codes: np.ndarray, spans: np.ndarray, log_p: np.ndarray, workers: Workers) -> None:
        if (tripped := np.isnan(log_p)).any():
            log_p[tripped] = self._wide.log_probs(codes, spans[tripped], workers)

    def _uncut(self, codes: np.ndarray, spans: np.ndarray) -> np.ndarray:
        log_p = np.empty(len(spans))
        if self._advance(codes, spans, log_p, *self._no_vectors):
            self._redo_tripped(codes, spans, log_p, SERIAL)
        return log_p

    def _cut(self, codes: np.ndarray, spans: np.ndarray, workers: Workers) -> np.ndarray:
        log_p, few_enough = np.empty(len(spans)), _VECTOR_CELLS // self._width
        for chosen in (slice(first, first + few_enough) for first in range(0, len(spans), few_enough)):
            pieces = Chunks(self._advance, self.cost, codes, spans[chosen], self._at_once, self._support)
            log_p[chosen] = pieces.log_probs(workers)
        self._redo_tripped(codes, spans, log_p, workers)
        return log_p
