"""The correction of a hit and its domains for what their composition alone would score (null2)."""

import math

import numpy as np

from seqhmm.engines.domains import Domain
from seqhmm.kernels.scaled import LN2

_NULL2_PRIOR = 1 / 256


def _bias(domains: list[Domain]) -> float:
    return float(np.logaddexp(0, math.log(_NULL2_PRIOR) + sum(domain.log_null2 for domain in domains)))


def corrected(domains: list[Domain], bits: float, length: int, null1: float) -> tuple[float, list[float]]:
    """The hit's bias, and each domain's own corrected score, in bits."""

    def score(chosen: list[Domain]) -> float:
        rest = (length - sum(domain.end - domain.start for domain in chosen)) * math.log(length / (length + 3))
        return (sum(domain.log_odds for domain in chosen) + rest - null1 - _bias(chosen)) / LN2

    bias = _bias(domains) / LN2
    # A biased stretch should not pull down the good domains beside it.
    if good := [domain for domain in domains if domain.log_odds > domain.log_null2]:
        bias = min(bias, max(bits - score(good), 0))
    return bias, [score([domain]) for domain in domains]
