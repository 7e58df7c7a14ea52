"""The columns `p_value` and `p_is_bound`."""

import math

import numpy as np

from seqhmm.engines.residues import count_ambiguous
from seqhmm.kinds import kind_of
from seqhmm.kinds.interface import Evidence
from seqhmm.significance.calibration import Statistics
from seqhmm.support.arrays import indices_by_key
from seqhmm.support.parallel import Workers
from seqhmm.targets.targets import PLUS, Orientation, Targets
from seqhmm.tasks.score.schema import Scores
from seqhmm.tasks.score.scorer import Scorer

_SMALLEST = np.finfo(float).tiny
_RESIDUES_AT_ONCE = 1 << 22  # of stand-ins; overlapping windows can hold far more than their batch


def _blank_evidence(columns: dict[str, np.ndarray]) -> Evidence:
    """Evidence of no ambiguity. A row that is then marked as ambiguous, and given no statistics, gets p = 1."""
    lengths = columns["length"]
    scores = np.full(len(lengths), -np.inf)
    return Evidence(np.zeros(len(lengths), bool), Statistics(scores, lengths, scores.copy()))


class PValues:
    """Gives p-values in two steps: `evidence` while the codes are at hand, `add_to` where all threads can simulate."""

    def __init__(self, scorer: Scorer, best_strand: bool) -> None:
        scorer.require_p_values("--p-values")
        self._scorer = scorer
        self._best_strand = best_strand
        self._distributions = [
            kind_of(model).null_distribution(model, scorer.nulls[column], best_strand)
            for column, model in enumerate(scorer.library)
        ]
        self._minds_ambiguity = any(distribution.statistics for distribution in self._distributions)

    def evidence(
        self, targets: Targets, target_of_row: np.ndarray, columns: dict[str, np.ndarray], workers: Workers
    ) -> Evidence:
        """Find the rows that hold ambiguity codes, and the `Statistics` of those."""
        evidence = _blank_evidence(columns)
        if not self._minds_ambiguity:
            return evidence
        lengths = targets.lengths[target_of_row]  # of a pool, with the unknown residues between its records
        ambiguous = count_ambiguous(*targets.oriented(PLUS), self._scorer.library.alphabet)[target_of_row]
        evidence.is_ambiguous[:] = (ambiguous > 0) & np.isfinite(columns["bits"])
        testable = np.flatnonzero(evidence.is_ambiguous & (ambiguous < lengths))  # it takes a known letter
        # The better strand is chosen afresh, so there the stand-in is always made from the sequence as it was read.
        minus = columns["strand"].astype(bool) & (not self._best_strand)
        model_and_strand = 2 * columns["model"][testable] + minus[testable]
        for group in indices_by_key(model_and_strand):
            alike = testable[group]
            column = columns["model"][alike[0]]
            find_statistics = self._distributions[column].statistics
            if find_statistics is None:
                continue
            orientation = Orientation(minus=minus[alike[0]])
            for part in indices_by_key(np.cumsum(lengths[alike]) // _RESIDUES_AT_ONCE):
                rows = alike[part]
                codes, spans = targets.oriented(orientation, target_of_row[rows])
                for field, values in zip(evidence.statistics, find_statistics(codes, spans, workers), strict=True):
                    field[rows] = values
            self._scorer.release(column)
        return evidence

    def add_to(self, scores: Scores, workers: Workers) -> None:
        """Add both columns."""
        bits = scores.columns["bits"]
        models = scores.columns["model"]
        evidence = scores.evidence or _blank_evidence(scores.columns)
        p_values = np.empty(len(bits))
        is_bound = np.empty(len(bits), bool)
        for rows in indices_by_key(models):
            column = models[rows[0]]
            tails = self._distributions[column].tails(bits[rows], evidence.of_rows(rows), workers)
            p_values[rows] = tails.p_values
            is_bound[rows] = tails.is_bound
            self._scorer.release(column)
        # Only a sequence that the null forbids has a p-value of 0.
        underflows = (p_values < _SMALLEST) & (bits < math.inf)
        p_values[underflows] = _SMALLEST
        scores.columns["p_value"] = p_values
        scores.columns["p_is_bound"] = (is_bound | underflows).astype(np.int64)
