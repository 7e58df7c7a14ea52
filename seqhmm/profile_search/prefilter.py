"""The first step of a search: only what has a good ungapped diagonal goes on."""

import math

import numpy as np

from seqhmm.api.profile import Profile
from seqhmm.kernels.compiler.simd import REGISTER_BYTES
from seqhmm.kernels.profile import ssv
from seqhmm.models.profile import log_null1
from seqhmm.sequences.spans import tasks
from seqhmm.support.memo import cached
from seqhmm.support.parallel import Workers

PREFILTER_P = 0.02  # the share of unrelated pairs that get through, as in hmmsearch
_UNITS = 3 / math.log(2)  # of the prefilter's bytes in a nat
_CELLS_PER_NANOSECOND = 100


def _table(profile: Profile) -> np.ndarray:
    def scores() -> np.ndarray:
        with np.errstate(divide="ignore"):
            return np.maximum(np.round(np.log(profile.odds.T) * _UNITS), -128).astype(np.int8)

    # Two nodes of -128 bring any score back to 0.
    ring = np.full((profile.odds.shape[1], -(-(profile.nodes + 2) // REGISTER_BYTES) * REGISTER_BYTES), -128, np.int8)
    ring[:, : profile.nodes] = cached(profile, _table, scores)
    return np.tile(ring, ssv.STRIP // ring.shape[1] + 2)[:, : ring.shape[1] + ssv.STRIP].copy()


def length_costs(lengths: np.ndarray) -> np.ndarray:
    """In the prefilter's units: what entering and leaving any profile cost, and null1."""
    return 2 * np.round(np.log((lengths + 3) / 3) * _UNITS) + 3 + (3 + log_null1(lengths)) * _UNITS


def passing(profile: Profile, codes: np.ndarray, spans: np.ndarray, costs: np.ndarray, workers: Workers) -> np.ndarray:
    """The positions of the spans that pass. `costs` are their `length_costs`."""
    table, best = _table(profile), np.empty(len(spans), np.int64)
    workers.each(
        lambda task: ssv.best_ungapped(table, codes, spans[task], best[task]),
        tasks(spans, profile.nodes / _CELLS_PER_NANOSECOND / 4),
    )
    location, slope = profile.calibration("MSV")
    needed = 3 * (location - math.log(-math.log1p(-PREFILTER_P)) / slope)
    needed += round(math.log(profile.nodes * (profile.nodes + 1) / 2) * _UNITS)
    return np.flatnonzero((best >= np.minimum(needed + costs, 255)) & (best > 0))
