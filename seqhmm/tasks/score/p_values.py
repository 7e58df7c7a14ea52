"""The columns `p_value` and `p_is_bound`."""

import math

import numpy as np

from seqhmm.api.profile import Profile
from seqhmm.engines.residues import count_ambiguous
from seqhmm.significance.calibration import Calibration, Statistics
from seqhmm.support.arrays import indices_by_key
from seqhmm.support.parallel import Workers
from seqhmm.targets.targets import Targets
from seqhmm.tasks.score.scorer import Scorer

Columns = dict[str, np.ndarray]

_SMALLEST = np.finfo(float).tiny
_RESIDUES_AT_ONCE = 1 << 22  # of stand-ins; overlapping windows can hold far more than their batch


class PValues:
    """Gives p-values in two steps: `evidence` while the codes are at hand, `of` where every thread can simulate."""

    def __init__(self, scorer: Scorer, strand: str) -> None:
        scorer.require_calibration("--p-values")
        self._scorer = scorer
        self._library = scorer.library
        self._strand = strand
        self._calibrations = {
            column: scorer.calibration(column, strand == "best")
            for column, model in enumerate(scorer.library)
            if not isinstance(model, Profile)
        }

    def evidence(self, views: Targets, view: np.ndarray, columns: Columns, workers: Workers) -> Columns:
        """Which rows of general models hold ambiguity codes, and the `Statistics` of those."""
        unknown = np.zeros(len(views), np.int64)
        if self._calibrations:
            unknown = count_ambiguous(*views.on_strand(False), self._library.alphabet)
        lengths = columns["end"] - columns["start"]
        is_ambiguous = (unknown[view] > 0) & np.isfinite(columns["bits"])
        # Without a known letter there is nothing to test, and these values give 1.
        scores, known_scores = np.full((2, len(view)), -np.inf)
        found = Statistics(scores, lengths.copy(), known_scores)

        rows = np.flatnonzero(is_ambiguous & (unknown[view] < lengths))
        # The better strand is chosen afresh, so there the stand-in is always made from the sequence as it was read.
        minus = columns["strand"].astype(bool) & (self._strand != "best")
        for group in indices_by_key(2 * columns["model"][rows] + minus[rows]):
            alike = rows[group]
            column = columns["model"][alike[0]]
            calibration = self._calibrations.get(column)
            if calibration is None:
                continue
            for part in indices_by_key(np.cumsum(lengths[alike]) // _RESIDUES_AT_ONCE):
                some = alike[part]
                statistics = calibration.statistics(*views.on_strand(minus[some[0]], view[some]), workers)
                for field, values in zip(found, statistics, strict=True):
                    field[some] = values
            self._scorer.release(column)
        return {"is_ambiguous": is_ambiguous, **found._asdict()}

    def _of_general(
        self, calibration: Calibration, columns: Columns, rows: np.ndarray, workers: Workers
    ) -> tuple[np.ndarray, np.ndarray]:
        statistics = Statistics(*(columns[name][rows] for name in Statistics._fields))
        plain = ~columns["is_ambiguous"][rows]
        bits = columns["bits"][rows[plain]]
        statistics.scores[plain] = calibration.given_length(bits, statistics.lengths[plain], workers)
        log_p, is_bound = calibration.tails(statistics, workers)
        return np.exp(log_p), is_bound

    def of(self, columns: Columns, workers: Workers) -> Columns:
        """Both columns, for rows that have their `evidence`."""
        bits = columns["bits"]
        p_values = np.empty(len(bits))
        is_bound = np.zeros(len(bits), bool)
        for rows in indices_by_key(columns["model"]):
            column = columns["model"][rows[0]]
            if isinstance(model := self._library[column], Profile):
                p = model.p_values(bits[rows])
                p_values[rows] = p * (2 - p) if self._strand == "best" else p
            else:
                p_values[rows], is_bound[rows] = self._of_general(self._calibrations[column], columns, rows, workers)
                self._scorer.release(column)
        # Only a sequence that the null forbids has a p-value of 0.
        underflows = (p_values < _SMALLEST) & (bits < math.inf)
        p_values[underflows] = _SMALLEST
        return {"p_value": p_values, "p_is_bound": (is_bound | underflows).astype(np.int64)}
