"""Scoring that reports only a search's significant pairs."""

from collections.abc import Iterable, Iterator

import numpy as np

from seqhmm.profile_search.pipeline import Hit, Search
from seqhmm.profile_search.threshold import Threshold
from seqhmm.sequences.batch import Batch, RecordIds
from seqhmm.support.parallel import Workers
from seqhmm.targets.selection import Selection
from seqhmm.tasks.score.options import ScoreOptions
from seqhmm.tasks.score.ranking import best_with_margin
from seqhmm.tasks.score.schema import Scores
from seqhmm.tasks.score.scorer import Scorer

_FIELDS = "view", "minus", "model", "start", "end", "log_p", "log_p_null", "bits", "bias", "p_value"


def _group_starts(*keys: np.ndarray) -> np.ndarray:
    """Find where any of the keys changes."""
    return np.flatnonzero(np.diff(keys, prepend=-1).any(axis=0))


class HitSearch:
    """Selects, scores and ranks in one, since a search skips most pairs of target and profile."""

    def __init__(self, scorer: Scorer, options: ScoreOptions, strand: str) -> None:
        self._options = options
        self._keeps_both_strands = strand == "both"
        self._threshold = Threshold(options.max_evalue, options.cutoff, options.targets, strand != "forward")
        self._search = Search(scorer.library, self._threshold, exact=True)
        scorer.require_p_values("a search")

    def _ranked(self, hits: list[Hit]) -> Scores:
        columns = {field: np.array([getattr(hit, field) for hit in hits]) for field in _FIELDS}
        target = columns.pop("view")
        columns["strand"] = columns.pop("minus")
        columns["e_value"] = np.asarray(self._threshold.e_values(columns.pop("p_value")))
        columns["record"] = np.arange(len(hits))
        columns["margin"] = np.full(len(hits), np.nan)
        bits = columns["bits"]
        model = columns["model"]
        contest = 2 * target + columns["strand"] if self._keeps_both_strands else target  # of models, for --best

        rows = np.lexsort((columns["strand"], model, contest))
        better_strands = best_with_margin(bits[rows], _group_starts(contest[rows], model[rows]))
        rows = rows[better_strands.rows]
        if self._options.best:
            best = best_with_margin(bits[rows], _group_starts(contest[rows]))
            rows = rows[best.rows]
            columns["margin"][rows] = best.margins
        if self._options.min_bits is not None:
            rows = rows[bits[rows] >= self._options.min_bits]
        names = RecordIds.of([hit.record for hit in hits])
        return Scores(names, {name: column[rows] for name, column in columns.items()})

    def run(self, batches: Iterable[Batch], selection: Selection, workers: Workers) -> Iterator[Scores]:
        """Yield the hits that the options keep, once the whole input is read."""
        for hits in self._search.run(batches, selection, workers):
            yield self._ranked(hits)
