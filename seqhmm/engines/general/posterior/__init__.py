"""Posterior probabilities and expected counts, without the whole matrix in memory.

Sequences are cut into blocks. Once the vectors at the cuts are known, the blocks are independent and go to the threads.
The rescaled kernel takes what it safely can; the rest is done in wide numbers on the model's edges.
"""

import math
from functools import cached_property

import numpy as np

from seqhmm.engines.general.emissions import Supervision, smallest_emission
from seqhmm.engines.general.forward.sparse import sparse_cost
from seqhmm.engines.general.forward.steps import WIDTHS, dense_cost, safe_steps
from seqhmm.engines.general.posterior.blocks import Use
from seqhmm.engines.general.posterior.counts import PADDED_WIDTHS, Counts
from seqhmm.engines.general.posterior.scaled import ScaledPosterior
from seqhmm.engines.general.posterior.sparse import SparsePosterior
from seqhmm.kernels.general import posterior as forward_backward
from seqhmm.models.general import GeneralModel, graph_of
from seqhmm.support.parallel import Workers


class PosteriorEngine:
    """For sequences that lie end to end. An impossible one gets ln P = -inf, and void posteriors and counts."""

    def __init__(self, model: GeneralModel, supervision: Supervision | None = None, counting: bool = False) -> None:
        self._model, self._supervision, states = model, supervision, len(model.emitting)
        self._rescaled, self.width = None, states
        fits = states <= WIDTHS[-1] or (
            states <= PADDED_WIDTHS[-1] and dense_cost(states) < 4 * sparse_cost(graph_of(model))
        )
        if fits and not (counting and states < len(model.states)):  # summing silent states away loses their edges
            log_a = graph_of(model).without_silent_states()
            if steps := safe_steps(log_a, smallest_emission(model), forward_backward.SHRINKAGE):
                self._rescaled = ScaledPosterior(model, log_a, min(1 << int(math.log2(steps)), 16), supervision)
                self.width = self._rescaled.width

    @cached_property
    def _on_edges(self) -> SparsePosterior:
        return SparsePosterior(self._model, self._supervision)

    def run(
        self,
        codes: np.ndarray,
        whole: np.ndarray,
        use: Use | np.ndarray | None,
        counts: Counts | None,
        workers: Workers,
    ) -> np.ndarray:
        """ln P of each sequence. Posteriors go to a function, or into an array (codes, width); counts are added."""
        if not len(whole):  # as in a shard's first batch
            return np.empty(0)
        log_p = (
            self._rescaled.run(codes, whole, use, counts, workers) if self._rescaled else np.full(len(whole), np.nan)
        )
        left = np.flatnonzero(np.isnan(log_p))

        def into_array(start: int, posterior: np.ndarray) -> None:
            use[start : start + len(posterior), : posterior.shape[1]] = posterior  # type: ignore[index]

        if len(left):
            taker = into_array if isinstance(use, np.ndarray) else use
            log_p[left] = self._on_edges.run(codes, whole[left], taker, counts, workers)
        return log_p
