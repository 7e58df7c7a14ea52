"""Which parts of each record are scored: the whole, windows or regions, or the stretches that those translate to."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from seqhmm.errors import OptionError, check_number
from seqhmm.formats.tables.bedgraph import sorted_for_track
from seqhmm.formats.tables.region_table import MINUS, STRANDS
from seqhmm.formats.tables.regions import Regions, read_regions
from seqhmm.sequences.alphabet import DNA_TO_TRANSLATE, Alphabet
from seqhmm.sequences.batch import BATCH_RECORDS, Batch, Shard
from seqhmm.support.arrays import offsets_from
from seqhmm.targets.regions import RegionFinder
from seqhmm.targets.targets import Strands, Targets
from seqhmm.targets.translation import Translation

MAX_WINDOW = 1 << 40


class Count(NamedTuple):
    """The size of some targets."""

    targets: int
    residues: int


def _in_parts(count: int, at_once: int) -> Iterator[tuple[np.ndarray, bool]]:
    """Yield the numbers below `count` in parts, each with whether it is the last."""
    for first in range(0, count, at_once):
        stop = min(first + at_once, count)
        yield np.arange(first, stop), stop == count


class Selection:
    """Turns the batches of one pass over an input into targets.

    Attributes:
        window: In residues, like `step`; 0 for whole records or regions.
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
        translation: Translation | None = None,
        track: bool = False,
        to_the_end: bool = False,
    ) -> None:
        """For a `track`, regions are taken along each record and must not overlap.

        With `to_the_end`, a shorter last window takes the residues that whole ones leave over.
        """
        for name, value in ("window", window), ("step", step):
            check_number(name, value, 1, MAX_WINDOW, optional=True)
        if step and not window:
            raise OptionError("--step needs --window")
        if window and regions is not None:
            raise OptionError("--window and --regions exclude each other")
        self.window = window or 0
        self.step = step or self.window
        self._to_the_end = to_the_end
        self._finder: RegionFinder | None = None
        self.named_strands: set[str] = set()
        if regions is not None:
            table = read_regions(regions)
            self._finder = RegionFinder(sorted_for_track(table) if track else table)
            self.named_strands = {STRANDS[strand] for strand in np.unique(table.strands)} - {"."}
        self.translation = translation
        self.takes_parts = bool(window or self._finder or translation)
        strand = translation.strand if translation else None
        self._translates_both = strand == "both" if strand else not self.named_strands

    def input_alphabet(self, alphabet: Alphabet) -> Alphabet:
        """Give the alphabet that the input is read in, for models of this one."""
        return DNA_TO_TRANSLATE if self.translation else alphabet

    @property
    def key(self) -> str:
        """Text that tells a shard's reader whether the whole input was checked and counted for the same parts."""
        parts = self._finder.key if self._finder else f"{self.window} {self.step}"
        return f"{parts} {self.translation.genetic_code} {self._translates_both}" if self.translation else parts

    def _window_counts(self, batch: Batch) -> np.ndarray:
        """Count each record's windows. A record that is shorter than a window gets one."""
        after_the_first = np.maximum(np.diff(batch.offsets) - self.window, 0)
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
        if self._finder:
            _, rows = self._found(self._finder, batch)
            table = self._finder.regions
            return Count(len(rows), int((table.ends[rows] - table.starts[rows]).sum()))
        if not self.window:
            return Count(batch.records, len(batch.codes))
        before_the_last = self._window_counts(batch) - 1
        in_the_last = np.clip(np.diff(batch.offsets) - before_the_last * self.step, 0, self.window)
        residues = before_the_last * self.window + in_the_last
        return Count(int(before_the_last.sum()) + batch.records, int(residues.sum()))

    def count_in_whole(self, shard: Shard) -> Count | None:
        """Count the targets in the input that a shard was cut from; None if these were not counted there."""
        if shard.selection == self.key:
            return Count(shard.parts, shard.part_residues)
        return None if self.takes_parts else Count(shard.records, shard.residues)

    def check_all_found(self) -> None:
        """Refuse a region whose id no record had. Call it after the last batch."""
        if self._finder:
            self._finder.check_all_found()

    def _records(self, strands: Strands, at_once: int) -> Iterator[Targets]:
        lengths = np.diff(strands.batch.offsets)
        for records, is_last in _in_parts(len(lengths), at_once):
            starts = np.zeros_like(records)
            yield Targets(strands, records, starts, lengths[records], np.zeros(len(records), bool), is_last)

    def _windows(self, strands: Strands, at_once: int) -> Iterator[Targets]:
        lengths = np.diff(strands.batch.offsets)
        first_windows = offsets_from(self._window_counts(strands.batch))
        for windows, is_last in _in_parts(first_windows[-1], at_once):
            records = np.searchsorted(first_windows, windows, "right") - 1
            starts = (windows - first_windows[records]) * self.step
            ends = np.minimum(starts + self.window, lengths[records])
            yield Targets(strands, records, starts, ends, np.zeros(len(records), bool), is_last)

    def _regions(self, finder: RegionFinder, strands: Strands, at_once: int) -> Iterator[Targets]:
        table = finder.regions
        records, all_rows = self._found(finder, strands.batch)
        for part, is_last in _in_parts(len(records), at_once):
            rows = all_rows[part]
            minus = table.strands[rows] == MINUS
            yield Targets(strands, records[part], table.starts[rows], table.ends[rows], minus, is_last)

    def _parts(self, strands: Strands, at_once: int) -> Iterator[Targets]:
        if self._finder:
            return self._regions(self._finder, strands, at_once)
        return self._windows(strands, at_once) if self.window else self._records(strands, at_once)

    def _all_parts(self, batches: Iterable[Batch], alphabet: Alphabet, at_once: int) -> Iterator[Targets]:
        for batch in batches:
            yield from self._parts(Strands(batch, alphabet), at_once)
            del batch  # or it would stay in memory while the next one is read
        self.check_all_found()

    def targets(self, batches: Iterable[Batch], alphabet: Alphabet, at_once: int) -> Iterator[Targets]:
        """Yield the targets of all batches in order, at most `at_once` together, for models of this alphabet."""
        parts = self._all_parts(batches, self.input_alphabet(alphabet), at_once)
        return self.translation.stretches(parts, self._translates_both, at_once) if self.translation else parts
