"""The engines of a general model. Each is made when it is first needed, and stays with the model.

Those that only decode are imported late too, so that scoring starts sooner.
"""

from typing import TYPE_CHECKING

import numpy as np

from seqhmm.engines.engine import Engine
from seqhmm.engines.general.forward.choice import engine_for
from seqhmm.engines.general.forward.sparse import SparseForward
from seqhmm.engines.general.lengths import LengthDistribution
from seqhmm.kernels.compiler.aligned import aligned_zeros
from seqhmm.models.general import GeneralModel
from seqhmm.sequences.spans import all_of
from seqhmm.support.memo import cached
from seqhmm.support.parallel import SERIAL, Workers

if TYPE_CHECKING:
    from seqhmm.engines.general.posterior import PosteriorEngine
    from seqhmm.engines.general.viterbi import Viterbi


def forward_engine(model: GeneralModel) -> Engine:
    """Give the quickest engine for ln P(x)."""
    return cached(model, forward_engine, lambda: engine_for(model))


def matrix_engine(model: GeneralModel) -> SparseForward:
    """Give the engine for whole Forward and Backward matrices, which keeps the silent states."""
    return cached(model, matrix_engine, lambda: SparseForward(model))


def viterbi_engine(model: GeneralModel) -> "Viterbi":
    """Give the engine for the most probable path."""
    from seqhmm.engines.general.viterbi import Viterbi

    return cached(model, viterbi_engine, lambda: Viterbi(model))


def posterior_engine(model: GeneralModel) -> "PosteriorEngine":
    """Give the engine for posterior probabilities."""
    from seqhmm.engines.general.posterior import PosteriorEngine

    return cached(model, posterior_engine, lambda: PosteriorEngine(model))


def posterior_matrix(model: GeneralModel, codes: np.ndarray, workers: Workers) -> tuple[np.ndarray, float]:
    """Give P(state | x) of one sequence as an array (residues, emitting states), and ln P(x)."""
    engine = posterior_engine(model)
    padded = aligned_zeros((len(codes), engine.width))
    (log_p,) = engine.run(codes, all_of(codes), padded, None, workers)
    return padded[:, : len(model.emitting_states)], float(log_p)


def _length_distribution(model: GeneralModel) -> LengthDistribution:
    return cached(model, _length_distribution, lambda: LengthDistribution(model, forward_engine(model)))


def log_length_probs(model: GeneralModel, lengths: np.ndarray, workers: Workers = SERIAL) -> np.ndarray:
    """Give ln P(L) for each length; 0 without an end state, where the length is taken as given."""
    if not model.has_end:
        return np.zeros(len(lengths))
    return _length_distribution(model).log_probs(lengths, workers)


def release_tables(model: GeneralModel) -> None:
    """Free the prepared tables that are large and quick to make again."""
    forward_engine(model).release()
    if model.has_end:
        _length_distribution(model).release()
