"""Tails of a sum over k-mers at any length, without simulation.

K(t) = ln E[exp(t * S)] is worked out at a ladder of powers t, each when a score first needs it, and interpolated. A
score's saddlepoint is the power under which it is the mean. Its tail is Barndorff-Nielsen's r* there, with Daniels'
second correction where scores lie on a lattice (Butler, Saddlepoint Approximations with Applications, chapter 1).
"""

import itertools
import math
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from seqhmm.engines.general.cumulants import ChainSum, Cumulants, cumulants
from seqhmm.significance.chains import lattice_span
from seqhmm.significance.curves import LOG_SMALLEST, TIE, log_tail

_UP = 1
_DOWN = -1
_LOG_MASS, _MEAN, _VARIANCE = range(3)

_STRIDE = 0.3  # between powers, times the standard deviation of a residue's score
_MOST_HALVINGS = 6  # of a stride
_MOST_RUNGS = 48
_POWER_DIGITS = 12  # so that a power which was too far once is known when it is tried again
_WIDEST_VARIANCE_RATIO = 2  # between neighbouring rungs
_MOST_BEND = 0.05  # of the variance between them, relative to itself
_LEAST_VARIANCE = 1e-12  # of a score that is not constant, relative to its square

_SHORTEST = 33  # residues; fewer have too few likely scores for a smooth tail
_MOST_SHAPE = 0.25  # squared skewness or excess kurtosis, as of a count with a mean of 4
_MOST_FAR_SHAPE = 1  # the same past `_LOG_REACH`, where a factor of 3 will do
_LOG_REACH = math.log(1e-3)  # a length is served only if its tails are sound at least so far
_LOG_NEGLIGIBLE = math.log(1e-4)  # a lower tail
_BACKWARDS = -0.5  # the share of the first stride up by which K is extrapolated down, which mostly spares those rungs
# Terms that lie only near a lattice, as with a genome's four letters, give steps that no correction follows.
_GRAIN_SLACK = 0.05  # of a step
_STEEPEST_GRAIN = 2  # ln of the ratio of the tails on both sides of a step
_NEWTON_STEPS = 4
_CENTRAL = 1e-3  # a deviate below which r* is taken at its limit
_RELATIVE_TIE = 1e-11  # the rounding of a long sum


class Approximation(NamedTuple):
    """Log tails of scores. Where they do not serve, they are only bounds."""

    log_p: np.ndarray
    is_bound: np.ndarray
    serves: np.ndarray  # which goes by the length alone


class _Piece:
    """K between two powers, for each of some lengths: the quintic with the cumulants at both."""

    def __init__(self, near: Cumulants, far: Cumulants, lengths: np.ndarray) -> None:
        self._power = near.power
        self._width = width = far.power - near.power
        self._log_mass, self._mean, variance = near.at(lengths)
        far_log_mass, self._far_mean, far_variance = far.at(lengths)
        # What the parabola from the near power leaves to be explained at the far one.
        square = variance * width**2 / 2
        value = far_log_mass - self._log_mass - self._mean * width - square
        slope = (self._far_mean - self._mean) * width - 2 * square
        bend = far_variance * width**2 - 2 * square
        self._coefficients = {
            2: square,
            3: 10 * value - 4 * slope + bend / 2,
            4: -15 * value + 7 * slope - bend,
            5: 6 * value - 3 * slope + bend / 2,
        }

    def _curved_part(self, share: np.ndarray | float, derivative: int) -> np.ndarray:
        """A derivative by the power of K less its tangent, at this share of the way."""
        result = np.zeros_like(self._mean)
        for degree in range(max(self._coefficients), derivative - 1, -1):
            result *= share
            if degree in self._coefficients:
                result += math.perm(degree, derivative) * self._coefficients[degree]
        return result / self._width**derivative

    def is_near_normal(self, most: np.ndarray) -> np.ndarray:
        """Whether the tilted score is nearly normal at both powers, as it is not where a few residues decide."""
        is_near = np.ones(len(self._mean), bool)
        for share in 0, 1:
            variance, third, fourth = (self._curved_part(share, derivative) for derivative in (2, 3, 4))
            is_near &= (third**2 < most * variance**3) & (np.abs(fourth) < most * variance**2)
        return is_near

    def at(self, share: float) -> tuple[float, np.ndarray, np.ndarray]:
        """Give the power at this share of the way, with K and the mean there."""
        step = share * self._width
        log_mass = self._log_mass + step * self._mean + self._curved_part(share, 0)
        return self._power + step, log_mass, self._mean + self._curved_part(share, 1)

    def log_tails(self, scores: np.ndarray, log_total: np.ndarray, span: float, least_share: float = 0) -> np.ndarray:
        """Return the tails of scores, or of the nearest between the two means, given K(0)."""
        excess = scores - self._mean
        share = np.clip(excess / (self._far_mean - self._mean), least_share, 1)
        for _ in range(_NEWTON_STEPS):
            error = self._curved_part(share, 1) - excess
            share = np.clip(share - error / (self._curved_part(share, 2) * self._width), least_share, 1)
        power = self._power + share * self._width
        value, slope, variance, third = (self._curved_part(share, derivative) for derivative in range(4))
        rate = (self._power * self._mean - self._log_mass + log_total) + (power * slope - value)
        root = np.sign(power) * np.sqrt(2 * np.maximum(rate, 0))
        wald = (2 * np.sinh(power * span / 2) / span if span else power) * np.sqrt(variance)
        correction = np.where(np.abs(root) < _CENTRAL, third / (6 * variance**1.5), np.log(wald / root) / root)
        return log_total + log_tail(root + correction)


def _is_smooth(near: Cumulants, far: Cumulants) -> bool:
    """Whether K can be interpolated between two powers."""
    low, high = sorted([near.growth[_VARIANCE], far.growth[_VARIANCE]])
    average = (far.growth[_MEAN] - near.growth[_MEAN]) / (far.power - near.power)
    return bool(0 < high <= _WIDEST_VARIANCE_RATIO * low and abs(average - (low + high) / 2) <= _MOST_BEND * average)


def _is_constant(mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
    return variance <= _LEAST_VARIANCE * mean**2 + TIE**2


def _next_rung(
    at_power: Callable[[float], Cumulants | None], near: Cumulants, last_stride: float, direction: int
) -> Cumulants | None:
    """Go one power further; None where the tilted chain gets caught in a repeat, or has nothing left to vary."""
    _, mean, variance = near.growth
    if _is_constant(mean, variance):
        return None
    stride = min(_STRIDE / math.sqrt(variance), 2 * last_stride)
    # A power of 1 gives the model itself. Repeats often take over soon after it, so it is not stepped across.
    if direction == _UP and (rest := 1 - near.power) > TIE:
        stride = rest / math.ceil(rest / stride)
    for _ in range(_MOST_HALVINGS):
        far = at_power(round(near.power + direction * stride, _POWER_DIGITS))
        if far is None and near.power >= 1:
            break
        if far and _is_smooth(near, far):
            return far
        stride /= 2
    return None


class Saddlepoint:
    """The tails of one sum. Its rungs depend on that alone, so neither other rows nor threads can change a result."""

    def __init__(self, make_chain: Callable[[], ChainSum]) -> None:
        self._make_chain = make_chain
        self._chain: ChainSum | None = None
        self._by_power: dict[float, Cumulants | None] = {}

    @classmethod
    def of(cls, make_chain: Callable[[], ChainSum]) -> "Saddlepoint | None":
        """Prepare for a sum whose tables are made when needed; None unless it is finite and forgets its start."""
        made = cls(make_chain)
        is_finite = all(terms.scores.max() < np.inf for terms in made.chain().all_terms)
        return made if is_finite and made._at_power(0) else None

    def chain(self) -> ChainSum:
        """Give the sum. Its tables are large, so they are kept only until the end of the next `tails`."""
        self._chain = chain = self._chain or self._make_chain()
        return chain

    @property
    def centre(self) -> Cumulants:
        """The cumulants of the sum itself, untilted."""
        centre = self._at_power(0)
        assert centre
        return centre

    @cached_property
    def _span(self) -> float:
        return lattice_span(self.chain())

    @cached_property
    def _grain(self) -> float:
        """The step of a lattice that the terms lie near, but not on; else 0."""
        return 0 if self._span else lattice_span(self.chain(), _GRAIN_SLACK)

    def _at_power(self, power: float) -> Cumulants | None:
        if power not in self._by_power:
            self._by_power[power] = cumulants(self.chain(), power)
        return self._by_power[power]

    def _ladder(self, direction: int) -> Iterator[tuple[Cumulants, Cumulants]]:
        """Yield each pair of neighbouring rungs, from the power 0 outwards."""
        near = self.centre
        stride = math.inf
        for _ in range(_MOST_RUNGS):
            far = _next_rung(self._at_power, near, stride, direction)
            if far is None:
                return
            yield near, far
            stride = abs(far.power - near.power)
            near = far

    def _upper_tails(self, scores: np.ndarray, lengths: np.ndarray) -> Approximation:
        """Climb until each score is passed and its length is judged. Scores below the mean get K(0)."""
        log_total, mean, _ = self.centre.at(lengths)
        middles = scores - self._span / 2
        is_above = middles >= mean
        found = Approximation(log_total.copy(), is_above.copy(), np.zeros(len(scores), bool))
        is_sound = lengths >= _SHORTEST  # on all pieces so far
        is_open = is_above.copy()
        rows = np.arange(len(scores))
        for near, far in self._ladder(_UP):
            log_mass, mean, _ = far.at(lengths[rows])
            is_sound &= far.power * self._grain < _STEEPEST_GRAIN
            most_shape = np.where(found.serves[rows], _MOST_FAR_SHAPE, _MOST_SHAPE)
            is_sound[rows] &= _Piece(near, far, lengths[rows]).is_near_normal(most_shape)
            found.serves[rows] |= is_sound[rows] & (log_mass - far.power * mean - log_total[rows] < _LOG_REACH)
            is_passed = middles[rows] < mean
            chernoff = np.minimum(found.log_p[rows], log_mass - far.power * scores[rows])
            found.log_p[rows] = np.where(is_open[rows], chernoff, found.log_p[rows])
            # For a score further out this is the tail at the far rung, which is a bound.
            inside = rows[is_open[rows] & is_sound[rows]]
            estimates = _Piece(near, far, lengths[inside]).log_tails(middles[inside], log_total[inside], self._span)
            found.log_p[inside] = np.fmin(found.log_p[inside], estimates)
            found.is_bound[rows[is_passed & is_sound[rows]]] = False
            is_open[rows] &= ~is_passed & (found.log_p[rows] > LOG_SMALLEST)
            rows = rows[is_open[rows] | (is_sound[rows] & ~found.serves[rows])]
            if not len(rows):
                break
        return found

    def _lower_tails(self, middles: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """Return ln P(S >= score) for scores below the mean."""
        log_total = self.centre.at(lengths)[_LOG_MASS]
        log_p = log_total.copy()
        rows = np.arange(len(middles))
        stretches = itertools.chain(
            ((rungs, _BACKWARDS) for rungs in itertools.islice(self._ladder(_UP), 1)),
            ((rungs, 1) for rungs in self._ladder(_DOWN)),
        )
        for rungs, last_share in stretches if len(rows) else ():
            power, log_mass, mean = _Piece(*rungs, lengths[rows]).at(last_share)
            is_passed = middles[rows] >= mean
            inside = rows[is_passed]
            piece = _Piece(*rungs, lengths[inside])
            estimates = piece.log_tails(middles[inside], log_total[inside], self._span, min(last_share, 0))
            log_p[inside] = np.fmin(log_p[inside], estimates)
            rows = rows[~is_passed & (log_mass - power * middles[rows] - log_total[rows] > _LOG_NEGLIGIBLE)]
            if not len(rows):
                break
        return log_p

    def tails(self, scores: np.ndarray, lengths: np.ndarray) -> Approximation:
        """Return the tails of scores, at lengths above the order."""
        scores = scores - _RELATIVE_TIE * np.abs(scores) - TIE
        _, mean, variance = self.centre.at(lengths)
        middles = scores - self._span / 2
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            found = self._upper_tails(scores, lengths)
            below = np.flatnonzero(found.serves & (middles < mean))
            found.log_p[below] = self._lower_tails(middles[below], lengths[below])
        self._chain = None
        is_constant = _is_constant(mean, variance)
        return Approximation(found.log_p, found.is_bound & ~is_constant, found.serves | is_constant)
