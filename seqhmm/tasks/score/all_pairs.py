"""Scoring that gives a row for every pair of sequence and model, less those that the options drop."""

from collections.abc import Iterator

import numpy as np

from seqhmm.sequences.batch import BATCH_RECORDS
from seqhmm.support.parallel import READ_AHEAD, Workers
from seqhmm.targets.targets import Targets
from seqhmm.tasks.score.job import Job, Scores
from seqhmm.tasks.score.scorer import to_bits

_SCORES_AT_ONCE = 1 << 20  # so that the whole matrix of sequences by models is never held


class FullJob(Job):
    def _score(self, views: Targets, workers: Workers) -> Scores:
        options = self.options
        log_p, log_p_null = self._scorer.of_views(views, self.strand != "forward", workers)
        bits = to_bits(log_p, log_p_null)
        view, strand, model = np.ix_(*map(np.arange, bits.shape))
        strand = views.minus[:, None, None] if self.strand == "forward" else strand
        cells = {"view": view, "strand": strand, "model": model, "bits": bits, "log_p": log_p, "log_p_null": log_p_null}
        cells = dict(zip(cells, np.broadcast_arrays(*cells.values()), strict=True))

        def keep_best(axis: int) -> dict[str, np.ndarray]:
            best = cells["bits"].argmax(axis, keepdims=True)
            return {name: np.take_along_axis(values, best, axis) for name, values in cells.items()}

        if self.strand == "best":
            cells = keep_best(1)
        if options.best:
            runner_up = np.partition(cells["bits"], -2)[..., -2:-1] if len(self.library) > 1 else np.nan
            cells = keep_best(2)
            with np.errstate(invalid="ignore"):
                cells["margin"] = np.where(cells["bits"] == runner_up, 0, cells["bits"] - runner_up)
        kept = slice(None) if options.min_bits is None else cells["bits"] >= options.min_bits
        columns = {name: values[kept].ravel() for name, values in cells.items()}

        view = columns.pop("view")
        columns |= {"record": views.records[view], "start": views.starts[view], "end": views.ends[view]}
        if self._p_values:
            columns |= self._p_values.evidence(views, view, columns, workers)
        return Scores(views.strands.batch.names, columns)

    def _all_scores(self, workers: Workers) -> Iterator[Scores]:
        def held(views: Targets) -> int:
            codes = len(views.strands.batch.codes) * (1 + ("strand" in self._extra_columns))
            return 16 * len(views) * len(self.library) + codes * views.is_last

        filtered = self.options.best or self.options.min_bits is not None
        at_once = min(max(_SCORES_AT_ONCE * (1 + filtered) // len(self.library), 16), 2 * BATCH_RECORDS)
        parts = self.selection.targets(self._batches(), self.library.alphabet, at_once)
        return workers.in_order(lambda views: self._score(views, workers), parts, held, READ_AHEAD)
