"""P-values for general models: the chance that a null sequence of the same length scores as high.

The null distribution is simulated at the lengths of a fixed grid, and interpolated between them. A score that no
draws reach gets an upper bound.
"""

import math
from bisect import bisect_left, bisect_right
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from seqhmm.api.hmm import HMM
from seqhmm.engines.general.by_model import log_length_probs
from seqhmm.engines.residues import masked
from seqhmm.significance import ambiguity, curves
from seqhmm.significance.curves import TIE, Curve, Knots, Tails
from seqhmm.significance.independent import IndependentTails
from seqhmm.significance.simulation import MODEL_MEDIAN, NULL_LEVELS, TAIL_LEVELS, Simulator, log_ratio, null_deviation
from seqhmm.significance.tilting import ChainBound, are_chains
from seqhmm.support.arrays import indices_by_key
from seqhmm.support.parallel import Workers

GRID = [base << shift for shift in range(3, 15) for base in (3, 4)]  # 24, 32, 48, ... 65,536

_BLUR = 0.01  # the error of an interpolated score, as a share of the null's standard deviation
_MOST_BLUR = 0.05  # nats
_MOST_BEND = 0.03  # of a smooth score's course over the lengths, as a share of the same deviation
_LOG_FAR = math.log(1e-3)  # where the null's own draws run out
_LONGEST_PERIOD = 60  # of the lengths that a model can have
_CENTRAL_LEVELS = 4  # on each side of the model's median: one standard deviation
_EXTRAPOLATED_FROM = GRID[-9::4]  # three lengths a factor of 4 apart, as `curves.extrapolated` needs
_INTERPOLATED_FROM = 3  # lengths
_UP = 1
_DOWN = -1


class Statistics(NamedTuple):
    """What the p-values of sequences with ambiguity codes go by. Scores are in nats, given the length."""

    scores: np.ndarray  # of the stand-ins
    lengths: np.ndarray  # of the stand-ins
    known_scores: np.ndarray  # of the known letters alone; -inf where that is no true likelihood ratio


def _is_strand_symmetric(null: HMM) -> bool:
    """Whether the other strand of a draw from the null is sure to be a draw from it too."""
    complement = null.alphabet.complement
    if complement is None or not ambiguity.is_independent(null):
        return False
    letters = null.emission_tables[0][0]
    return bool((letters == letters[complement[: len(letters)]]).all())


def _has_steps(knots: Knots) -> bool:
    """Whether many of the model's draws score nearly the same, as the exact copies of a motif do."""
    central = knots.scores[MODEL_MEDIAN - _CENTRAL_LEVELS : MODEL_MEDIAN + _CENTRAL_LEVELS + 1]
    return bool((np.abs(np.diff(central)) < _BLUR * null_deviation(knots)).any())


def _drop_stray_knots(knots: Knots, straight: Knots, deviation: float) -> None:
    """Drop the far knots that stray from the straight line between the two nearest lengths.

    A level that lies on different steps at different lengths would be thrown past both.
    """
    is_astray = np.abs(knots.scores - straight.scores) > max(_MOST_BEND * deviation, _MOST_BLUR)
    knots.log_tails[is_astray & (knots.log_tails < TAIL_LEVELS[0])] = np.nan


class Calibration:
    """The null distribution of one model's scores, simulated as lengths come."""

    def __init__(self, model: HMM, null: HMM, best_strand: bool) -> None:
        self._model = model
        self._null = null
        self._strands = 2 if best_strand else 1
        self._obeys_bounds = not best_strand or _is_strand_symmetric(null)
        self._stand_ins = ambiguity.StandIns(model, null)
        self._simulator = Simulator(model, null, self._strands)

    def _possible(self, length: int, direction: int, workers: Workers) -> int | None:
        """Find the first length from this one, _UP or _DOWN, that both model and null can have."""
        near = length + direction * np.arange(_LONGEST_PERIOD)
        near = near[near > 0]
        log_p = log_length_probs(self._model, near, workers) + log_length_probs(self._null, near, workers)
        return next(iter(near[log_p > -np.inf].tolist()), None)

    def _beyond_the_grid(self, length: int, workers: Workers) -> Curve:
        """The bulk of the null's scores, extrapolated. Its tail is left to the bounds."""
        known = list(filter(None, (self._possible(n, _UP, workers) for n in _EXTRAPOLATED_FROM)))
        if len(known) < len(_EXTRAPOLATED_FROM):
            return Curve(Knots(np.empty(0), np.empty(0)))
        knots = [self._simulator.knots(n, workers) for n in known]
        scores = curves.extrapolated([k.scores[: len(NULL_LEVELS)] for k in knots], NULL_LEVELS, known, length)
        return Curve(Knots(scores, knots[-1].log_tails[: len(NULL_LEVELS)]))

    def _neighbours(self, length: int, workers: Workers) -> list[int]:
        """The lengths to simulate for this one: itself, or two of the grid below it and one above."""
        if length <= GRID[1]:
            return [length]
        below = bisect_right(GRID, length) - 1
        found = {
            self._possible(GRID[below - 1], _DOWN, workers),
            self._possible(GRID[below], _DOWN, workers),
            self._possible(GRID[bisect_left(GRID, length)], _UP, workers),
        }
        known = sorted(filter(None, found))
        return known if len(known) == _INTERPOLATED_FROM and length not in known else [length]

    @cached_property
    def _independent(self) -> IndependentTails | None:
        """The shortcut for a model and a null of independent letters, where it applies."""
        if not (ambiguity.is_independent(self._model) and ambiguity.is_independent(self._null)):
            return None
        null = self._null.emission_tables[0][0]
        with np.errstate(divide="ignore"):
            forward = log_ratio(np.log(self._model.emission_tables[0][0]), np.log(null))
        complement = self._model.alphabet.complement
        strands = [forward] if complement is None else [forward, forward[complement[: len(null)]]]
        log_odds = np.array(strands[: self._strands])
        highest = log_odds[:, null > 0].max(axis=1)
        return IndependentTails(null, log_odds) if np.isfinite(highest).all() else None

    def _tails_at(self, scores: np.ndarray, length: int, workers: Workers) -> Tails:
        """Return the tails of scores of one length: from its curve, and from further draws where that only bounds."""
        if length > GRID[-1]:
            if self._independent:
                return self._independent.tails(scores, length)
            return self._beyond_the_grid(length, workers).tails(scores)

        known = self._neighbours(length, workers)
        simulated = [self._simulator.knots(n, workers) for n in known]
        knots = curves.interpolated(simulated, known, length)
        blur = 0.0
        if length not in known:
            deviation = null_deviation(knots)
            blur = min(_BLUR * deviation, _MOST_BLUR)
            _drop_stray_knots(knots, curves.interpolated(simulated[1:], known[1:], length), deviation)
        curve_through = partial(Curve, blur=blur, has_steps=_has_steps(knots))
        curve = curve_through(knots)
        found = curve.tails(scores)
        if self._independent:
            far = np.flatnonzero(found.is_bound | (found.log_p < _LOG_FAR))
            finer = self._independent.tails(scores[far], length)
            ceiling = np.where(found.is_bound[far], 0, _LOG_FAR)
            found.put(far, Tails(np.minimum(finer.log_p, ceiling), finer.is_bound))
            return found
        is_sharp = scores > knots.scores[MODEL_MEDIAN]
        for sharp in set(is_sharp[found.is_bound].tolist()):
            far = np.flatnonzero(found.is_bound & (is_sharp == sharp))
            simulated = [self._simulator.tilted_knots(n, workers, sharp=sharp) for n in known]
            finer = curve_through(knots, curves.interpolated(simulated, known, length)).tails(scores[far])
            # Between the same knots as before, so that p-values fall with the score.
            log_p = np.clip(finer.log_p, curve.floor(scores[far]), found.log_p[far])
            found.put(far, Tails(log_p, finer.is_bound))
        return found

    def _markov_bound(self, scores: np.ndarray) -> np.ndarray:
        """Markov's inequality, since a likelihood ratio has mean 1 under the null."""
        if not self._obeys_bounds:
            return np.where(scores == np.inf, -np.inf, 0)
        return np.minimum(math.log(self._strands) - scores + TIE, 0)

    @cached_property
    def _chain_bound(self) -> ChainBound:
        return ChainBound(self._model, self._null)

    def statistics(self, codes: np.ndarray, spans: np.ndarray, workers: Workers) -> Statistics:
        """Compute the statistics of spans that hold ambiguity codes. Each of those counts as unknown."""
        filled, offsets = self._stand_ins.of(codes, spans)
        scores = self._simulator.scores(filled, offsets, workers)
        known_scores = np.full(len(spans), -np.inf)
        if not self._null.order:  # a higher order scores what follows an unknown letter by a shortcut
            known_codes, known_offsets = masked(codes, spans, self._model.alphabet.any, ambiguity.WHOLE_RUNS)
            known_scores = self._simulator.scores(known_codes, known_offsets, workers)
        # A stand-in that the null forbids says nothing about the sequence.
        return Statistics(np.where(scores < np.inf, scores, -np.inf), np.diff(offsets), known_scores)

    def given_length(self, bits: np.ndarray, lengths: np.ndarray, workers: Workers) -> np.ndarray:
        """Convert bits to nats, without what the lengths themselves add against a null with an end state."""
        scores = bits * math.log(2)
        if not self._null.has_end:
            return scores
        with np.errstate(invalid="ignore"):
            shift = log_length_probs(self._null, lengths, workers) - log_length_probs(self._model, lengths, workers)
            return np.where(np.isfinite(scores), scores + shift, scores)

    def tails(self, statistics: Statistics, workers: Workers) -> Tails:
        """Return the log p-values, each of which depends on its own row alone."""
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
