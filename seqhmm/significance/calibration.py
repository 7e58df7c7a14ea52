"""P-values for general models: the chance that a null sequence of the same length scores as high.

At each length of a fixed grid, seeded samples are drawn from the null, and some from the model. A score s is the log
ratio of those two distributions, so the model's samples, weighted by exp(-s), measure the null's far tail. Each length
keeps the tail probabilities at fixed quantiles of both samples. Scores between the two, or above the model's own, are
reached by drawing from tilted copies of it. A score that no draws reach gets an upper bound.
"""

import math
from bisect import bisect_left, bisect_right
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from seqhmm.api.hmm import HMM
from seqhmm.engines.general.by_model import forward_engine, log_length_probs
from seqhmm.engines.general.sampler import Sampler
from seqhmm.engines.residues import masked, reverse_complement
from seqhmm.sequences.spans import lengths, records, whole
from seqhmm.significance import ambiguity, curves
from seqhmm.significance.curves import SEED, TIE, Curve, Knots, Tails, WeightedDraws, null_samples
from seqhmm.significance.independent import IndependentTails
from seqhmm.significance.tilting import ChainBound, are_chains, tilted
from seqhmm.support.arrays import indices_by_key
from seqhmm.support.parallel import Workers

GRID = [base << shift for shift in range(3, 15) for base in (3, 4)]  # 24, 32, 48, ... 65,536

# Quantiles, as normal deviates.
_NULL_LEVELS = np.arange(-3.5, 3.51, 0.125)
_MODEL_LEVELS = np.arange(-2.5, 3.51, 0.25)
_MODEL_MEDIAN = len(_NULL_LEVELS) + int(np.searchsorted(_MODEL_LEVELS, 0))  # its place among the knots
_TILTED_LEVELS = np.arange(-1.5, 1.51, 0.5)
# Log tails that get a knot too. Those of a motif fall in steps, which quantiles of the model's draws would pass over.
_TAIL_LEVELS = np.arange(-5, -60, -0.5)

_BLUR = 0.01  # the error of an interpolated score, as a share of the null's standard deviation
_MOST_BLUR = 0.05  # nats
_MOST_BEND = 0.03  # of a smooth score's course over the lengths, as a share of the same deviation
_STEPS_TO_DOUBLE = 6  # among the powers
_BLUNT_POWERS = 2 ** (np.arange(-60, 1) / _STEPS_TO_DOUBLE)
_SHARP_POWERS = 2 ** (np.arange(43) / _STEPS_TO_DOUBLE)
_FEWEST_TILTED_DRAWS, _MOST_TILTED_DRAWS = 256, 1024
_DRAWS_PER_DEVIATE = 48  # further out the weights are less even
_REACH_OF_THE_NULL = 3  # the normal deviate up to which its own draws suffice
_LAST_LOG_TAIL = -1200  # so that two thirds of the length still reach the smallest double
_LOG_FAR = math.log(1e-3)  # where the null's own draws run out
_LONGEST_PERIOD = 60  # of the lengths that a model can have
_RESIDUES_AT_ONCE = 1 << 23
_NULL_STREAM, _MODEL_STREAM, _FIRST_TILTED_STREAM = range(3)


class _Draws(NamedTuple):
    """Simulated sequences, as what is needed of each."""

    scores: np.ndarray
    log_ratios: np.ndarray  # ln of its probability under a proposal over that under the null


class Statistics(NamedTuple):
    """What the p-values of sequences with ambiguity codes go by. Scores are in nats, given the length."""

    scores: np.ndarray  # of the stand-ins
    lengths: np.ndarray  # of the stand-ins
    known_scores: np.ndarray  # of the known letters alone; -inf where that is no true likelihood ratio


def _log_given_length(model: HMM, codes: np.ndarray, spans: np.ndarray, workers: Workers) -> np.ndarray:
    return forward_engine(model).log_probs(codes, spans, workers) - log_length_probs(model, lengths(spans), workers)


def _log_odds(log_p: np.ndarray, log_null: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return np.where(log_p > -np.inf, log_p - log_null, -np.inf)


def _is_strand_symmetric(null: HMM) -> bool:
    """Whether the other strand of a draw from the null is sure to be a draw from it too."""
    complement = null.alphabet.complement
    if complement is None or not ambiguity.is_independent(null):
        return False
    letters = null.emission_tables[0][0]
    return bool((letters == letters[complement[: len(letters)]]).all())


def _null_deviation(knots: Knots) -> float:
    """Roughly the standard deviation of the null's scores."""
    scores = knots.scores[: len(_NULL_LEVELS)]
    scores = scores[~np.isnan(scores)]
    return float(np.ptp(scores) / np.ptp(_NULL_LEVELS)) if len(scores) else 0


def _has_steps(knots: Knots) -> bool:
    """Whether many of the model's draws score nearly the same, as the exact copies of a motif do."""
    central = knots.scores[_MODEL_MEDIAN - 4 : _MODEL_MEDIAN + 5]
    return bool((np.abs(np.diff(central)) < _BLUR * _null_deviation(knots)).any())


def _follow_the_score(draws: _Draws) -> bool:
    """Whether the weights are nearly a function of the score. If not, the draws miss ways of reaching it."""
    if not np.isfinite(draws).all():
        return False
    spread = draws.scores - draws.scores.mean()
    slope = spread @ draws.log_ratios / (spread @ spread) if spread.std() > TIE else 0
    return bool(np.std(draws.log_ratios - slope * spread) <= 1)


class Calibration:
    """The null distribution of one model's scores, simulated as lengths come.

    A simulation is seeded by its length and kept only once it is whole, so neither an interrupt nor a second thread
    can change a later result.
    """

    def __init__(self, model: HMM, null: HMM, best_strand: bool) -> None:
        self._model, self._null = model, null
        self._strands = 2 if best_strand else 1
        self._obeys_bounds = not best_strand or _is_strand_symmetric(null)
        self._stand_ins = ambiguity.StandIns(model, null)
        self._knots: dict[int, Knots] = {}
        self._tilted_knots: dict[tuple[int, bool], Knots] = {}

    def _on_strands(self, codes: np.ndarray, spans: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        if self._strands == 1:
            return [(codes, spans)]
        _, starts, stops = spans.T
        minus = reverse_complement(codes, self._model.alphabet), whole(len(codes) - stops, len(codes) - starts)
        return [(codes, spans), minus]

    def _draw(self, source: HMM, proposal: HMM, stream: int, count: int, length: int, workers: Workers) -> _Draws:
        """Draws from `source`, which is the null or else the proposal."""
        seeds = np.random.default_rng([SEED, stream, length]).integers(1 << 63, size=count)
        sampler, parts = Sampler(source), []
        for chunk in np.array_split(seeds, -(-count * length // _RESIDUES_AT_ONCE)):
            codes, _ = sampler.of_length(chunk, length, workers)
            strands = self._on_strands(codes, records(np.arange(len(chunk) + 1) * length))
            log_p = {
                model: np.array([_log_given_length(model, *strand, workers) for strand in strands])
                for model in {self._model, self._null, proposal}
            }
            scores = _log_odds(log_p[self._model], log_p[self._null]).max(axis=0)
            log_null = log_p[self._null][0].copy()
            if stream != _NULL_STREAM:  # half of these draws count as turned round, since either strand can win
                log_null[::2] = log_p[self._null][-1, ::2]
            log_proposal = np.logaddexp.reduce(log_p[proposal]) - math.log(self._strands)
            parts.append([scores, _log_odds(log_proposal, log_null)])
        return _Draws(*np.concatenate(parts, axis=1))

    def _simulate(self, length: int, workers: Workers) -> Knots:
        """The knots of draws from the null and from the model. They go by null, model and tail levels."""
        if length in self._knots:
            return self._knots[length]
        null_count = null_samples(length)
        model_count = max(null_count // 8, 512)
        null = self._draw(self._null, self._model, _NULL_STREAM, null_count, length, workers)
        model = self._draw(self._model, self._model, _MODEL_STREAM, model_count, length, workers)
        scores, log_ratios = np.concatenate([null, model], axis=1)
        # Each draw is weighted as if from the mixture of both samples, which bounds every weight.
        log_weights = -np.logaddexp(math.log(null_count), math.log(model_count) + log_ratios)
        with np.errstate(invalid="ignore"):
            draws = WeightedDraws(scores, log_weights - np.logaddexp.reduce(log_weights))
        near = curves.quantiles(null.scores, _NULL_LEVELS, 30)
        far = curves.quantiles(model.scores, _MODEL_LEVELS, 2)
        at = np.concatenate([near, far, draws.scores_at(_TAIL_LEVELS)])
        return self._knots.setdefault(length, Knots(at, draws.log_tails(at)))

    def _simulate_tilted(self, length: int, sharp: bool, workers: Workers) -> Knots:
        """The knots of copies that score above the model (`sharp`) or below; NaN for a power needless or unsound."""
        if (length, sharp) in self._tilted_knots:
            return self._tilted_knots[length, sharp]
        powers = _SHARP_POWERS if sharp else _BLUNT_POWERS
        scores, log_tails = np.full((2, len(powers), len(_TILTED_LEVELS)), np.nan)
        deviation = max(_null_deviation(self._simulate(length, workers)), 1)
        for i, power in enumerate(powers):
            deviate = power * deviation
            if not sharp and deviate < _REACH_OF_THE_NULL:
                continue
            count = int(np.clip(_DRAWS_PER_DEVIATE * deviate, _FEWEST_TILTED_DRAWS, _MOST_TILTED_DRAWS))
            count = min(count, null_samples(length) // 4)
            proposal = tilted(self._model, self._null, power)
            draws = self._draw(proposal, proposal, _FIRST_TILTED_STREAM + i, count, length, workers)
            if not _follow_the_score(draws):
                break
            scores[i] = curves.quantiles(draws.scores, _TILTED_LEVELS, 1)
            log_tails[i] = WeightedDraws(draws.scores, -draws.log_ratios - math.log(count)).log_tails(scores[i])
            # A model that is sharp already, such as a motif, gains nothing from higher powers.
            gain = np.mean(scores[i] - scores[i - _STEPS_TO_DOUBLE]) if i >= _STEPS_TO_DOUBLE else np.inf
            if gain < draws.scores.std() / 2:
                break
            if -draws.log_ratios.min() < _LAST_LOG_TAIL or np.ptp(draws.scores) < TIE:
                break
        return self._tilted_knots.setdefault((length, sharp), Knots(scores.ravel(), log_tails.ravel()))

    def _possible(self, length: int, direction: int, workers: Workers) -> int | None:
        """The first length from this one, upwards (1) or downwards (-1), that both model and null can have."""
        near = length + direction * np.arange(_LONGEST_PERIOD)
        near = near[near > 0]
        log_p = log_length_probs(self._model, near, workers) + log_length_probs(self._null, near, workers)
        return next(iter(near[log_p > -np.inf].tolist()), None)

    def _beyond_the_grid(self, length: int, workers: Workers) -> Curve:
        """The bulk of the null's scores, extrapolated. Its tail is left to the bounds."""
        known = list(filter(None, (self._possible(n, 1, workers) for n in GRID[-9::4])))
        if len(known) < 3:
            return Curve(Knots(np.empty(0), np.empty(0)))
        knots = [self._simulate(n, workers) for n in known]
        scores = curves.stretched([k.scores[: len(_NULL_LEVELS)] for k in knots], _NULL_LEVELS, known, length)
        return Curve(Knots(scores, knots[-1].log_tails[: len(_NULL_LEVELS)]))

    def _neighbours(self, length: int, workers: Workers) -> list[int]:
        """The lengths to simulate for this one: itself, or two of the grid below it and one above."""
        if length <= GRID[1]:
            return [length]
        below = bisect_right(GRID, length) - 1
        found = {
            self._possible(GRID[below - 1], -1, workers),
            self._possible(GRID[below], -1, workers),
            self._possible(GRID[bisect_left(GRID, length)], 1, workers),
        }
        known = sorted(filter(None, found))
        return known if len(known) == 3 and length not in known else [length]

    @cached_property
    def _independent(self) -> IndependentTails | None:
        if not (ambiguity.is_independent(self._model) and ambiguity.is_independent(self._null)):
            return None
        null = self._null.emission_tables[0][0]
        with np.errstate(divide="ignore"):
            forward = _log_odds(np.log(self._model.emission_tables[0][0]), np.log(null))
        complement = self._model.alphabet.complement
        strands = [forward] if complement is None else [forward, forward[complement[: len(null)]]]
        log_odds = np.array(strands[: self._strands])
        highest = log_odds[:, null > 0].max(axis=1)
        return IndependentTails(null, log_odds) if np.isfinite(highest).all() else None

    def _tails_at(self, scores: np.ndarray, length: int, workers: Workers) -> Tails:
        if length > GRID[-1]:
            if self._independent:
                return self._independent.tails(scores, length)
            return self._beyond_the_grid(length, workers).tails(scores)

        known = self._neighbours(length, workers)
        simulated = [self._simulate(n, workers) for n in known]
        knots = curves.interpolated(simulated, known, length)
        blur = 0.0
        if length not in known:
            deviation = _null_deviation(knots)
            blur = min(_BLUR * deviation, _MOST_BLUR)
            # A level that lies on different steps at different lengths would be thrown past both.
            straight = curves.interpolated(simulated[1:], known[1:], length)
            is_astray = np.abs(knots.scores - straight.scores) > max(_MOST_BEND * deviation, _MOST_BLUR)
            knots.log_tails[is_astray & (knots.log_tails < _TAIL_LEVELS[0])] = np.nan
        through = partial(Curve, blur=blur, has_steps=_has_steps(knots))
        curve = through(knots)
        found = curve.tails(scores)
        if self._independent:
            far = np.flatnonzero(found.is_bound | (found.log_p < _LOG_FAR))
            finer = self._independent.tails(scores[far], length)
            ceiling = np.where(found.is_bound[far], 0, _LOG_FAR)
            found.put(far, finer._replace(log_p=np.minimum(finer.log_p, ceiling)))
            return found
        is_sharp = scores > knots.scores[_MODEL_MEDIAN]
        for sharp in set(is_sharp[found.is_bound].tolist()):
            far = np.flatnonzero(found.is_bound & (is_sharp == sharp))
            simulated = [self._simulate_tilted(n, sharp, workers) for n in known]
            finer = through(knots, curves.interpolated(simulated, known, length)).tails(scores[far])
            # Between the same knots as before, so that p-values fall with the score.
            found.put(far, finer._replace(log_p=np.clip(finer.log_p, curve.floor(scores[far]), found.log_p[far])))
        return found

    def _markov_bound(self, scores: np.ndarray) -> np.ndarray:
        """Markov's inequality, since a likelihood ratio has mean 1 under the null."""
        if not self._obeys_bounds:
            return np.where(scores == np.inf, -np.inf, 0)
        return np.minimum(math.log(self._strands) - scores + TIE, 0)

    @cached_property
    def _chain_bound(self) -> ChainBound:
        return ChainBound(self._model, self._null)

    def _scores(self, codes: np.ndarray, offsets: np.ndarray, workers: Workers) -> np.ndarray:
        scores = []
        for strand in self._on_strands(codes, records(offsets)):
            with np.errstate(invalid="ignore"):  # a length that the model cannot have
                log_p = _log_given_length(self._model, *strand, workers)
                scores.append(_log_odds(log_p, _log_given_length(self._null, *strand, workers)))
        return np.max(scores, axis=0)

    def statistics(self, codes: np.ndarray, spans: np.ndarray, workers: Workers) -> Statistics:
        """The statistics of spans that hold ambiguity codes. Each of those counts as unknown."""
        filled, offsets = self._stand_ins.of(codes, spans)
        scores = self._scores(filled, offsets, workers)
        known_scores = np.full(len(spans), -np.inf)
        if not self._null.order:  # a higher order scores what follows an unknown letter by a shortcut
            known = masked(codes, spans, self._model.alphabet.any, ambiguity.WHOLE_RUNS)
            known_scores = self._scores(*known, workers)
        # A stand-in that the null forbids says nothing about the sequence.
        return Statistics(np.where(scores < np.inf, scores, -np.inf), np.diff(offsets), known_scores)

    def given_length(self, bits: np.ndarray, lengths: np.ndarray, workers: Workers) -> np.ndarray:
        """Scores of the table in nats, without what the lengths themselves add against a null with an end state."""
        scores = bits * math.log(2)
        if not self._null.has_end:
            return scores
        with np.errstate(invalid="ignore"):
            shift = log_length_probs(self._null, lengths, workers) - log_length_probs(self._model, lengths, workers)
            return np.where(np.isfinite(scores), scores + shift, scores)

    def tails(self, statistics: Statistics, workers: Workers) -> Tails:
        """The log p-values, each of which depends on its own row alone."""
        scores, lengths, known_scores = statistics
        bounds = self._markov_bound(scores)
        found = Tails(bounds.copy(), np.isfinite(scores) & (lengths > 0))
        rows = np.flatnonzero(found.is_bound & (bounds > curves.LOG_SMALLEST))
        for group in indices_by_key(lengths[rows]):
            same = rows[group]
            found.put(same, self._tails_at(scores[same] - TIE, int(lengths[same[0]]), workers))
        log_p = np.minimum(found.log_p, bounds)
        long = np.flatnonzero(found.is_bound & (lengths > GRID[-1]))
        if len(long) and self._obeys_bounds and are_chains(self._model, self._null):
            chernoff = math.log(self._strands) + self._chain_bound.log_tails(scores[long], lengths[long])
            log_p[long] = np.minimum(log_p[long], chernoff)
        # Clear evidence in a few known letters is not lost among many drawn ones.
        known_bounds = self._markov_bound(known_scores)
        is_clearer = (known_bounds < log_p) & (known_bounds < _LOG_FAR)
        return Tails(np.where(is_clearer, known_bounds, log_p), found.is_bound | is_clearer)
