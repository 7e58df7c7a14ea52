"""Tails where both the model and the null draw letters independently.

The score then follows from the counts of the letters. Counts are drawn from the null tilted towards the score and
weighted back, which takes no longer for a chromosome than for a read, and keeps the steps of a discrete score.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from seqhmm.significance import curves
from seqhmm.significance.curves import LOG_SMALLEST, SEED, TIE, Tails
from seqhmm.support.arrays import indices_by_key

_DRAWS = 4096
_POWERS = np.append(0, np.geomspace(1e-7, 1e5, 2000))
_RELATIVE_TIE = 1e-11  # the rounding of a long sum


def _rate(deviate: float, length: int) -> float:
    """Return the divergence per residue at which a tail has about this normal deviate."""
    return deviate**2 / (2 * length)


def _sums(counts: np.ndarray, logs: np.ndarray) -> np.ndarray:
    """Each row of `logs` summed over each row of `counts`. A letter that does not occur adds 0, even at -inf."""
    is_forbidden = np.isneginf(logs)
    sums = np.einsum("sk,nk->sn", np.where(is_forbidden, 0, logs), counts)
    return np.where(is_forbidden @ (counts > 0).T, -np.inf, sums)


class _Tilts(NamedTuple):
    """The null times one strand's odds raised to each of `_POWERS`."""

    letters: np.ndarray  # (powers, letters) the distributions
    means: np.ndarray  # the score per residue under each
    rates: np.ndarray  # the divergence of each from the null, in nats per residue

    @classmethod
    def of(cls, null: np.ndarray, log_odds: np.ndarray) -> "_Tilts":
        """Tilt the null's letters by their log odds."""
        is_allowed = np.isfinite(log_odds)
        finite_odds = np.where(is_allowed, log_odds, 0)
        logs = np.where(is_allowed, np.log(null) + np.outer(_POWERS, finite_odds), -np.inf)
        log_sums = np.logaddexp.reduce(logs, axis=1)
        letters = np.exp(logs - log_sums[:, None])
        means = letters @ finite_odds
        rates = np.maximum(_POWERS * means - log_sums, 0)
        return cls(letters, np.maximum.accumulate(means), np.maximum.accumulate(rates))

    def letters_at(self, rate: float, length: int) -> np.ndarray:
        """The tilt with this rate, but none so sharp that it draws only the best letters."""
        is_best = self.letters[-1] > 0
        is_varied = length * self.letters[:, ~is_best].sum(axis=1) >= 1
        sharpest = max(int(is_varied.sum()) - 1, 0)
        return self.letters[min(int(np.searchsorted(self.rates, rate)), sharpest)]


class IndependentTails:
    """Tail probabilities of a sum of log odds (strands, letters), or of the higher of two such sums."""

    def __init__(self, null: np.ndarray, log_odds: np.ndarray) -> None:
        self._null = null[null > 0]
        self._log_odds = log_odds[:, null > 0]
        self._tilts = [_Tilts.of(self._null, strand) for strand in self._log_odds]

    def _draw(self, band: int, length: int) -> curves.WeightedDraws:
        """Draw for the scores whose tails have normal deviates from about `band` to `band + 1`."""
        rng = np.random.default_rng([SEED, band, length])
        rate = _rate(band + 0.5, length)
        proposals = np.array([tilts.letters_at(rate, length) for tilts in self._tilts])
        counts = np.concatenate([rng.multinomial(length, letters, _DRAWS) for letters in proposals])
        with np.errstate(divide="ignore"):
            log_ratios = np.logaddexp.reduce(_sums(counts, np.log(proposals / self._null)))
        return curves.WeightedDraws(_sums(counts, self._log_odds).max(axis=0), -log_ratios - math.log(_DRAWS))

    def tails(self, scores: np.ndarray, length: int) -> Tails:
        """Return the tails of scores of one length. Where draws fail, Chernoff's bound stands in."""
        scores = scores - _RELATIVE_TIE * np.abs(scores) - TIE
        rates = np.min([np.interp(scores / length, tilts.means, tilts.rates) for tilts in self._tilts], axis=0)
        chernoff = np.minimum(math.log(len(self._tilts)) - length * rates, 0)
        found = Tails(chernoff, np.ones(len(scores), bool))
        bands = np.sqrt(2 * length * rates).astype(np.int64)
        draw = cache(lambda band: self._draw(band, length))
        representable = np.flatnonzero(chernoff > LOG_SMALLEST)
        for group in indices_by_key(bands[representable]):
            rows = representable[group]
            band = int(bands[rows[0]])
            log_p = draw(band).log_tails(scores[rows])
            # The next band's first value is a floor, so that noise cannot make a p-value rise with the score.
            next_rate = _rate(band + 1, length)
            edge = length * max(np.interp(next_rate, tilts.rates, tilts.means, right=np.inf) for tilts in self._tilts)
            floor = np.nan_to_num(draw(band + 1).log_tails(np.array([edge])), nan=-np.inf)
            is_sound = ~np.isnan(log_p)
            found.log_p[rows[is_sound]] = np.minimum(np.maximum(log_p[is_sound], floor), 0)
            found.is_bound[rows[is_sound]] = False
        return found
