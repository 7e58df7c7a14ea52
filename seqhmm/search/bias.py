"""The correction of a hit and its domains for what their composition alone would score (null2)."""

import math

import numpy as np

from seqhmm.engines.domains import Domain
from seqhmm.kernels.scaled import LN2

_NULL2_PRIOR = 1 / 256
_CLEAR_BITS = 0


def _bias(domains: list[Domain]) -> float:
    return float(np.logaddexp(0, math.log(_NULL2_PRIOR) + sum(domain.log_null2 for domain in domains)))


class Correction:
    """For one sequence. Corrected scores are in bits, and never above those of the `log_odds` of its Forward.

    Attributes:
        domains: Each with its own corrected score.
    """

    def __init__(self, domains: list[Domain], length: int, null1: float) -> None:
        self._all, self._length, self._null1 = domains, length, null1
        self.domains = [(domain, self._of([domain])) for domain in domains]

    def _of(self, chosen: list[Domain]) -> float:
        outside = self._length - sum(domain.end - domain.start for domain in chosen)
        log_odds = sum(domain.log_odds for domain in chosen) + outside * math.log(self._length / (self._length + 3))
        return (log_odds - self._null1 - _bias(chosen)) / LN2 if chosen else -math.inf

    def of_whole(self, log_odds: float) -> float:
        bits = (log_odds - self._null1) / LN2
        # A biased stretch should not pull down the good domains beside it.
        good = self._of([domain for domain in self._all if domain.log_odds > domain.log_null2])
        return max(bits - _bias(self._all) / LN2, min(good, bits))

    def of_clear_domains(self, log_odds: float) -> float:
        """Over a long record faint matches add up to a high score from composition alone, so they are left out."""
        clear = [domain for domain, bits in self.domains if bits > _CLEAR_BITS]
        # Each domain's log-odds hold the moves in and out of a lone domain; a further one costs only a loop through J.
        saved = max(len(clear) - 1, 0) * math.log2(3 * self._length / 8)
        return min(max([self._of(clear) + saved, *(bits for _, bits in self.domains)]), (log_odds - self._null1) / LN2)
