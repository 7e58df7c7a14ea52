"""The column `p_value`."""

from dataclasses import replace

import numpy as np

from seqhmm.grouping import grouped
from seqhmm.kernels import letters
from seqhmm.parallel import Workers
from seqhmm.profile import Profile
from seqhmm.scoring.scorer import Scorer, to_bits
from seqhmm.views import Views

Columns = dict[str, np.ndarray]


class PValues:
    """In two steps: `evidence` while the codes are at hand, `of` where every thread can help with a simulation."""

    def __init__(self, scorer: Scorer, strand: str) -> None:
        scorer.require_calibration("--p-values")
        self._scorer, self._strand = scorer, strand
        self._calibrations = [
            None if isinstance(model, Profile) else scorer.calibration(column, strand == "best")
            for column, model in enumerate(scorer.library)
        ]
        self._contexts = np.array([calibration.context if calibration else -1 for calibration in self._calibrations])

    def evidence(self, views: Views, view: np.ndarray, columns: Columns, workers: Workers) -> Columns:
        """What a general model's p-value goes by: the informative length, and the score without partial codes."""
        evidence, known_bits, model = np.zeros(len(view), np.int64), columns["bits"], columns["model"]
        for context in set(self._contexts.tolist()) - {-1}:
            counts = np.empty(len(views), np.int64)
            letters.count_evidence(*views.on_strand(False), self._scorer.library.alphabet.size, context, counts)
            np.copyto(evidence, counts[view], where=self._contexts[model] == context)
        if self._contexts.max() >= 0 and (masked := views.strands.without_partial_codes):
            bits = to_bits(*self._scorer.of_views(replace(views, strands=masked), self._strand != "forward", workers))
            strand = columns["strand"] if self._strand == "both" else 0
            known_bits = bits.max(axis=1)[view, model] if self._strand == "best" else bits[view, strand, model]
        return {"evidence": evidence, "known_bits": known_bits}

    def of(self, columns: Columns, workers: Workers) -> np.ndarray:
        p_values, lengths = np.empty(len(columns["bits"])), columns["end"] - columns["start"]
        for rows in grouped(columns["model"]):
            column = columns["model"][rows[0]]
            if isinstance(model := self._scorer.library[column], Profile):
                p = model.p_values(columns["bits"][rows])
                p_values[rows] = p * (2 - p) if self._strand == "best" else p
            elif calibration := self._calibrations[column]:
                bits = np.stack([columns["bits"][rows], columns["known_bits"][rows]])
                p_values[rows] = calibration.p_values(bits, lengths[rows], columns["evidence"][rows], workers)
        return p_values
