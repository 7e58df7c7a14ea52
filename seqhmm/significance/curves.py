"""Tail probabilities between the knots that simulation gives.

They are interpolated on the normal deviate z of the tail. That is a change of scale, not an assumption of shape.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

TIE = 1e-9  # nats


def null_samples(length: int) -> int:
    return min(1 << 16, (1 << 27) // length)


@cache
def _normal_tail() -> tuple[np.ndarray, np.ndarray]:
    near, far = np.arange(-8, 37, 0.01), np.geomspace(37, 1e6, 4000)
    log_near = [math.log1p(-math.erfc(-z / 2**0.5) / 2) if z < 0 else math.log(math.erfc(z / 2**0.5) / 2) for z in near]
    return np.append(near, far), np.append(log_near, -(far**2) / 2 - np.log(far * (2 * math.pi) ** 0.5))


def log_tail(z: np.ndarray) -> np.ndarray:
    return np.interp(z, *_normal_tail())


def deviate(log_tails: np.ndarray) -> np.ndarray:
    z, known = _normal_tail()
    return np.interp(-log_tails, -known, z)


class Knots(NamedTuple):
    """Scores in nats with ln P(null scores as high). NaN marks a level that the samples do not reach."""

    null_scores: np.ndarray
    null_tails: np.ndarray
    model_scores: np.ndarray
    model_excess: np.ndarray  # the log tail plus the score, which changes only slowly with either


def quantiles(scores: np.ndarray, levels: np.ndarray, fewest_above: int) -> np.ndarray:
    above = np.ceil(np.exp(log_tail(levels)) * len(scores)).astype(int)
    values = np.sort(scores)[len(scores) - above]
    return np.where(np.isfinite(values) & (above >= fewest_above), values, np.nan)


def stretched(known_quantiles: list[np.ndarray], levels: np.ndarray, known: list[int], length: int) -> np.ndarray:
    """Carry quantiles past the grid, from three lengths a factor of 4 apart.

    Their spread grows by its own power of the length. Their centre moves as b * L + c * ln L: the first term is that of
    a sum over residues, the second that of a feature that may lie anywhere. A term within noise is dropped.
    """
    core = (np.abs(levels) <= 1.5) & ~np.isnan(sum(known_quantiles))
    if core.sum() < 3:
        return np.full(len(levels), np.nan)
    spreads, centres = np.polyfit(levels[core], np.transpose(known_quantiles)[core], 1)
    spreads = np.maximum(spreads, TIE)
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
    return centre + (known_quantiles[2] - centres[2]) * growth


def _bridge(knots: Knots, null: np.ndarray, model: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Scores and deviates where neither sample reaches: the rising cubic that meets both with their slopes."""
    s, z = knots.null_scores[null], deviate(knots.null_tails[null])
    far_s, excess = knots.model_scores[model], knots.model_excess[model]
    far_z = deviate(excess[:1] - far_s[:1])[0]
    span, rise = far_s[0] - s[-1], far_z - z[-1]
    slopes = [1.0, 1.0]  # relative to the chord
    if len(np.unique(z[z > -1.5])) > 5:
        slopes[0] = span / rise / np.polyval(np.polyder(np.polyfit(z[z > -1.5], s[z > -1.5], 2)), z[-1])
    if len(np.unique(far_s[:8])) > 3:
        slopes[1] = span / rise * (1 - np.polyfit(far_s[:8] - far_s[0], excess[:8], 1)[0]) / (far_z + 1 / far_z)
    first, last = np.clip(slopes, 0.1, 3)
    t = np.linspace(0, 1, 50)[1:-1] ** 2
    return s[-1] + span * t, z[-1] + rise * (t**2 * (3 - 2 * t) + first * t * (1 - t) ** 2 - last * t**2 * (1 - t))


def curve(knots: Knots) -> tuple[np.ndarray, np.ndarray]:
    """Rising scores, and the deviates of their tails."""
    null, model = ~np.isnan(knots.null_scores), ~np.isnan(knots.model_scores)
    s = np.append(knots.null_scores[null], knots.model_scores[model])
    z = deviate(np.append(knots.null_tails[null], (knots.model_excess - knots.model_scores)[model]))
    edge = null.sum()
    if 0 < edge < len(s) and s[edge] > s[edge - 1] and z[edge] > z[edge - 1] + 0.5 and z[edge] > 1:
        s, z = (np.append(*pair) for pair in zip((s, z), _bridge(knots, null, model), strict=True))
    return rising(s, z)


def rising(s: np.ndarray, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    s, first = np.unique(s, return_index=True)
    return s, np.maximum.accumulate(z[first])
