"""Tail probabilities between the knots that simulation gives.

They are interpolated on the normal deviate z of the tail. That is a change of scale, not an assumption of shape.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

SEED = 1998
TIE = 1e-9  # nats
LOG_SMALLEST = math.log(np.finfo(float).tiny)

_FEWEST_EFFECTIVE_DRAWS = 8  # for a relative error of about a third
_WIDEST_GAP = 1  # between knots that are interpolated, in deviates
_WIDEST_RELATIVE_GAP = 1 / 16  # the same far out, as a share of the deviate
_WIDEST_STEP = math.log(2)  # the same where the tail falls in steps, as a log ratio of tails
_TOLERANCE = math.log(3)
_LOG_BULK = math.log(0.05)

_MOST_NULL_DRAWS = 48_000
_MOST_NULL_RESIDUES = 90_000_000
_LAST_EXACT_DEVIATE = 37  # beyond it erfc underflows

# For extrapolation.
_CORE_DEVIATES = 1.5  # the quantiles this near the median give centre and spread
_FEWEST_CORE_LEVELS = 3
_POWER_NOISE = 0.06  # a power of the length this near 0 or 1/2 is taken to be just that
_CENTRE_ERROR = 1.2  # the standard error of a centre, over that of a mean
_LINEAR_TERM_ERRORS = 5  # standard errors that a term must exceed to be kept
_LOG_TERM_ERRORS = 3


def null_samples(length: int) -> int:
    """Return how many sequences of a length are drawn from the null."""
    return min(_MOST_NULL_DRAWS, _MOST_NULL_RESIDUES // length)


def _exact_log_tail(z: float) -> float:
    smaller_side = math.erfc(abs(z) / math.sqrt(2)) / 2
    return math.log1p(-smaller_side) if z < 0 else math.log(smaller_side)


@cache
def _normal_tail() -> tuple[np.ndarray, np.ndarray]:
    """Tabulate deviates z and ln P(Z >= z): exactly near the centre, and by Mills' ratio far out."""
    near = np.arange(-8, _LAST_EXACT_DEVIATE, 0.01)
    far = np.geomspace(_LAST_EXACT_DEVIATE, 1e6, 4000)
    log_near = [_exact_log_tail(z) for z in near]
    log_far = -(far**2) / 2 - np.log(far * math.sqrt(2 * math.pi))
    return np.append(near, far), np.append(log_near, log_far)


def log_tail(z: np.ndarray) -> np.ndarray:
    """Return ln P(Z >= z) for a standard normal Z."""
    deviates, log_tails = _normal_tail()
    return np.interp(z, deviates, log_tails)


def deviate(log_tails: np.ndarray) -> np.ndarray:
    """Invert `log_tail`."""
    z, known = _normal_tail()
    return np.interp(-log_tails, -known, z)


class Tails(NamedTuple):
    """Each score's ln P(null scores as high), and whether that is only an upper bound."""

    log_p: np.ndarray
    is_bound: np.ndarray

    def put(self, rows: np.ndarray, other: "Tails") -> None:
        """Overwrite these rows with the other tails."""
        self.log_p[rows] = other.log_p
        self.is_bound[rows] = other.is_bound


class Knots(NamedTuple):
    """Scores in nats with ln P(null scores as high). NaN marks a level that the draws do not reach."""

    scores: np.ndarray
    log_tails: np.ndarray


class WeightedDraws:
    """Scores, each with ln of the null's probability that it stands for."""

    def __init__(self, scores: np.ndarray, log_weights: np.ndarray) -> None:
        order = np.argsort(-scores, kind="stable")
        self._negated = -scores[order]
        log_sums = np.logaddexp.accumulate(log_weights[order])
        log_effective = 2 * log_sums - np.logaddexp.accumulate(2 * log_weights[order])
        sound = np.where(log_effective >= math.log(_FEWEST_EFFECTIVE_DRAWS), log_sums, np.nan)
        self._log_sums = log_sums
        self._log_tails = np.append(np.nan, sound)  # by the number of draws that score as high

    def scores_at(self, log_tails: np.ndarray) -> np.ndarray:
        """Find the highest score whose tail is at least each of these; NaN if that is not finite."""
        scores = -self._negated.take(np.searchsorted(self._log_sums, log_tails), mode="clip")
        return np.where(np.isfinite(scores), scores, np.nan)

    def log_tails(self, scores: np.ndarray) -> np.ndarray:
        """The log of the weight at or above each score; NaN where too few draws carry it."""
        above = np.searchsorted(self._negated, TIE - scores, "right")
        return np.where(np.isnan(scores), np.nan, self._log_tails[above])


def quantiles(scores: np.ndarray, levels: np.ndarray, fewest_above: int) -> np.ndarray:
    """Return the scores at levels given as normal deviates; NaN where fewer than `fewest_above` score as high."""
    above = np.ceil(np.exp(log_tail(levels)) * len(scores)).astype(int)
    values = np.sort(scores)[len(scores) - above]
    return np.where(np.isfinite(values) & (above >= fewest_above), values, np.nan)


def interpolated(knots: list[Knots], known: list[int], length: int) -> Knots:
    """Interpolate knots to a length, as a + b * L + c * ln L with one term for each known length."""
    ratios = np.array(known) / length
    terms = np.array([np.ones(len(known)), ratios - 1, np.log(ratios)])[: len(known)]
    shares = np.linalg.solve(terms, np.eye(len(known))[0])
    scores, log_tails = np.einsum("n,nij->ij", shares, np.array(knots))
    return Knots(scores, log_tails)


def extrapolated(known_quantiles: list[np.ndarray], levels: np.ndarray, known: list[int], length: int) -> np.ndarray:
    """Carry quantiles past the grid, from three lengths a factor of 4 apart.

    Their spread grows by its own power of the length. Their centre moves as b * L + c * ln L: the first term is that of
    a sum over residues, the second that of a feature that may lie anywhere. A term within noise is dropped.
    """
    core = (np.abs(levels) <= _CORE_DEVIATES) & ~np.isnan(sum(known_quantiles))
    if core.sum() < _FEWEST_CORE_LEVELS:
        return np.full(len(levels), np.nan)
    spreads, centres = np.polyfit(levels[core], np.transpose(known_quantiles)[core], 1)
    _, middle_length, last_length = known
    _, middle_centre, last_centre = centres
    _, middle_spread, last_spread = np.maximum(spreads, TIE)
    last_step = last_length - middle_length
    power = _rounded_power(np.log(last_spread / middle_spread) / np.log(last_length / middle_length))
    error = _CENTRE_ERROR * last_spread / math.sqrt(null_samples(last_length))

    b, c = np.linalg.solve(np.transpose([np.diff(known), np.diff(np.log(known))]), np.diff(centres))
    rise = last_centre - middle_centre
    lever = (length - last_length) / last_step  # how much the linear term magnifies an error
    if power == 0 and abs(b) * last_step < _LINEAR_TERM_ERRORS * error:
        b = 0
        c = rise / math.log(last_length / middle_length)
        lever = 0
    elif abs(c) < _LOG_TERM_ERRORS * error:
        b = rise / last_step
        c = 0
    centre = last_centre + b * (length - last_length) + c * math.log(length / last_length)
    # What is unknown of the centre widens the distribution.
    growth = math.hypot((length / last_length) ** power, error * lever / last_spread)
    return centre + (known_quantiles[-1] - last_centre) * growth


def _rounded_power(power: float) -> float:
    """Keep a measured power within 0 to 1, and prefer 0 (one feature) and 1/2 (a sum over residues)."""
    if power <= _POWER_NOISE:
        return 0
    if abs(power - 0.5) < _POWER_NOISE:
        return 0.5
    return min(power, 1)


class Curve:
    """The tail through some knots. In a wide gap between them, and past them, it is only bounded."""

    def __init__(self, *parts: Knots, blur: float = 0, has_steps: bool = False, jump: float = 0) -> None:
        """The knots' scores may be off by `blur` nats. If the tail `has_steps`, one may lie anywhere between two.

        If they may be off by a whole `jump` between two clusters of scores, every tail is only bounded.
        """
        self._blur = max(blur, jump)
        self._only_bounds = jump > 0
        scores, log_tails = np.concatenate(parts, axis=1)
        is_known = ~np.isnan(scores + log_tails)
        self._scores, first = np.unique(scores[is_known], return_index=True)
        self._deviates = np.maximum.accumulate(deviate(log_tails[is_known][first]))
        self._log_tails = log_tail(self._deviates)
        is_wide = np.diff(self._deviates) > np.maximum(_WIDEST_GAP, _WIDEST_RELATIVE_GAP * self._deviates[1:])
        if has_steps:
            is_wide |= -np.diff(self._log_tails) > _WIDEST_STEP
        # These go by the first knot at or above a score.
        self._is_gap = np.concatenate([self._log_tails[:1] < -_TOLERANCE, is_wide, [True]])
        self._ceilings = np.append(0, self._log_tails)
        self._next_scores = np.append(self._scores, np.inf)

    def floor(self, scores: np.ndarray) -> np.ndarray:
        """Return the log tail at the first knot at or above each score."""
        return np.append(self._log_tails, -np.inf)[np.searchsorted(self._scores, scores - self._blur)]

    def tails(self, scores: np.ndarray) -> Tails:
        """The tails for the low end of the blur. Where they fall steeply within it, that is only a bound."""
        if not self._blur:
            return self._through_knots(scores)
        if self._only_bounds:
            return Tails(self._through_knots(scores - self._blur).log_p, np.ones(scores.shape, bool))
        shifted = self._through_knots(scores + np.array([[-self._blur], [0], [self._blur]]))
        high, middle, low = map(Tails, *shifted)
        is_steep = high.is_bound | low.is_bound | (high.log_p - low.log_p > _TOLERANCE)
        # The bulk can be much narrower than the blur, which goes by the whole range.
        in_bulk = middle.log_p > _LOG_BULK
        log_p = np.where(in_bulk, middle.log_p, np.minimum(high.log_p, _LOG_BULK))
        return Tails(log_p, np.where(in_bulk, middle.is_bound, is_steep))

    def _through_knots(self, scores: np.ndarray) -> Tails:
        if not len(self._scores):
            return Tails(np.zeros(scores.shape), np.ones(scores.shape, bool))
        above = np.searchsorted(self._scores, scores)
        shortfall = np.maximum(self._scores[0] - scores, 0)
        estimate = log_tail(np.interp(scores, self._scores, self._deviates)) + shortfall
        at_knot = self._next_scores[above] < scores + 2 * TIE
        is_bound = self._is_gap[above] & ~at_knot
        return Tails(np.where(is_bound, self._ceilings[above], np.minimum(estimate, 0)), is_bound)
