"""Which parts of each record are scored: the whole, windows or regions, or the stretches that those translate to."""

import logging
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from seqhmm.errors import OptionError, check_number
from seqhmm.formats.tables.bedgraph import sorted_for_track
from seqhmm.formats.tables.region_table import MINUS, STRANDS, RegionTable
from seqhmm.formats.tables.regions import Regions, read_regions
from seqhmm.sequences.alphabet import DNA_TO_TRANSLATE, PROTEIN, Alphabet
from seqhmm.sequences.batch import BATCH_RECORDS, BATCH_RESIDUES, Batch, Shard
from seqhmm.support.arrays import offsets_from, parts_by_size, sizes_from
from seqhmm.targets.regions import RegionFinder
from seqhmm.targets.splicing import Splice
from seqhmm.targets.targets import Orientation, Strands, Targets
from seqhmm.targets.translation import Translation

MAX_WINDOW = 1 << 40

_log = logging.getLogger("seqhmm")


class Count(NamedTuple):
    """The size of some targets."""

    targets: int
    residues: int


def _in_parts(count: int, at_once: int) -> Iterator[tuple[np.ndarray, bool]]:
    """Yield the numbers below `count` in parts, each with whether it is the last."""
    for first in range(0, count, at_once):
        stop = min(first + at_once, count)
        yield np.arange(first, stop), stop == count


def _on_plus(strands: Strands, records: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> Targets:
    return Targets(strands, records, starts, ends, np.zeros(len(records), bool), is_last=True)


def _regions(strands: Strands, records: np.ndarray, regions: RegionTable) -> Iterator[Targets]:
    """Yield regions, each on the record beside it. If any has several parts they are copied, a batch's worth a time."""
    minus = regions.strands == MINUS
    if not ((regions.part_counts > 1) & (regions.lengths > 0)).any():
        ends = regions.starts + regions.lengths
        yield Targets(strands, records, regions.starts, ends, minus, is_last=True, names=regions.names)
        return
    for rows in parts_by_size(regions.lengths, BATCH_RESIDUES):
        some = regions.take(rows)
        splice = Splice.of(strands.batch, records[rows], some, strands.alphabet)
        spliced = Strands(strands.batch, strands.alphabet, splice)
        span = splice.region_starts, splice.region_starts + some.lengths
        yield Targets(spliced, records[rows], *span, minus[rows], rows.stop == len(records), names=some.names)


class Selection:
    """Turns the batches of one pass over an input into targets.

    Attributes:
        window: In residues, like `step`; 0 for whole records or regions.
        names: Those of the regions, if they have any.
        named_strands: Which of "+" and "-" the regions name.
        takes_parts: Whether the targets are windows, regions or stretches.
        translation: If there is one, the targets are the stretches within the records, windows or regions.
    """

    def __init__(
        self,
        window: int | None = None,
        step: int | None = None,
        regions: Regions | None = None,
        *,
        feature: str | None = None,
        outside: bool = False,
        upstream: int | None = None,
        translation: Translation | None = None,
        track: bool = False,
        to_the_end: bool = False,
    ) -> None:
        """For a `track`, regions are taken along each record and must not overlap.

        With `to_the_end`, a shorter last window takes the residues that whole ones leave over.
        """
        for name, value in ("window", window), ("step", step), ("upstream", upstream):
            check_number(name, value, 1, MAX_WINDOW, optional=True)
        if step and not window:
            raise OptionError("--step needs --window")
        for name, given in ("feature", feature), ("outside", outside), ("upstream", upstream):
            if given and regions is None:
                raise OptionError(f"--{name} needs --regions")
        if upstream and outside:
            raise OptionError("--upstream and --outside exclude each other")
        if upstream and track:
            raise OptionError("a bedGraph holds one value per place, and what lies --upstream overlaps: write a table")
        self.window = window or 0
        self.step = step or self.window
        self._to_the_end = to_the_end
        self._finder: RegionFinder | None = None
        self.named_strands: set[str] = set()
        self.names: list[str] = []
        self._outside = outside
        self._upstream = upstream or 0
        self._has_found_outside = False
        if regions is not None:
            table = read_regions(regions, feature)
            self._finder = RegionFinder(sorted_for_track(table) if track and not outside else table)
            if not outside:
                self.named_strands = {STRANDS[strand] for strand in np.unique(table.parts.strands)} - {"."}
                self.names = table.name_list if any(table.name_list) else []
        self.translation = translation
        self.takes_parts = bool(window or self._finder or translation)
        strand = translation.strand if translation else None
        self._translates_both = strand == "both" if strand else not self.named_strands

    def input_alphabet(self, alphabet: Alphabet) -> Alphabet:
        """Give the alphabet that the input is read in, for models of this one."""
        return DNA_TO_TRANSLATE if self.translation else alphabet

    def check_strands(self, alphabet: Alphabet) -> None:
        """Refuse regions on the minus strand, unless the input for models of this alphabet has one."""
        if "-" in self.named_strands and not self.input_alphabet(alphabet).has_strands:
            advice = "; to score or decode genes in DNA, add --translate" if alphabet is PROTEIN else ""
            raise OptionError(
                f"a region on the minus strand needs DNA or RNA, but the model expects {alphabet}{advice}"
            )

    @property
    def key(self) -> str:
        """Text that tells a shard's reader whether the whole input was checked and counted for the same parts."""
        parts = f"{self.window} {self.step}"
        if self._finder:
            parts = f"{self._finder.key} {self._finder.regions.lengths.sum()} {self._outside} {self._upstream} {parts}"
        return f"{parts} {self.translation.genetic_code} {self._translates_both}" if self.translation else parts

    def _window_counts(self, lengths: np.ndarray) -> np.ndarray:
        """Count the windows in records or regions of these lengths. One that is shorter than a window gets one."""
        after_the_first = np.maximum(lengths - self.window, 0)
        rounding_up = self.step - 1 if self._to_the_end else 0
        return (after_the_first + rounding_up) // self.step + 1

    def _found(self, finder: RegionFinder, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        if batch.shard and not batch.shard.selection.startswith(finder.key):
            raise OptionError("the shard was not split with these regions, so a missing id would go unnoticed")
        return finder.find(batch)

    def count(self, batch: Batch) -> Count:
        """Count the targets of a batch."""
        if self.translation:
            all_parts = self._parts(Strands(batch, DNA_TO_TRANSLATE), BATCH_RECORDS)
            counts = [Count(*self.translation.count(parts, self._translates_both)) for parts in all_parts]
            return Count(sum(count.targets for count in counts), sum(count.residues for count in counts))
        lengths = self._lengths(batch)
        if not self.window:
            return Count(len(lengths), int(lengths.sum()))
        before_the_last = self._window_counts(lengths) - 1
        in_the_last = np.clip(lengths - before_the_last * self.step, 0, self.window)
        residues = before_the_last * self.window + in_the_last
        return Count(int(before_the_last.sum()) + len(lengths), int(residues.sum()))

    def _lengths(self, batch: Batch) -> np.ndarray:
        """Measure the records or regions of a batch."""
        if not self._finder:
            return np.diff(batch.offsets)
        records, rows = self._found(self._finder, batch)
        if self._upstream:
            flanks = self._finder.upstream(batch, records, rows, self._upstream)
            return flanks.ends - flanks.starts
        if not self._outside:
            return self._finder.regions.lengths[rows]
        _, starts, ends = self._finder.uncovered(batch, records, rows)
        return ends - starts

    def count_in_whole(self, shard: Shard) -> Count | None:
        """Count the targets in the input that a shard was cut from; None if these were not counted there."""
        if shard.selection == self.key:
            return Count(shard.parts, shard.part_residues)
        return None if self.takes_parts else Count(shard.records, shard.residues)

    def check_all_found(self) -> None:
        """Refuse a region whose id no record had. Call it after the last batch."""
        if self._finder:
            self._finder.check_all_found()

    def _wholes(self, strands: Strands) -> Iterator[Targets]:
        """Yield the records or regions of a batch, before they are cut into windows."""
        batch = strands.batch
        if not self._finder:
            records = np.arange(batch.records)
            yield _on_plus(strands, records, np.zeros(batch.records, np.int64), sizes_from(batch.offsets))
            return
        records, rows = self._found(self._finder, batch)
        if self._outside:
            uncovered = _on_plus(strands, *self._finder.uncovered(batch, records, rows))
            self._has_found_outside |= len(uncovered) > 0 or bool(batch.shard)  # another shard may hold some
            yield uncovered
        elif self._upstream:
            records, starts, ends, minus, names = self._finder.upstream(batch, records, rows, self._upstream)
            yield Targets(strands, records, starts, ends, minus, is_last=True, names=names)
        else:
            yield from _regions(strands, records, self._finder.regions.take(rows))

    def _windows(self, wholes: Targets, at_once: int) -> Iterator[Targets]:
        """They slide from the 5' end of each record or region, but come in the record's order."""
        lengths = wholes.lengths
        first_windows = offsets_from(self._window_counts(lengths))
        for windows, is_last in _in_parts(first_windows[-1], at_once):
            own = np.searchsorted(first_windows, windows, "right") - 1
            minus = wholes.minus[own]
            starts = np.where(minus, first_windows[own + 1] - 1 - windows, windows - first_windows[own]) * self.step
            ends = np.minimum(starts + self.window, lengths[own])
            span = Orientation(minus).to_record(
                starts, ends, target_start=wholes.starts[own], target_end=wholes.ends[own]
            )
            yield wholes.cut(own, *span, is_last and wholes.is_last)

    def _parts(self, strands: Strands, at_once: int) -> Iterator[Targets]:
        for wholes in self._wholes(strands):
            if self.window:
                yield from self._windows(wholes, at_once)
            elif 0 < len(wholes) <= at_once:
                yield wholes
            else:
                for rows, is_last in _in_parts(len(wholes), at_once):
                    yield wholes.cut(rows, wholes.starts[rows], wholes.ends[rows], is_last and wholes.is_last)

    def _all_parts(self, batches: Iterable[Batch], alphabet: Alphabet, at_once: int) -> Iterator[Targets]:
        for batch in batches:
            yield from self._parts(Strands(batch, alphabet), at_once)
            del batch  # or it would stay in memory while the next one is read
        self.check_all_found()
        if self._outside and not self._has_found_outside:
            _log.warning(
                "warning: nothing lies outside the regions; an annotation may have a line for each whole record,"
                " so choose a type with --feature"
            )

    def targets(self, batches: Iterable[Batch], alphabet: Alphabet, at_once: int) -> Iterator[Targets]:
        """Yield the targets of all batches in order, at most `at_once` together, for models of this alphabet."""
        parts = self._all_parts(batches, self.input_alphabet(alphabet), at_once)
        return self.translation.stretches(parts, self._translates_both, at_once) if self.translation else parts
