"""The correction of a hit and its domains for what their composition alone would score (null2)."""

import math
from typing import Any

import numpy as np

from seqhmm.engines.profile.domains import Domain
from seqhmm.kernels.constants import LN2

_NULL2_PRIOR = 1 / 256


def _bias(log_null2: Any) -> Any:
    return np.logaddexp(0, math.log(_NULL2_PRIOR) + log_null2)


class Correction:
    """For one sequence. Scores are in bits; that of the sequence is never above its Forward's.

    Attributes:
        domains: Each with its own corrected score.
    """

    def __init__(self, domains: list[Domain], length: int, null1: float) -> None:
        self._length, self._null1 = length, null1
        self._terms = np.reshape([(one.end - one.start, one.log_odds, one.log_null2) for one in domains], (-1, 3))
        self._own_bits = self._bits(self._terms)
        self.domains = list(zip(domains, self._own_bits.tolist(), strict=True))

    def _bits(self, terms: np.ndarray) -> Any:
        """From the residues, log-odds and null2 of a domain, or their sums over several."""
        residues, log_odds, log_null2 = terms.T
        outside = (self._length - residues) * math.log(self._length / (self._length + 3))
        return (log_odds + outside - self._null1 - _bias(log_null2)) / LN2

    def of_whole(self, log_odds: float) -> float:
        bits = (log_odds - self._null1) / LN2
        corrected = bits - _bias(self._terms[:, 2].sum()) / LN2
        # A biased span should not pull down the good domains beside it.
        good = self._terms[self._terms[:, 1] > self._terms[:, 2]]
        return max(corrected, min(self._bits(good.sum(axis=0)), bits)) if len(good) else corrected

    def of_clear_domains(self, log_odds: float) -> float:
        """Over a long record faint matches add up to a high score from composition alone, so they are left out.

        The best domain counts, and as many of the next best above 0 bits as raise the score.
        """
        ranked = np.argsort(-self._own_bits, kind="stable")[: max(np.count_nonzero(self._own_bits > 0), 1)]
        # Each domain's log-odds hold the moves in and out of a lone domain; a further one costs only a loop through J.
        saved = np.arange(len(ranked)) * math.log2(3 * self._length / 8)
        scores = self._bits(np.cumsum(self._terms[ranked], axis=0)) + saved
        return min(scores.max(initial=-math.inf), (log_odds - self._null1) / LN2)
