"""P-values for general models: the chance that a null sequence of the same length scores as high.

At each length of a fixed grid, seeded samples are drawn from the null, and some from the model. A score s is the log
ratio of those two distributions, so the model's samples, weighted by exp(-s), measure the null's far tail. Each length
keeps the tail probabilities at fixed quantiles of both samples. Scores above even the model's own are reached by
drawing from sharpened copies of it.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from seqhmm.engines.sampler import Sampler
from seqhmm.engines.stretches import whole
from seqhmm.grouping import grouped
from seqhmm.hmm import HMM
from seqhmm.parallel import Workers
from seqhmm.significance import curves
from seqhmm.significance.curves import TIE, Knots, null_samples
from seqhmm.views import reverse_complement

SEED = 1998
GRID = sorted({*range(1, 33), *(base << shift for shift in range(4, 15) for base in (3, 4))})

# Quantiles, as normal deviates.
_NULL_LEVELS, _MODEL_LEVELS = np.arange(-3.5, 3.51, 0.125), np.arange(-2.5, 3.51, 0.25)
_SHARP_LEVELS = np.arange(-1.5, 1.51, 0.5)
_POWERS = 2 ** np.arange(-3, 7.1, 0.5)
_SHARP_SAMPLES = 512
_RESIDUES_AT_ONCE = 1 << 23


def _sharpened(model: HMM, null: HMM, power: float) -> HMM:
    """The model with its emissions' odds against the null raised to a power: for one state, the exact tilt."""
    is_letters = len(null.emitting) == 1 and not null.order
    base: Any = null.emitting_states[0].emit if is_letters else model.alphabet.background[: model.alphabet.size]

    def tilted(emit: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            logs = np.where(emit * base > 0, power * np.log(emit / base) + np.log(base), -1e9)
        table = np.exp(logs - logs.max(axis=1, keepdims=True))
        return table / table.sum(axis=1, keepdims=True)

    return model.refitted(model.moves.weights, map(tilted, model.emissions))


class Calibration:
    """Made for one model and null, as lengths come. A p-value depends on nothing but the length and the score."""

    def __init__(self, model: HMM, null: HMM, best_strand: bool) -> None:
        self._model, self._null, self._best_strand = model, null, best_strand
        self._knots: dict[int, Knots] = {}
        self._sharp_knots: dict[int, np.ndarray] = {}

    def _log_given_length(self, model: HMM, codes: np.ndarray, workers: Workers) -> np.ndarray:
        count, length = codes.shape
        starts = np.arange(count) * length
        log_p = model.engine.log_probs(codes.ravel(), whole(starts, starts + length), workers)
        return log_p - model.log_length_probs(np.array([length]), workers)

    def _sample(self, side: int, count: int, length: int, workers: Workers) -> np.ndarray:
        """For draws from the null (side 0) or the model: their scores, and ln of the model's share over the null's."""
        seeds = np.random.default_rng([SEED, side, length]).integers(1 << 63, size=count)
        sampler, parts = Sampler(self._model if side else self._null), []
        for chunk in np.array_split(seeds, -(-count * length // _RESIDUES_AT_ONCE)):
            strands = [sampler.of_length(chunk, length, workers)[0].reshape(-1, length)]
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
                return log_tails[np.searchsorted(-scores[order], TIE - at, "right") - 1]

            near, far = curves.quantiles(null[0], _NULL_LEVELS, 30), curves.quantiles(model[0], _MODEL_LEVELS, 2)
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
            null_scores=curves.stretched([k.null_scores for k in knots], _NULL_LEVELS, known, length),
            model_scores=curves.stretched([k.model_scores for k in knots], _MODEL_LEVELS, known, length),
        )

    def _simulate_sharp(self, length: int, workers: Workers) -> np.ndarray:
        """Scores and log tails (2, powers, levels); NaN for a power whose weights are too uneven to trust."""
        if length not in self._sharp_knots:
            knots = np.full((2, len(_POWERS), len(_SHARP_LEVELS)), np.nan)
            for i, power in enumerate(_POWERS):
                sharp = _sharpened(self._model, self._null, power)
                seeds = np.random.default_rng([SEED, 2 + i, length]).integers(1 << 63, size=_SHARP_SAMPLES)
                codes = Sampler(sharp).of_length(seeds, length, workers)[0].reshape(-1, length)
                log_p, log_null, log_q = (
                    self._log_given_length(m, codes, workers) for m in (self._model, self._null, sharp)
                )
                if not np.isfinite(log_p + log_null).all():
                    break
                scores, log_weights = log_p - log_null, log_null - log_q
                spread = scores - scores.mean()
                slope = spread @ log_weights / (spread @ spread) if spread.std() > TIE else 0
                if np.std(log_weights - slope * spread) > 1:  # the weight should follow from the score
                    break
                knots[0, i] = curves.quantiles(scores, _SHARP_LEVELS, 1)
                knots[1, i] = [np.logaddexp.reduce(log_weights[scores >= at - TIE]) for at in knots[0, i]]
                knots[1, i] += math.log((1 + self._best_strand) / _SHARP_SAMPLES)
                if knots[1, i, 0] < -1500:
                    break
            self._sharp_knots[length] = knots
        return self._sharp_knots[length]

    def _between(self, simulate: Callable, length: int, workers: Workers) -> list[np.ndarray] | None:
        """What `simulate` gives at the neighbouring lengths of the grid, interpolated."""
        low, high = GRID[bisect_right(GRID, length) - 1], GRID[bisect_left(GRID, length)]
        shorter = self._possible(range(low, max(low - 60, 0), -1), workers)
        longer = self._possible(range(high, high + 60), workers)
        if shorter is None or longer is None or shorter == longer:
            nearest = self._possible(range(length, length + 60), workers)
            return list(simulate(nearest, workers)) if nearest else None
        share = (length - shorter) / (longer - shorter)
        return [a + share * (b - a) for a, b in zip(simulate(shorter, workers), simulate(longer, workers), strict=True)]

    def _log_tails(self, scores: np.ndarray, length: int, workers: Workers) -> np.ndarray:
        on_grid = length <= GRID[-1]
        knots = self._between(self._simulate, length, workers) if on_grid else self._beyond_the_grid(length, workers)
        s, z = curves.curve(Knots(*knots)) if knots else np.empty((2, 0))
        if not len(s):
            return np.zeros(len(scores))
        # Where the model's own draws end, the tail is known to fall by at least a nat per nat.
        falls = knots is not None and not np.isnan(knots[2]).all()
        bound = (
            curves.log_tail(np.interp(scores, s, z))
            + np.maximum(s[0] - scores, 0)
            - falls * np.maximum(scores - s[-1], 0)
        )
        if on_grid and scores.max() > s[-1] and (sharp := self._between(self._simulate_sharp, length, workers)):
            above = sharp[0] > s[-1]
            s, z = curves.rising(np.append(s, sharp[0][above]), np.append(z, curves.deviate(sharp[1][above])))
            return np.minimum(bound, curves.log_tail(np.interp(scores, s, z)) + np.maximum(s[0] - scores, 0))
        return bound

    @cached_property
    def context(self) -> int:
        """The residues after an unknown one that carry no evidence either."""
        # States that each emit one letter are a first-order chain by another name.
        return max(
            model.order or all(np.count_nonzero(table) == 1 for table in model.emissions)
            for model in (self._model, self._null)
        )

    def p_values(self, bits: np.ndarray, lengths: np.ndarray, evidence: np.ndarray, workers: Workers) -> np.ndarray:
        """`bits` is (2, n): as shown, and with every ambiguity code taken as unknown.

        `evidence` is the length of an unambiguous sequence with as many informative residues.
        """
        scores = bits * math.log(2)
        if self._null.has_end:  # compare sequences of one length, not the lengths
            with np.errstate(invalid="ignore"):
                shift = self._null.log_length_probs(lengths, workers) - self._model.log_length_probs(lengths, workers)
                scores = np.where(np.isfinite(scores), scores + shift, scores)
        # Markov's inequality, since the likelihood ratio has mean 1 under the null.
        log_p = np.minimum(math.log(1 + self._best_strand) - scores[0] + TIE, 0)
        rows = np.flatnonzero(np.isfinite(scores).all(axis=0) & (evidence > 0))
        for same in (rows[group] for group in grouped(evidence[rows])):
            log_p[same] = np.minimum(
                log_p[same], self._log_tails(scores[1, same] - TIE, int(evidence[same[0]]), workers)
            )
        return np.exp(log_p)
