"""Scoring that reports only a search's significant pairs."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np

from seqhmm.api.library import Models
from seqhmm.profile_search.pipeline import Hit, Search
from seqhmm.profile_search.threshold import Threshold
from seqhmm.sequences.batch import RecordIds
from seqhmm.support.parallel import Workers
from seqhmm.tasks.score.job import Job, Scores
from seqhmm.tasks.score.options import ScoreOptions


class SearchJob(Job):
    def __init__(self, models: Models, inputs: tuple[Any, ...], options: ScoreOptions, track: bool) -> None:
        super().__init__(models, inputs, options, track)
        self._threshold = Threshold(options.max_evalue, options.cutoff, options.targets, self.strand != "forward")
        self._search = Search(self.library, self._threshold, exact=True)
        self._scorer.require_calibration("a search")

    def _selected(self, hits: list[Hit]) -> Iterator[tuple[Hit, float]]:
        """The hits that the options keep, each with its margin over the next model's hit."""
        for _, group in groupby(hits, lambda hit: (hit.view, hit.minus and self.strand == "both")):
            ranked = sorted(group, key=lambda hit: (-hit.bits, hit.model, hit.minus))
            kept = list({hit.model: hit for hit in ranked[::-1]}.values())  # each model's better strand
            kept.sort(key=lambda hit: (-hit.bits, hit.model) if self.options.best else hit.model)
            margin = kept[0].bits - kept[1].bits if len(kept) > 1 else np.nan
            for hit in kept[:1] if self.options.best else kept:
                if self.options.min_bits is None or hit.bits >= self.options.min_bits:
                    yield hit, margin

    def _all_scores(self, workers: Workers) -> Iterator[Scores]:
        for found in self._search.run(self._batches(), self.selection, workers):
            if not (selected := list(self._selected(found))):
                continue
            hits, margins = zip(*selected, strict=True)
            fields = "start", "end", "minus", "model", "log_p", "log_p_null", "bits", "bias", "p_value"
            columns = {field: np.array([getattr(hit, field) for hit in hits]) for field in fields}
            columns |= {"record": np.arange(len(hits)), "strand": columns.pop("minus"), "margin": np.array(margins)}
            columns["e_value"] = np.asarray(self._threshold.e_values(columns.pop("p_value")))
            yield Scores(RecordIds.of([hit.record for hit in hits]), columns)
