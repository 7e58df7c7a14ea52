"""The label of every residue under a general model."""

import logging
from collections.abc import Callable, Generator, Iterator
from typing import Any

import numpy as np

from seqhmm.api.hmm import HMM
from seqhmm.engines.general.by_model import posterior_engine, viterbi_engine
from seqhmm.engines.general.posterior.counts import PADDED_WIDTHS
from seqhmm.errors import OptionError, check_number, unknown
from seqhmm.formats.tables.segments import Segments, find_segments, to_rows
from seqhmm.formats.tables.table import Rows
from seqhmm.kernels.general import labels
from seqhmm.sequences.batch import Batch
from seqhmm.sequences.spans import records
from seqhmm.sequences.strings import StringArray
from seqhmm.support.parallel import Workers

METHODS = ("viterbi", "posterior")
MIN_GAP = 50
_TRACK_STEPS = 1000
_READ_AHEAD = 1 << 25  # residues
_NAMED_IN_WARNINGS = 10

_log = logging.getLogger("seqhmm")


class LabelDecoder:
    """Finds the runs of labels, or of their posterior, keeping only the `wanted` labels unless that is None."""

    def __init__(self, model: HMM, method: str, wanted: list[str] | None, track: bool, min_gap: int) -> None:
        self._model, self._method, self._track, self._min_gap = model, method, track, min_gap
        names, self._label_of_state = model.labels
        if method not in METHODS:
            raise OptionError(unknown("method", method, METHODS))
        for label in wanted or []:
            if label not in names:
                raise OptionError(unknown("label", label, names))
        if wanted == []:
            raise OptionError("the list of labels is empty; give None to keep them all")
        if track and wanted is None:
            raise OptionError(f"a track shows the posterior of one --label or more: {', '.join(names[:25])}")
        check_number("min-gap", min_gap, 1)
        self._names = StringArray.of(names)
        self._is_kept = np.array([wanted is None or name in wanted for name in names])
        self._dtype = np.uint16 if track or len(names) > 255 else np.uint8
        self._unlabelled = int(np.iinfo(self._dtype).max)

    def values(self, batch: Batch, workers: Workers) -> tuple[Batch, np.ndarray, np.ndarray]:
        """The label or the rounded posterior of each residue, and the records that are impossible."""
        model, of_state = self._model, self._label_of_state
        spans, values = records(batch.offsets), np.empty(len(batch.codes), self._dtype)
        by_label = np.argsort(of_state, kind="stable"), np.append(0, np.cumsum(np.bincount(of_state)))
        one_each = len(self._names) == len(of_state)

        def use(start: int, posterior: np.ndarray) -> None:
            out = values[start : start + len(posterior)]
            if self._track:
                out[:] = sum(posterior[:, k] for k in np.flatnonzero(self._is_kept[of_state])) * _TRACK_STEPS + 0.5
            elif one_each and posterior.shape[1] in PADDED_WIDTHS[:5]:  # up to 32, as a comparison gives one bit a lane
                labels.best_states(posterior, (0,) * posterior.shape[1], out)
            else:
                labels.best_labels(posterior, *by_label, out)

        if self._track or self._method == "posterior":
            log_p = posterior_engine(model).run(batch.codes, spans, use, None, workers)
        else:
            path, log_p = viterbi_engine(model).paths(batch.codes, spans, workers)
            values = path if path.dtype == self._dtype else values
            if not (one_each and values is path):
                labels.relabel(path, of_state, values)
        if not (self._track or self._is_kept.all()):
            is_dropped = np.ones(len(values), bool)
            for label in np.flatnonzero(self._is_kept).tolist():
                is_dropped &= values != label
            values[is_dropped] = self._unlabelled
        unlabelled = spans[log_p == -np.inf, 1:].tolist()
        if np.count_nonzero(is_unknown := batch.codes == model.alphabet.any) >= self._min_gap:
            for runs in find_segments(is_unknown.view(np.uint8), batch.offsets, skipped=0):
                gaps = batch.offsets[runs.records, None] + np.column_stack([runs.starts, runs.ends])
                unlabelled += gaps[runs.ends - runs.starts >= self._min_gap].tolist()
        for start, stop in unlabelled:
            values[start:stop] = self._unlabelled
        return batch, values, np.flatnonzero(log_p == -np.inf)

    def rows(self, batch: Batch, runs: Segments) -> Rows:
        return (
            to_rows(batch, runs, "posterior", scale=_TRACK_STEPS)
            if self._track
            else to_rows(batch, runs, "label", self._names)
        )

    def template(self) -> Rows:
        return self.rows(Batch.empty(), Segments(*np.empty((4, 0), np.int64)))

    def parts(self, batches: Iterator[Batch], threads: int | None, convert: Callable[[Rows], Any]) -> Generator:
        def runs() -> Iterator[tuple[Batch, Segments]]:
            decoded = workers.in_order(
                lambda b: self.values(b, workers),
                (b for b in batches if b.records),
                lambda b: len(b.codes),
                _READ_AHEAD,
            )
            count = 0
            for batch, values, impossible in decoded:
                for record in impossible[: max(_NAMED_IN_WARNINGS - count, 0)]:
                    _log.warning(
                        "warning: %s is impossible under %r, so it has no path",
                        batch.describe(record),
                        self._model.name,
                    )
                count += len(impossible)
                for found in find_segments(values, batch.offsets, self._unlabelled):
                    for part in batch.names.parts(found.records, self._names.sizes.max()):
                        yield batch, Segments(*(column[part] for column in found))
                del batch, values
            if count > _NAMED_IN_WARNINGS:
                _log.warning("warning: %s records in all are impossible, and have no path", f"{count:,}")

        with Workers(threads) as workers:
            yield from workers.in_order(lambda item: convert(self.rows(*item)), runs(), lambda _: 1, 8)
