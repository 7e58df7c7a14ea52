"""Scoring that reports only a search's significant pairs."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np

from seqhmm.engines.letters import IndependentLetters
from seqhmm.library import Models
from seqhmm.models.profile import log_null1
from seqhmm.parallel import Workers
from seqhmm.scoring.job import Job, Scores
from seqhmm.scoring.options import ScoreOptions
from seqhmm.search import Hit, Search
from seqhmm.sequences import BATCH_RECORDS, Strings
from seqhmm.views import Views


class SearchJob(Job):
    def __init__(self, models: Models, inputs: tuple[Any, ...], options: ScoreOptions) -> None:
        super().__init__(models, inputs, options)
        self._search = Search(
            self.library, options.max_evalue, options.cutoff, options.targets, self.strand != "forward"
        )
        self._scorer.require_calibration("a search")
        self._extra_columns |= {"bias": True, "e_value": True}

    def _found(self, pieces: Views, workers: Workers) -> tuple[str, list[Hit], dict]:
        """The file, the hits, and by hit what the table needs of the batch, so that the batch can be freed."""
        batch, hits = pieces.strands.batch, self._search.hits(pieces, workers)
        letters, places = IndependentLetters(self.library.alphabet.background), {}
        for minus in {hit.minus for hit in hits}:
            views = np.unique([hit.view for hit in hits if hit.minus == minus])
            for view, log_letters in zip(
                views.tolist(), letters.log_probs(*pieces.on_strand(minus, views), workers), strict=True
            ):
                record = pieces.records[view]
                place = batch.first_record + record, pieces.starts[view], pieces.ends[view]
                places[view, minus] = batch.ids[record], *place, log_letters
        return batch.file, hits, places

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
        def held(pieces: Views) -> int:
            return 2 * len(pieces.strands.batch.codes) * pieces.is_last

        views = map(self._search.count, self._views(BATCH_RECORDS, self._search.use_count_of_whole))
        found = [part for part in workers.in_order(lambda v: self._found(v, workers), views, held, 1 << 26) if part[1]]
        for file, hits, places in found:
            if not (selected := list(self._selected(self._search.significant(hits)))):
                continue
            ids, *rest = zip(*(places[hit.view, hit.minus] for hit, _ in selected), strict=True)
            numbers, starts, ends, log_letters = map(np.array, rest)
            _, minus, model, log_odds, bits, bias, p = map(
                np.array, zip(*(hit[:-1] for hit, _ in selected), strict=True)
            )
            columns = {"id": np.arange(len(ids)), "record": numbers, "start": starts, "end": ends, "strand": minus}
            columns |= {
                "model": model,
                "bits": bits,
                "bias": bias,
                "margin": np.array([margin for _, margin in selected]),
            }
            columns |= {"log_p": log_odds + log_letters, "log_p_null": log_null1(ends - starts) + log_letters}
            yield Scores(Strings.of(ids), file, columns | {"e_value": np.asarray(self._search.e_values(p))})
