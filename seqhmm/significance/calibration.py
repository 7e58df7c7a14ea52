"""P-values for general models: the chance that a null sequence of the same length scores as high.

Markov chains have a saddlepoint approximation. Where that does not serve, the null distribution is simulated at the
lengths of a fixed grid, and interpolated between them. A score that neither reaches gets an upper bound.
"""

import math
from bisect import bisect_left, bisect_right
from functools import cached_property
from typing import NamedTuple

import numpy as np

from seqhmm.api.hmm import HMM
from seqhmm.engines.general.by_model import log_length_probs
from seqhmm.significance import ambiguity, curves
from seqhmm.significance.chains import ChainPair, as_chain
from seqhmm.significance.curves import TIE, Curve, Knots, Tails
from seqhmm.significance.saddlepoint import Saddlepoint
from seqhmm.significance.simulation import MODEL_MEDIAN, NULL_LEVELS, TAIL_LEVELS, Simulator, null_deviation
from seqhmm.significance.strands import BetterStrand
from seqhmm.support.arrays import indices_by_key
from seqhmm.support.parallel import Workers

GRID = [base << shift for shift in range(3, 15) for base in (3, 4)]  # 24, 32, 48, ... 65,536

_BLUR = 0.01  # the error of an interpolated score, as a share of the null's standard deviation
_MOST_BLUR = 0.05  # nats
_MOST_BEND = 0.03  # of a smooth score's course over the lengths, as a share of the same deviation
_LEAST_JUMP = 10  # nats between neighbouring quantiles, and
_LEAST_JUMP_SHARE = 0.3  # of the deviation, which is over twice their usual distance
_LOG_FAR = math.log(1e-3)  # where the null's own draws run out
_LONGEST_PERIOD = 60  # of the lengths that a model can have
_CENTRAL_LEVELS = 4  # on each side of the model's median: one standard deviation
_EXTRAPOLATED_FROM = GRID[-9::4]  # three lengths a factor of 4 apart, as `curves.extrapolated` needs
_INTERPOLATED_FROM = 3  # lengths
_COMMON_ROWS = 8  # of one length in a batch, from which its curve is kept for later batches
_UP = 1
_DOWN = -1


class Statistics(NamedTuple):
    """What p-values go by. A sequence with ambiguity codes is represented by its stand-in."""

    bits: np.ndarray
    lengths: np.ndarray
    known_bits: np.ndarray  # of the known letters alone; -inf if all are known, or that is no true likelihood ratio
    known_lengths: np.ndarray  # with the unknown letters among them


class _LengthCurve(NamedTuple):
    """The tail at one length, and the score above which only sharper copies of the model refine it."""

    curve: Curve
    model_median: float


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


def _jump(knots: Knots) -> float:
    """Give the distance between the clusters that the null's scores fall into by their count of a very rare word, or 0.

    A level lies in different clusters at different lengths, so interpolation puts it between them.
    """
    gaps = np.diff(knots.scores[: len(NULL_LEVELS)])
    widest = float(gaps[~np.isnan(gaps)].max(initial=0))
    return widest if widest > max(_LEAST_JUMP, _LEAST_JUMP_SHARE * null_deviation(knots)) else 0


def _drop_stray_knots(knots: Knots, straight: Knots, deviation: float) -> None:
    """Drop the far knots that stray from the straight line between the two nearest lengths.

    A level that lies on different steps at different lengths would be thrown past both.
    """
    is_astray = np.abs(knots.scores - straight.scores) > max(_MOST_BEND * deviation, _MOST_BLUR)
    knots.log_tails[is_astray & (knots.log_tails < TAIL_LEVELS[0])] = np.nan


class Calibration:
    """The null distribution of one model's scores, worked out as scores and lengths come."""

    def __init__(self, model: HMM, null: HMM, best_strand: bool) -> None:
        self._model = model
        self._null = null
        self._strands = 2 if best_strand else 1
        self._obeys_bounds = not best_strand or _is_strand_symmetric(null)
        self._simulator = Simulator(model, null, self._strands)
        self._curves: dict[tuple[int, bool | None], _LengthCurve] = {}

    @cached_property
    def _period(self) -> int:
        """The step between lengths that are alike. A ring meets the other strand in a phase that the length sets."""
        if self._strands == 1:
            return 1
        return math.lcm(*(len(chain.turns) for chain in map(as_chain, (self._model, self._null)) if chain))

    def _possible(self, start: int, direction: int, like: int, workers: Workers) -> int | None:
        """Find the first length from `start`, _UP or _DOWN, that model and null can have, in the phase of `like`."""
        near = start + direction * np.arange(_LONGEST_PERIOD)
        near = near[(near > 0) & ((near - like) % self._period == 0)]
        if not len(near):
            return None
        log_p = log_length_probs(self._model, near, workers) + log_length_probs(self._null, near, workers)
        return next(iter(near[log_p > -np.inf].tolist()), None)

    def _beyond_the_grid(self, length: int, workers: Workers) -> Curve:
        """The bulk of the null's scores, extrapolated. Its tail is left to the bounds."""
        known = list(filter(None, (self._possible(n, _UP, length, workers) for n in _EXTRAPOLATED_FROM)))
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
            self._possible(GRID[below - 1], _DOWN, length, workers),
            self._possible(GRID[below], _DOWN, length, workers),
            self._possible(GRID[bisect_left(GRID, length)], _UP, length, workers),
        }
        known = sorted(filter(None, found))
        return known if len(known) == _INTERPOLATED_FROM and length not in known else [length]

    @cached_property
    def _saddlepoint(self) -> Saddlepoint | BetterStrand | None:
        pair = ChainPair.of(self._model, self._null)
        if pair is None:
            return None
        if self._strands == 1:
            return Saddlepoint.of(pair.plus)
        return BetterStrand.of(pair, _is_strand_symmetric(self._null))

    def _new_curve(self, length: int, sharp: bool | None, workers: Workers) -> _LengthCurve:
        """Make the curve of one length from draws of the null and the model, and of tilts unless `sharp` is None."""
        known = self._neighbours(length, workers)
        simulated = [self._simulator.knots(n, workers) for n in known]
        knots = curves.interpolated(simulated, known, length)
        blur = jump = 0.0
        if length not in known:
            deviation = null_deviation(knots)
            blur = min(_BLUR * deviation, _MOST_BLUR)
            jump = max(map(_jump, simulated))
            _drop_stray_knots(knots, curves.interpolated(simulated[1:], known[1:], length), deviation)
        parts = [knots]
        if sharp is not None:
            tilted = [self._simulator.tilted_knots(n, workers, sharp=sharp) for n in known]
            parts.append(curves.interpolated(tilted, known, length))
        curve = Curve(*parts, blur=blur, has_steps=_has_steps(knots), jump=jump)
        return _LengthCurve(curve, knots.scores[MODEL_MEDIAN])

    def _tails_at(self, scores: np.ndarray, length: int, workers: Workers) -> Tails:
        """Return the tails of scores of one length: from its curve, and from further draws where that only bounds."""
        if length > GRID[-1]:
            return self._beyond_the_grid(length, workers).tails(scores)

        def curve_for(sharp: bool | None) -> _LengthCurve:
            made = self._curves.get((length, sharp)) or self._new_curve(length, sharp, workers)
            if len(scores) >= _COMMON_ROWS:
                self._curves[length, sharp] = made
            return made

        curve, model_median = curve_for(None)
        found = curve.tails(scores)
        is_sharp = scores > model_median
        for sharp in set(is_sharp[found.is_bound].tolist()):
            far = np.flatnonzero(found.is_bound & (is_sharp == sharp))
            finer = curve_for(sharp).curve.tails(scores[far])
            # Between the same knots as before, so that p-values fall with the score.
            log_p = np.clip(finer.log_p, curve.floor(scores[far]), found.log_p[far])
            found.put(far, Tails(log_p, finer.is_bound))
        return found

    def _markov_bound(self, scores: np.ndarray) -> np.ndarray:
        """Markov's inequality, since a likelihood ratio has mean 1 under the null."""
        if not self._obeys_bounds:
            return np.zeros(len(scores))  # even for inf, since the null may forbid the other strand of its own draw
        return np.minimum(math.log(self._strands) - scores + TIE, 0)

    def _given_length(self, bits: np.ndarray, lengths: np.ndarray, workers: Workers) -> np.ndarray:
        """Convert bits to nats, without what the lengths themselves add against a null with an end state."""
        scores = bits * math.log(2)
        if not self._null.has_end:
            return scores
        with np.errstate(invalid="ignore"):
            shift = log_length_probs(self._null, lengths, workers) - log_length_probs(self._model, lengths, workers)
            return np.where(np.isfinite(scores), scores + shift, scores)

    def tails(self, statistics: Statistics, workers: Workers) -> Tails:
        """Return the log p-values, each of which depends on its own row alone."""
        lengths = statistics.lengths
        scores = self._given_length(statistics.bits, lengths, workers)
        bounds = self._markov_bound(scores)
        found = Tails(bounds.copy(), (scores > -np.inf) & (bounds > -np.inf) & (lengths > 0))
        rows = np.flatnonzero(found.is_bound & (bounds > curves.LOG_SMALLEST))
        if len(rows) and self._saddlepoint:
            is_short = lengths[rows] <= max(self._model.order, self._null.order, 1)
            is_left = is_short | (scores[rows] == np.inf)
            tried = rows[~is_left]
            approximation = self._saddlepoint.tails(scores[tried], lengths[tried])
            found.put(tried, Tails(approximation.log_p, approximation.is_bound))
            is_left[~is_left] = ~approximation.serves
            bounds[tried] = np.minimum(bounds[tried], approximation.log_p)
            rows = rows[is_left]
        for group in indices_by_key(lengths[rows]):
            same = rows[group]
            found.put(same, self._tails_at(scores[same] - TIE, int(lengths[same[0]]), workers))
        log_p = np.minimum(found.log_p, bounds)
        # Clear evidence in a few known letters is not lost among many drawn ones.
        known_bounds = self._markov_bound(self._given_length(statistics.known_bits, statistics.known_lengths, workers))
        is_clearer = (known_bounds < log_p) & (known_bounds < _LOG_FAR)
        return Tails(np.where(is_clearer, known_bounds, log_p), found.is_bound | is_clearer)
