"""P-values for general models: the chance that a null sequence of the same length scores as high.

At each length of a fixed grid, seeded samples are drawn from the null, and some from the model. A score s is the log
ratio of those two distributions, so the model's samples, weighted by exp(-s), measure the null's far tail. Each length
keeps the tail probabilities at fixed quantiles of both samples. These knots are interpolated between lengths, and then
along the score on the normal deviate z of the tail probability. That is a change of scale, not an assumption of shape.
"""

import math
from bisect import bisect_left, bisect_right
from functools import cache
from typing import NamedTuple

import numpy as np

from seqhmm.engines.sampler import Sampler
from seqhmm.engines.stretches import whole
from seqhmm.hmm import HMM
from seqhmm.parallel import Workers
from seqhmm.views import reverse_complement

SEED = 1998
GRID = sorted({*range(1, 33), *(base << shift for shift in range(4, 15) for base in (3, 4))})

_NULL_LEVELS, _MODEL_LEVELS = np.arange(-3.5, 3.51, 0.125), np.arange(-2.5, 3.51, 0.25)  # as normal deviates
_RESIDUES_AT_ONCE = 1 << 23
_TIE = 1e-9  # nats


def null_samples(length: int) -> int:
    return min(1 << 16, (1 << 27) // length)


@cache
def _normal_tail() -> tuple[np.ndarray, np.ndarray]:
    near, far = np.arange(-8, 37, 0.01), np.geomspace(37, 1e6, 4000)
    log_near = [math.log1p(-math.erfc(-z / 2**0.5) / 2) if z < 0 else math.log(math.erfc(z / 2**0.5) / 2) for z in near]
    return np.append(near, far), np.append(log_near, -(far**2) / 2 - np.log(far * (2 * math.pi) ** 0.5))


def _log_tail(z: np.ndarray) -> np.ndarray:
    return np.interp(z, *_normal_tail())


def _deviate(log_tail: np.ndarray) -> np.ndarray:
    z, known = _normal_tail()
    return np.interp(-log_tail, -known, z)


class Knots(NamedTuple):
    """Scores in nats with ln P(null scores as high). NaN marks a level that the samples do not reach."""

    null_scores: np.ndarray
    null_tails: np.ndarray
    model_scores: np.ndarray
    model_excess: np.ndarray  # the log tail plus the score, which changes only slowly with either


def _quantiles(scores: np.ndarray, levels: np.ndarray, fewest_above: int) -> np.ndarray:
    above = np.ceil(np.exp(_log_tail(levels)) * len(scores)).astype(int)
    values = np.sort(scores)[len(scores) - above]
    return np.where(np.isfinite(values) & (above >= fewest_above), values, np.nan)


def _stretched(quantiles: list[np.ndarray], levels: np.ndarray, known: list[int], length: int) -> np.ndarray:
    """Carry quantiles past the grid, from three lengths a factor of 4 apart.

    Their spread grows by its own power of the length. Their centre moves as b * L + c * ln L: the first term is that of
    a sum over residues, the second that of a feature that may lie anywhere. A term within noise is dropped.
    """
    core = (np.abs(levels) <= 1.5) & ~np.isnan(sum(quantiles))
    if core.sum() < 3:
        return np.full(len(levels), np.nan)
    spreads, centres = np.polyfit(levels[core], np.transpose(quantiles)[core], 1)
    spreads = np.maximum(spreads, _TIE)
    power = np.clip(np.log(spreads[2] / spreads[1]) / np.log(known[2] / known[1]), 0, 1)
    power = 0.5 if abs(power - 0.5) < 0.06 else power * (power > 0.06)
    error = 1.2 * spreads[2] / math.sqrt(null_samples(known[2]))
    (b, c) = np.linalg.solve(np.transpose([np.diff(known), np.diff(np.log(known))]), np.diff(centres))
    rise, lever = centres[2] - centres[1], (length - known[2]) / (known[2] - known[1])
    if not power and abs(b) * (known[2] - known[1]) < 5 * error:
        b, c, lever = 0, rise / math.log(known[2] / known[1]), 0
    elif abs(c) < 3 * error:
        b, c = rise / (known[2] - known[1]), 0
    # What is unknown of the centre widens the distribution.
    growth = math.hypot((length / known[2]) ** power, error * lever / spreads[2])
    centre = centres[2] + b * (length - known[2]) + c * math.log(length / known[2])
    return centre + (quantiles[2] - centres[2]) * growth


def _bridge(knots: Knots, null: np.ndarray, model: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Scores and deviates where neither sample reaches: the rising cubic that meets both with their slopes."""
    s, z = knots.null_scores[null], _deviate(knots.null_tails[null])
    far_s, excess = knots.model_scores[model], knots.model_excess[model]
    far_z = _deviate(excess[:1] - far_s[:1])[0]
    span, rise = far_s[0] - s[-1], far_z - z[-1]
    slopes = [1.0, 1.0]  # relative to the chord
    if len(np.unique(z[z > -1.5])) > 5:
        slopes[0] = span / rise / np.polyval(np.polyder(np.polyfit(z[z > -1.5], s[z > -1.5], 2)), z[-1])
    if len(np.unique(far_s[:8])) > 3:
        slopes[1] = span / rise * (1 - np.polyfit(far_s[:8] - far_s[0], excess[:8], 1)[0]) / (far_z + 1 / far_z)
    first, last = np.clip(slopes, 0.1, 3)
    t = np.linspace(0, 1, 50)[1:-1] ** 2
    return s[-1] + span * t, z[-1] + rise * (t**2 * (3 - 2 * t) + first * t * (1 - t) ** 2 - last * t**2 * (1 - t))


def _curve(knots: Knots) -> tuple[np.ndarray, np.ndarray]:
    """Rising scores, and the deviates of their tails."""
    null, model = ~np.isnan(knots.null_scores), ~np.isnan(knots.model_scores)
    s = np.append(knots.null_scores[null], knots.model_scores[model])
    z = _deviate(np.append(knots.null_tails[null], (knots.model_excess - knots.model_scores)[model]))
    edge = null.sum()
    if 0 < edge < len(s) and s[edge] > s[edge - 1] and z[edge] > z[edge - 1] + 0.5 and z[edge] > 1:
        s, z = (np.append(*pair) for pair in zip((s, z), _bridge(knots, null, model), strict=True))
    s, first = np.unique(s, return_index=True)
    return s, np.maximum.accumulate(z[first])


class Calibration:
    """Made for one model and null, as lengths come. A p-value depends on nothing but the length and the score."""

    def __init__(self, model: HMM, null: HMM, best_strand: bool) -> None:
        self._model, self._null, self._best_strand = model, null, best_strand
        self._samplers = Sampler(null), Sampler(model)
        self._knots: dict[int, Knots] = {}

    def _log_given_length(self, model: HMM, codes: np.ndarray, workers: Workers) -> np.ndarray:
        count, length = codes.shape
        starts = np.arange(count) * length
        log_p = model.engine.log_probs(codes.ravel(), whole(starts, starts + length), workers)
        return log_p - model.log_length_probs(np.array([length]), workers)

    def _sample(self, side: int, count: int, length: int, workers: Workers) -> np.ndarray:
        """For draws from the null (side 0) or the model: their scores, and ln of the model's share over the null's."""
        seeds = np.random.default_rng([SEED, side, length]).integers(1 << 63, size=count)
        parts = []
        for chunk in np.array_split(seeds, -(-count * length // _RESIDUES_AT_ONCE)):
            strands = [self._samplers[side].of_length(chunk, length, workers)[0]]
            if self._best_strand:
                strands.append(reverse_complement(strands[0].ravel(), self._model.alphabet).reshape(-1, length)[::-1])
            log_p, log_null = (
                np.array([self._log_given_length(m, np.ascontiguousarray(codes), workers) for codes in strands])
                for m in (self._model, self._null)
            )
            scores = np.where(log_p > -np.inf, log_p - log_null, -np.inf).max(axis=0)
            if side:  # half of the model's draws count as turned round, since either strand can win
                log_null[0, ::2] = log_null[-1, ::2]
            parts.append([scores, np.logaddexp.reduce(log_p) - math.log(len(strands)) - log_null[0]])
        return np.concatenate(parts, axis=1)

    def _simulate(self, length: int, workers: Workers) -> Knots:
        if length not in self._knots:
            counts = null_samples(length), max(null_samples(length) // 8, 512)
            with np.errstate(invalid="ignore"):
                null, model = (self._sample(side, count, length, workers) for side, count in enumerate(counts))
            scores, log_ratios = np.concatenate([null, model], axis=1)
            order = np.argsort(-scores, kind="stable")
            # Each draw is weighted as if from the mixture of both samples, which bounds every weight.
            log_weights = -np.logaddexp(math.log(counts[0]), math.log(counts[1]) + log_ratios[order])
            log_tails = np.minimum(np.logaddexp.accumulate(log_weights) - np.logaddexp.reduce(log_weights), 0)

            def tails(at: np.ndarray) -> np.ndarray:
                return log_tails[np.searchsorted(-scores[order], _TIE - at, "right") - 1]

            near, far = _quantiles(null[0], _NULL_LEVELS, 30), _quantiles(model[0], _MODEL_LEVELS, 2)
            self._knots[length] = Knots(near, tails(near), far, tails(far) + far)
        return self._knots[length]

    def _possible(self, candidates: range, workers: Workers) -> int | None:
        """The first of these lengths that both model and null can have."""
        lengths = np.array(candidates)
        log_p = self._model.log_length_probs(lengths, workers) + self._null.log_length_probs(lengths, workers)
        return next(iter(lengths[log_p > -np.inf].tolist()), None)

    def _beyond_the_grid(self, length: int, workers: Workers) -> Knots | None:
        known = list(filter(None, (self._possible(range(n, n + 60), workers) for n in GRID[-9::4])))
        if len(known) < 3:
            return None
        knots = [self._simulate(n, workers) for n in known]
        return knots[-1]._replace(
            null_scores=_stretched([k.null_scores for k in knots], _NULL_LEVELS, known, length),
            model_scores=_stretched([k.model_scores for k in knots], _MODEL_LEVELS, known, length),
        )

    def _at_length(self, length: int, workers: Workers) -> Knots | None:
        if length > GRID[-1]:
            return self._beyond_the_grid(length, workers)
        low, high = GRID[bisect_right(GRID, length) - 1], GRID[bisect_left(GRID, length)]
        shorter = self._possible(range(low, max(low - 60, 0), -1), workers)
        longer = self._possible(range(high, high + 60), workers)
        if shorter is None or longer is None or shorter == longer:
            nearest = self._possible(range(length, length + 60), workers)
            return self._simulate(nearest, workers) if nearest else None
        a, b = self._simulate(shorter, workers), self._simulate(longer, workers)
        share = (length - shorter) / (longer - shorter)
        return Knots(*(x + share * (y - x) for x, y in zip(a, b, strict=True)))

    def p_values(self, bits: np.ndarray, lengths: np.ndarray, letters: np.ndarray, workers: Workers) -> np.ndarray:
        """`letters` counts the unambiguous residues, which alone make a null sequence's length."""
        scores = bits * math.log(2)
        if self._null.has_end:  # compare sequences of one length, not the lengths
            with np.errstate(invalid="ignore"):
                shift = self._null.log_length_probs(lengths, workers) - self._model.log_length_probs(lengths, workers)
                scores = np.where(np.isfinite(scores), scores + shift, scores)
        # Markov's inequality, since the likelihood ratio has mean 1 under the null.
        log_p = np.minimum(math.log(1 + self._best_strand) - scores + _TIE, 0)
        rows = np.flatnonzero(np.isfinite(scores) & (letters > 0))
        rows = rows[np.argsort(letters[rows], kind="stable")]
        for same in np.split(rows, np.flatnonzero(np.diff(letters[rows])) + 1) if len(rows) else []:
            knots = self._at_length(int(letters[same[0]]), workers)
            s, z = _curve(knots) if knots else np.empty((2, 0))
            if len(s):
                asked = scores[same] - _TIE
                # Outside the knots the tail falls by at least one nat per nat.
                estimate = _log_tail(np.interp(asked, s, z)) + np.clip(asked, s[0], s[-1]) - asked
                log_p[same] = np.minimum(log_p[same], estimate)
        return np.exp(log_p)
