"""The fast engine: rescaled Forward, which hands a sequence to the wide-range engine when its guard trips."""

import math
import threading
from functools import cached_property

import numpy as np

from seqhmm.engines.edges import WideEdges
from seqhmm.engines.pieces import LONGEST_PIECE, Pieces, StateSupport
from seqhmm.engines.steps import Dense, Words, word_length
from seqhmm.engines.stretches import lengths, tasks
from seqhmm.engines.wide import WideWords
from seqhmm.kernels import scaled
from seqhmm.kernels.simd import aligned_zeros
from seqhmm.models.definition import Definition
from seqhmm.parallel import Workers

# Steps between rescalings. A stretch is padded to whole periods, so short ones get the shorter.
_PERIOD, _PERIOD_IN_PIECES = 8, 32
_VECTOR_CELLS = 1 << 19


class Rescaled:
    def __init__(self, model: Definition, log_a: np.ndarray, safe_steps: int) -> None:
        """`log_a` is the model without its silent states; `safe_steps` must be at least 1."""
        self._model, self._log_a = model, log_a
        length = word_length(model, safe_steps)
        self._steps = Words(model, log_a, length) if length else Dense(model, log_a)
        self.cost, self._width = self._steps.cost, self._steps.width
        self._safe_period = 1 << (safe_steps // self._steps.residues_per_step).bit_length() - 1
        self._no_vectors = np.empty((0, self._width)), np.empty(0, np.int64)
        # A kernel call on eight pieces should end within a fraction of a second, or Ctrl-C would have to wait.
        self._at_once = int(np.clip(2**25 / self.cost, 32, LONGEST_PIECE))
        self._local = threading.local()

    @cached_property
    def _wide(self) -> WideEdges | WideWords:
        if isinstance(self._steps, Words):
            return WideWords(self._model, self._log_a, self._steps)
        return WideEdges(self._model)

    @cached_property
    def _support(self) -> StateSupport:
        possible = self._log_a[:, :-1] > -np.inf
        return StateSupport(possible[-1], possible[:-1], self._width)

    def _advance(
        self, codes: np.ndarray, stretches: np.ndarray, log_p: np.ndarray, vectors: np.ndarray, exponents: np.ndarray
    ) -> None:
        if not hasattr(self._local, "scratch"):
            self._local.steps = self._steps.for_thread()
            self._local.scratch = (
                aligned_zeros((2 * scaled.CHAINS, self._width)),
                np.empty(scaled.CHAINS * scaled.SLOTS, np.int32),
                np.empty((7, scaled.CHAINS), np.int64),
            )
        steps, scratch = self._local.steps, self._local.scratch
        period = min(self._safe_period, _PERIOD_IN_PIECES if len(vectors) else _PERIOD)
        scaled.advance(steps, self._steps.ends, period, codes, stretches, log_p, vectors, exponents, scratch)

    def log_probs(self, codes: np.ndarray, stretches: np.ndarray, workers: Workers) -> np.ndarray:
        log_p, longest_uncut = np.empty(len(stretches)), min(self._at_once, LONGEST_PIECE // 4)
        if (
            len(stretches) == 1 and len(codes) <= longest_uncut
        ):  # `log_prob` in a loop: the rest costs more than the kernel
            self._advance(codes, stretches, log_p, *self._no_vectors)
            return self._wide.log_probs(codes, stretches, workers) if math.isnan(log_p[0]) else log_p
        is_long = lengths(stretches) > longest_uncut
        long, few_enough = np.flatnonzero(is_long), _VECTOR_CELLS // self._width
        for chosen in (long[first : first + few_enough] for first in range(0, len(long), few_enough)):
            pieces = Pieces(self._advance, self.cost, codes, stretches[chosen], self._at_once, self._support)
            log_p[chosen] = pieces.log_probs(workers)
        short = ~is_long if len(long) else slice(None)
        log_p[short] = self._uncut(codes, stretches[short], workers)
        if (tripped := np.isnan(log_p)).any():
            log_p[tripped] = self._wide.log_probs(codes, stretches[tripped], workers)
        return log_p

    def _uncut(self, codes: np.ndarray, stretches: np.ndarray, workers: Workers) -> np.ndarray:
        log_p = np.empty(len(stretches))
        workers.each(
            lambda task: self._advance(codes, stretches[task], log_p[task], *self._no_vectors),
            tasks(stretches, self.cost, scaled.CHAINS),
        )
        return log_p
