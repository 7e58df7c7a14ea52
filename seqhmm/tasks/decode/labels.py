"""The label of every residue under a general model."""

import logging
from collections.abc import Callable, Generator, Iterator, Sequence
from itertools import chain
from typing import NamedTuple, TypeVar, cast

import numpy as np

from seqhmm.api.hmm import HMM
from seqhmm.engines.general.labels import posterior_labels, posterior_track, viterbi_labels
from seqhmm.errors import OptionError, check_number, unknown
from seqhmm.formats.tables.region_table import STRANDS, strand_column
from seqhmm.formats.tables.segments import Segments, find_segments, to_rows
from seqhmm.formats.tables.table import Rows
from seqhmm.kernels.constants import START, STOP
from seqhmm.sequences.batch import BATCH_RECORDS, Batch
from seqhmm.sequences.spans import records
from seqhmm.sequences.strings import StringArray
from seqhmm.support.parallel import Workers
from seqhmm.targets.selection import Selection
from seqhmm.targets.translation import Stretches
from seqhmm.tasks.decode.frames import Frames

METHODS = ("viterbi", "posterior")
_TRACK_STEPS = 1000
_READ_AHEAD = 1 << 25  # residues
_ROWS_AHEAD = 1 << 19
_NAMED_IN_WARNINGS = 10
_LABELS_IN_MESSAGES = 25

_log = logging.getLogger("seqhmm")


Part = TypeVar("Part")


class _Sequences(NamedTuple):
    """A batch to decode."""

    batch: Batch
    stretches: Stretches | None  # what its records are, if they were translated


class _Decoded(NamedTuple):
    """A batch, decoded."""

    sequences: _Sequences
    values: np.ndarray  # the number of each residue's label or frame, or its posterior in _TRACK_STEPS
    impossible: np.ndarray  # the records that the model forbids


def _describe(sequences: _Sequences, record: int) -> str:
    batch, stretches = sequences
    name = batch.describe(record)
    if stretches is None:
        return name
    strand = STRANDS[int(stretches.minus[record])]
    return f"{name}, from {stretches.starts[record]} to {stretches.ends[record]} on the {strand} strand,"


def _on_nucleotides(rows: Rows, stretches: Stretches, chosen: np.ndarray) -> Rows:
    """Move rows, which lie on the chosen stretches, to their records."""
    orientation = stretches.orientations(chosen)
    start, end = orientation.to_record(
        np.asarray(rows["start"]),
        np.asarray(rows["end"]),
        target_start=stretches.starts[chosen],
        target_end=stretches.ends[chosen],
    )
    return {**rows, "start": start, "end": end, **_strand_and_frame(stretches.minus[chosen], stretches.frames[chosen])}


def _strand_and_frame(minus: np.ndarray, frames: np.ndarray) -> Rows:
    return {"strand": strand_column(minus), "frame": frames}


def _check_labels(wanted: list[str] | None, names: Sequence[str], track: bool) -> None:
    if wanted is None:
        if track:
            choices = ", ".join(names[:_LABELS_IN_MESSAGES])
            raise OptionError(f"a track shows the posterior of one --label or more: {choices}")
        return
    if not wanted:
        raise OptionError("the list of labels is empty; give None to keep them all")
    for label in wanted:
        if label not in names:
            raise OptionError(unknown("label", label, names))


class LabelDecoder:
    """Finds the segments of labels, or of their posterior, keeping only the `wanted` labels unless that is None."""

    def __init__(
        self, model: HMM, selection: Selection, method: str, wanted: list[str] | None, track: bool, min_gap: int
    ) -> None:
        if method not in METHODS:
            raise OptionError(unknown("method", method, METHODS))
        if track and selection.translation:
            raise OptionError("a track holds one value per place, and the frames of --translate overlap: write labels")
        _check_labels(wanted, model.labels[0], track)
        check_number("min-gap", min_gap, 1)
        self._model = model
        self._selection = selection
        self._find_labels = posterior_labels if method == "posterior" else viterbi_labels
        self._track = track
        self._min_gap = min_gap
        self._frames = Frames(model, use_rings=not track and not selection.translation)
        names = [kind.label for kind in self._frames.kinds]
        self._names = StringArray.of(names)
        self._is_kept = np.array([wanted is None or name in wanted for name in names])
        self._kept_states = np.flatnonzero(self._is_kept[self._frames.kind_of_state])
        self._dtype = np.uint16 if track or len(names) > np.iinfo(np.uint8).max else np.uint8
        self._unlabelled = int(np.iinfo(self._dtype).max)

    def _drop_unwanted(self, labels: np.ndarray) -> None:
        if self._is_kept.all():
            return
        is_dropped = np.ones(len(labels), bool)
        for label in np.flatnonzero(self._is_kept).tolist():
            is_dropped &= labels != label
        labels[is_dropped] = self._unlabelled

    def _gaps(self, batch: Batch) -> Iterator[list[int]]:
        """Yield the start and stop in the codes of each long enough run of the code for any letter."""
        if batch.codes.max(initial=0) < self._model.alphabet.any:
            return
        is_unknown = batch.codes == self._model.alphabet.any
        if np.count_nonzero(is_unknown) < self._min_gap:
            return
        for found in find_segments(is_unknown.view(np.uint8), batch.offsets, skipped=0):
            gaps = batch.offsets[found.records, None] + np.column_stack([found.starts, found.ends])
            yield from gaps[found.ends - found.starts >= self._min_gap].tolist()

    def _to_decode(self, batches: Iterator[Batch]) -> Iterator[_Sequences]:
        if self._selection.translation:
            targets = self._selection.targets(batches, self._model.alphabet, BATCH_RECORDS)
            return (_Sequences(part.as_batch(), part) for part in cast(Iterator[Stretches], targets))
        return (_Sequences(batch, None) for batch in batches if batch.records)

    def _decode(self, sequences: _Sequences, workers: Workers) -> _Decoded:
        batch = sequences.batch
        spans = records(batch.offsets)
        if self._track:
            values, log_p = posterior_track(self._model, batch.codes, spans, self._kept_states, _TRACK_STEPS, workers)
        else:
            kind_of_state = self._frames.kind_of_state
            values, log_p = self._find_labels(self._model, kind_of_state, batch.codes, spans, self._dtype, workers)
            self._frames.from_kinds(values)
            self._drop_unwanted(values)
        impossible = np.flatnonzero(log_p == -np.inf)
        for start, stop in chain(spans[impossible][:, [START, STOP]].tolist(), self._gaps(batch)):
            values[start:stop] = self._unlabelled
        return _Decoded(sequences, values, impossible)

    def _segments(self, batches: Iterator[Batch], workers: Workers) -> Iterator[tuple[_Sequences, Segments]]:
        """Decode the batches, warn of impossible records, and yield the segments in parts of bounded size."""
        decoded = workers.in_order(
            lambda sequences: self._decode(sequences, workers),
            self._to_decode(batches),
            lambda sequences: len(sequences.batch.codes),
            _READ_AHEAD,
        )
        impossible_so_far = 0
        for sequences, values, impossible in decoded:
            batch = sequences.batch
            for record in impossible[: max(_NAMED_IN_WARNINGS - impossible_so_far, 0)]:
                name = _describe(sequences, record)
                _log.warning("warning: %s is impossible under %r, so it has no path", name, self._model.name)
            impossible_so_far += len(impossible)
            for found in find_segments(values, batch.offsets, skipped=self._unlabelled):
                for part in batch.names.parts(found.records, self._names.sizes.max()):
                    yield sequences, Segments._make(column[part] for column in found)
            del sequences, batch, values  # or they would stay in memory while the next batch is decoded
        if impossible_so_far > _NAMED_IN_WARNINGS:
            what = "stretches" if self._selection.translation else "records"
            _log.warning("warning: %s %s in all are impossible, and have no path", f"{impossible_so_far:,}", what)

    def _rows(self, batch: Batch, segments: Segments) -> Rows:
        if self._track:
            return to_rows(batch, segments, "posterior", scale=_TRACK_STEPS)
        rows = to_rows(batch, segments, "label", self._names)
        return {**rows, **self._frames.columns(segments, batch.offsets)} if self._frames.has_rings else rows

    def template(self) -> Rows:
        """Make a table without rows, which shows the columns."""
        nothing = np.empty(0, np.int64)
        rows = self._rows(Batch.empty(), Segments._make(nothing for _ in Segments._fields))
        return {**rows, **_strand_and_frame(nothing, nothing)} if self._selection.translation else rows

    def parts(
        self, batches: Iterator[Batch], threads: int | None, convert: Callable[[Rows], Part]
    ) -> Generator[Part, None, None]:
        """Yield the table in order, in parts that the threads have passed through `convert`."""

        def converted(item: tuple[_Sequences, Segments]) -> Part:
            (batch, stretches), segments = item
            rows = self._rows(batch, segments)
            return convert(_on_nucleotides(rows, stretches, segments.records) if stretches else rows)

        def rows(item: tuple[_Sequences, Segments]) -> int:
            _, segments = item
            return len(segments.records)

        with Workers(threads) as workers:
            yield from workers.in_order(converted, self._segments(batches, workers), rows, _ROWS_AHEAD)
