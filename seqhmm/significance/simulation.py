"""Knots of the null distribution of a model's scores at one length, by importance sampling.

Seeded samples are drawn from the null, and some from the model. A score s is the log ratio of those two distributions,
so the model's samples, weighted by exp(-s), measure the null's far tail. The knots are the tail probabilities at fixed
quantiles of both samples. Scores between the two, or above the model's own, are reached by drawing from tilted copies
of it.
"""

import math
from typing import NamedTuple

import numpy as np

from seqhmm.api.hmm import HMM
from seqhmm.engines.general.by_model import forward_engine, log_length_probs
from seqhmm.engines.general.sampler import Sampler
from seqhmm.engines.residues import reverse_complement
from seqhmm.models.general import refitted
from seqhmm.sequences.spans import lengths, records, whole
from seqhmm.significance import curves
from seqhmm.significance.ambiguity import is_independent
from seqhmm.significance.curves import SEED, TIE, Knots, WeightedDraws, null_samples
from seqhmm.support.parallel import Workers

# Quantiles, as normal deviates.
NULL_LEVELS = np.arange(-3.5, 3.51, 0.125)
_MODEL_LEVELS = np.arange(-2.5, 3.51, 0.25)
MODEL_MEDIAN = len(NULL_LEVELS) + int(np.searchsorted(_MODEL_LEVELS, 0))  # its place among the knots
_TILTED_LEVELS = np.arange(-1.5, 1.51, 0.5)
# Log tails that get a knot too. Those of a motif fall in steps, which quantiles of the model's draws would pass over.
TAIL_LEVELS = np.arange(-5, -60, -0.5)

_STEPS_TO_DOUBLE = 6  # among the powers
_BLUNT_POWERS = 2 ** (np.arange(-60, 1) / _STEPS_TO_DOUBLE)
_SHARP_POWERS = 2 ** (np.arange(43) / _STEPS_TO_DOUBLE)

_NULL_DRAWS_PER_MODEL_DRAW = 8
_NULL_DRAWS_PER_TILTED_DRAW = 4  # at least
_FEWEST_MODEL_DRAWS = 512
_FEWEST_TILTED_DRAWS = 256
_MOST_TILTED_DRAWS = 1024
_DRAWS_PER_DEVIATE = 48  # further out the weights are less even
_FEWEST_NULL_DRAWS_ABOVE = 30  # a quantile, for it to be a knot
_FEWEST_MODEL_DRAWS_ABOVE = 2
_REACH_OF_THE_NULL = 3  # the normal deviate up to which its own draws suffice
_LAST_LOG_TAIL = -1200  # so that two thirds of the length still reach the smallest double
_RESIDUES_AT_ONCE = 1 << 23
_LOG_ZERO = -1e9  # finite, so that a row of zeros can still be normalised

# Each sample has random numbers of its own.
_NULL_SAMPLE, _MODEL_SAMPLE, _FIRST_TILTED_SAMPLE = range(3)


class _Draws(NamedTuple):
    """The scores of simulated sequences, and what weights them."""

    scores: np.ndarray
    log_ratios: np.ndarray  # ln of its probability under a proposal over that under the null


def _log_given_length(model: HMM, codes: np.ndarray, spans: np.ndarray, workers: Workers) -> np.ndarray:
    return forward_engine(model).log_probs(codes, spans, workers) - log_length_probs(model, lengths(spans), workers)


def _log_ratio(log_p: np.ndarray, log_null: np.ndarray) -> np.ndarray:
    """Return ln(p / null). What is impossible under the model scores -inf, whatever the null says."""
    with np.errstate(invalid="ignore"):
        return np.where(log_p > -np.inf, log_p - log_null, -np.inf)


def null_deviation(knots: Knots) -> float:
    """Estimate the standard deviation of the null's scores."""
    scores = knots.scores[: len(NULL_LEVELS)]
    scores = scores[~np.isnan(scores)]
    return float(np.ptp(scores) / np.ptp(NULL_LEVELS)) if len(scores) else 0


def _tilted(model: HMM, null: HMM, power: float) -> HMM:
    """Copy the model, with its emissions' odds against the null's letters raised to a power."""
    base = null.emission_tables[0] if is_independent(null) else model.alphabet.background[: model.alphabet.size]
    tables = []
    for emit in model.emission_tables:
        with np.errstate(all="ignore"):
            logs = np.where(emit * base > 0, power * np.log(emit / base) + np.log(base), _LOG_ZERO)
        weights = np.exp(logs - logs.max(axis=1, keepdims=True))
        tables.append(weights / weights.sum(axis=1, keepdims=True))
    return refitted(model, model.edges.weights, tables)


def _follow_the_score(draws: _Draws) -> bool:
    """Whether the weights are nearly a function of the score. If not, the draws miss ways of reaching it."""
    if not np.isfinite(draws).all():
        return False
    spread = draws.scores - draws.scores.mean()
    slope = spread @ draws.log_ratios / (spread @ spread) if spread.std() > TIE else 0
    return bool(np.std(draws.log_ratios - slope * spread) <= 1)


class Simulator:
    """Simulates the scores of one model against one null, and keeps the knots of each length.

    A simulation is seeded by its length and kept only once it is whole, so neither an interrupt nor a second thread
    can change a later result.
    """

    def __init__(self, model: HMM, null: HMM, strands: int) -> None:
        self._model = model
        self._null = null
        self._strands = strands
        self._knots: dict[int, Knots] = {}
        self._tilted_knots: dict[tuple[int, bool], Knots] = {}

    def _on_strands(self, codes: np.ndarray, spans: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """Return the codes and spans of each strand that counts."""
        if self._strands == 1:
            return [(codes, spans)]
        _, starts, stops = spans.T
        minus_spans = whole(len(codes) - stops, len(codes) - starts)
        return [(codes, spans), (reverse_complement(codes, self._model.alphabet), minus_spans)]

    def _draw(self, source: HMM, proposal: HMM, sample: int, count: int, length: int, workers: Workers) -> _Draws:
        """Draw from `source`, which is the null or else the proposal."""
        seeds = np.random.default_rng([SEED, sample, length]).integers(1 << 63, size=count)
        sampler = Sampler(source)
        parts = []
        for chunk in np.array_split(seeds, -(-count * length // _RESIDUES_AT_ONCE)):
            codes, _ = sampler.of_length(chunk, length, workers)
            strands = self._on_strands(codes, records(np.arange(len(chunk) + 1) * length))
            log_p = {
                model: np.array([_log_given_length(model, strand, spans, workers) for strand, spans in strands])
                for model in {self._model, self._null, proposal}
            }
            scores = _log_ratio(log_p[self._model], log_p[self._null]).max(axis=0)
            log_null = log_p[self._null][0].copy()
            if (
                sample != _NULL_SAMPLE
            ):  # half of these draws count as their reverse complements, since either strand can win
                log_null[::2] = log_p[self._null][-1, ::2]
            log_proposal = np.logaddexp.reduce(log_p[proposal]) - math.log(self._strands)
            parts.append([scores, _log_ratio(log_proposal, log_null)])
        scores, log_ratios = np.concatenate(parts, axis=1)
        return _Draws(scores, log_ratios)

    def knots(self, length: int, workers: Workers) -> Knots:
        """Simulate the null and the model. The knots go by null, model and tail levels."""
        if length in self._knots:
            return self._knots[length]
        null_count = null_samples(length)
        model_count = max(null_count // _NULL_DRAWS_PER_MODEL_DRAW, _FEWEST_MODEL_DRAWS)
        null = self._draw(self._null, self._model, _NULL_SAMPLE, null_count, length, workers)
        model = self._draw(self._model, self._model, _MODEL_SAMPLE, model_count, length, workers)
        scores, log_ratios = np.concatenate([null, model], axis=1)
        # Each draw is weighted as if from the mixture of both samples, which bounds every weight.
        log_weights = -np.logaddexp(math.log(null_count), math.log(model_count) + log_ratios)
        with np.errstate(invalid="ignore"):
            draws = WeightedDraws(scores, log_weights - np.logaddexp.reduce(log_weights))
        near = curves.quantiles(null.scores, NULL_LEVELS, _FEWEST_NULL_DRAWS_ABOVE)
        far = curves.quantiles(model.scores, _MODEL_LEVELS, _FEWEST_MODEL_DRAWS_ABOVE)
        at = np.concatenate([near, far, draws.scores_at(TAIL_LEVELS)])
        return self._knots.setdefault(length, Knots(at, draws.log_tails(at)))

    def tilted_knots(self, length: int, workers: Workers, *, sharp: bool) -> Knots:
        """Simulate copies that score above the model (`sharp`) or below; NaN for a power needless or unsound."""
        if (length, sharp) in self._tilted_knots:
            return self._tilted_knots[length, sharp]
        powers = _SHARP_POWERS if sharp else _BLUNT_POWERS
        scores, log_tails = np.full((2, len(powers), len(_TILTED_LEVELS)), np.nan)
        deviation = max(null_deviation(self.knots(length, workers)), 1)
        for i, power in enumerate(powers):
            deviate = power * deviation
            if not sharp and deviate < _REACH_OF_THE_NULL:
                continue
            count = int(np.clip(_DRAWS_PER_DEVIATE * deviate, _FEWEST_TILTED_DRAWS, _MOST_TILTED_DRAWS))
            count = min(count, null_samples(length) // _NULL_DRAWS_PER_TILTED_DRAW)
            proposal = _tilted(self._model, self._null, power)
            draws = self._draw(proposal, proposal, _FIRST_TILTED_SAMPLE + i, count, length, workers)
            if not _follow_the_score(draws):
                break
            scores[i] = curves.quantiles(draws.scores, _TILTED_LEVELS, fewest_above=1)
            log_tails[i] = WeightedDraws(draws.scores, -draws.log_ratios - math.log(count)).log_tails(scores[i])
            # A model that is sharp already, such as a motif, gains nothing from higher powers.
            gain = np.mean(scores[i] - scores[i - _STEPS_TO_DOUBLE]) if i >= _STEPS_TO_DOUBLE else np.inf
            if gain < draws.scores.std() / 2:
                break
            if -draws.log_ratios.min() < _LAST_LOG_TAIL or np.ptp(draws.scores) < TIE:
                break
        return self._tilted_knots.setdefault((length, sharp), Knots(scores.ravel(), log_tails.ravel()))
