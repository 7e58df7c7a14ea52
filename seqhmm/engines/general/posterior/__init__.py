"""Posterior probabilities and expected counts, without the whole matrix in memory.

Sequences are cut into blocks. Once the vectors at the cuts are known, the blocks are independent and go to the threads.
The scaled kernel takes what it safely can; the rest goes along the model's edges, in numbers that cannot underflow.
"""

import math
from functools import cached_property, partial

import numpy as np

from seqhmm.engines.general.emissions import Supervision, smallest_emission
from seqhmm.engines.general.forward.sparse import sparse_cost
from seqhmm.engines.general.forward.steps import WIDTHS, dense_cost, safe_steps
from seqhmm.engines.general.posterior.blocks import Use
from seqhmm.engines.general.posterior.counts import PADDED_WIDTHS, Counts
from seqhmm.engines.general.posterior.narrow import NarrowPosterior
from seqhmm.engines.general.posterior.scaled import ScaledPosterior
from seqhmm.engines.general.posterior.sparse import SparsePosterior
from seqhmm.engines.general.posterior.wide import MOST_STATES, WidePosterior
from seqhmm.kernels.general.posterior import SHRINKAGE
from seqhmm.models.general import GeneralModel, graph_of
from seqhmm.support.parallel import Workers

_LONGEST_PERIOD = 16  # steps between scalings
_BREAK_EVEN = 0.6  # the ratio of the costs of dense and sparse Forward at which posteriors take as long either way


def _scaled_engine(model: GeneralModel, supervision: Supervision | None, counting: bool) -> ScaledPosterior | None:
    """Make the scaled engine, unless it would be slower, unsafe, or unable to count."""
    states = len(model.emitting_states)
    graph = graph_of(model)
    if states > MOST_STATES:
        return None
    if states > WIDTHS[-1] and dense_cost(states) >= _BREAK_EVEN * sparse_cost(graph):
        return None
    if counting and states < len(model.states):  # summing silent states away loses their transitions
        return None
    log_a = graph.without_silent_states()
    steps = safe_steps(log_a, smallest_emission(model), SHRINKAGE)
    if steps == 0:
        return None
    period = min(1 << int(math.log2(steps)), _LONGEST_PERIOD)
    engine = NarrowPosterior if states <= PADDED_WIDTHS[-1] else WidePosterior
    return engine(model, log_a, period, supervision)


def _copy_into(out: np.ndarray, start: int, posterior: np.ndarray) -> None:
    out[start : start + len(posterior), : posterior.shape[1]] = posterior


class PosteriorEngine:
    """Runs Forward-Backward under one general model. It must be made with `counting` to give expected counts."""

    width: int  # the columns that an array of posteriors needs: the emitting states, and padding

    def __init__(self, model: GeneralModel, supervision: Supervision | None = None, counting: bool = False) -> None:
        self._model = model
        self._supervision = supervision
        self._scaled = _scaled_engine(model, supervision, counting)
        self.width = self._scaled.width if self._scaled else len(model.emitting_states)

    @cached_property
    def _sparse(self) -> SparsePosterior:
        return SparsePosterior(self._model, self._supervision)

    def run(
        self,
        codes: np.ndarray,
        whole: np.ndarray,
        use: Use | np.ndarray | None,
        counts: Counts | None,
        workers: Workers,
    ) -> np.ndarray:
        """Return ln P of each sequence. Where that is -inf, its posteriors and counts mean nothing.

        Args:
            whole: Spans that are whole sequences, and lie end to end.
            use: A function that takes the posteriors, or an array (codes, width) that receives them.
            counts: Gains the expected counts.
        """
        if not len(whole):  # as in a shard's first batch
            return np.empty(0)
        log_p = self._scaled.run(codes, whole, use, counts, workers) if self._scaled else np.full(len(whole), np.nan)
        remaining = np.flatnonzero(np.isnan(log_p))
        if len(remaining):
            if isinstance(use, np.ndarray):
                use = partial(_copy_into, use)
            log_p[remaining] = self._sparse.run(codes, whole[remaining], use, counts, workers)
        return log_p
