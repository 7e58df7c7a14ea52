"""Copies of a model whose draws score lower or higher than its own, and the bound that follows for chains."""

from typing import NamedTuple

import numpy as np

from seqhmm.api.hmm import HMM
from seqhmm.models.general import refitted
from seqhmm.significance.ambiguity import is_independent
from seqhmm.significance.curves import TIE

_LOG_ZERO = -1e9  # finite, so that a row of zeros can still be normalised
_LEAST_WEIGHT = 1e-150  # whose square is still a double
_SETTLING_STEPS = 30  # beyond the chain's order
# Up to a power of 1, Hölder's inequality covers the first residues, whose contexts are short.
_BOUNDING_POWERS = 2 ** (np.arange(-28, 0) / 2)


def _log_weights(emit: np.ndarray, base: np.ndarray, power: float) -> np.ndarray:
    """Return ln(base * (emit / base) ** power)."""
    with np.errstate(all="ignore"):
        return np.where(emit * base > 0, power * np.log(emit / base) + np.log(base), _LOG_ZERO)


def _normalised(logs: np.ndarray) -> np.ndarray:
    table = np.exp(logs - logs.max(axis=1, keepdims=True))
    return table / table.sum(axis=1, keepdims=True)


class _ChainTilt(NamedTuple):
    """One Markov chain's odds against another, raised to a power and weighted by the other."""

    log_weights: np.ndarray  # (contexts, letters) each with the worth of the context that it leads to
    log_growth: float  # at least that of the weights' sum over all sequences, per residue
    log_range: float  # of the contexts' worths

    @classmethod
    def of(cls, model: HMM, null: HMM, power: float) -> "_ChainTilt":
        """Tilt the pair. A context's worth is its entry in the weights' leading eigenvector."""
        order = max(model.order, null.order)
        letters = model.alphabet.size
        shape = letters**order, letters
        logs = _log_weights(
            np.resize(model.emission_tables[0], shape), np.resize(null.emission_tables[0], shape), power
        )
        weights = np.maximum(np.exp(logs - logs.max()), _LEAST_WEIGHT)
        worths = np.ones(len(weights))
        for _ in range(order + _SETTLING_STEPS):  # the power iteration
            worths = np.maximum(worths / worths.max(), _LEAST_WEIGHT)
            before = worths
            worths = np.einsum("cl,cl->c", weights, np.resize(before, shape))
        log_worths = np.log(before)
        log_growth = logs.max() + np.max(np.log(worths) - log_worths)
        return cls(logs + np.resize(log_worths, shape), log_growth, np.ptp(log_worths))


def are_chains(model: HMM, null: HMM) -> bool:
    """Whether both are Markov chains of one state."""
    return len(model.emitting_states) == len(null.emitting_states) == 1


class ChainBound:
    """Chernoff's bound on the tail of one Markov chain's score against another, at any length."""

    def __init__(self, model: HMM, null: HMM) -> None:
        self._order = max(model.order, null.order)
        tilts = (_ChainTilt.of(model, null, power) for power in _BOUNDING_POWERS)
        self._terms = [(tilt.log_growth, tilt.log_range) for tilt in tilts]  # not the tables, which are large

    def log_tails(self, scores: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """Return the least bound over the powers, as a log, for each score and length."""
        bounds = np.zeros(len(scores))
        steps = np.maximum(lengths - self._order, 0)
        for power, (log_growth, log_range) in zip(_BOUNDING_POWERS, self._terms, strict=True):
            bounds = np.minimum(bounds, steps * log_growth + log_range - power * (scores - TIE))
        return bounds


def tilted(model: HMM, null: HMM, power: float) -> HMM:
    """Copy the model, with its emissions' odds against the null raised to a power."""
    if are_chains(model, null):
        longer = model if model.order >= null.order else null
        return refitted(longer, longer.edges.weights, [_normalised(_ChainTilt.of(model, null, power).log_weights)])
    base = null.emission_tables[0] if is_independent(null) else model.alphabet.background[: model.alphabet.size]
    tables = [_normalised(_log_weights(emit, base, power)) for emit in model.emission_tables]
    return refitted(model, model.edges.weights, tables)
