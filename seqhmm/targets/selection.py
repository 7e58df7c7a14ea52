"""Which parts of each record are scored: the whole, windows or regions."""

from collections.abc import Iterable, Iterator

import numpy as np

from seqhmm.errors import OptionError, check_number
from seqhmm.formats.tables.bed import MINUS, STRANDS, Regions, read_regions
from seqhmm.formats.tables.bedgraph import sorted_for_track
from seqhmm.sequences.alphabet import Alphabet
from seqhmm.sequences.batch import Batch, Shard
from seqhmm.targets.regions import RegionFinder
from seqhmm.targets.targets import Strands, Targets

MAX_WINDOW = 1 << 40


class Selection:
    """For one pass over an input. `window` is 0 for whole records or regions."""

    def __init__(
        self,
        window: int | None = None,
        step: int | None = None,
        regions: Regions | None = None,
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
        self.window, self.step = window or 0, step or window or 0
        self._to_the_end = to_the_end
        table = None if regions is None else read_regions(regions)
        self._finder = table and RegionFinder(sorted_for_track(table) if track else table)
        self.named_strands = {STRANDS[strand] for strand in np.unique(table.strands)} - {"."} if table else set()
        self.takes_parts = bool(window or table)

    @property
    def key(self) -> str:
        """Tells a shard's reader whether the whole input was checked and counted for the same parts."""
        return self._finder.key if self._finder else f"{self.window} {self.step}"

    def _window_counts(self, batch: Batch) -> np.ndarray:
        """Count each record's windows. A record that is shorter than a window gets one."""
        after_the_first = np.maximum(np.diff(batch.offsets) - self.window, 0)
        rounding_up = self.step - 1 if self._to_the_end else 0
        return (after_the_first + rounding_up) // self.step + 1

    def _found(self, finder: RegionFinder, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        if batch.shard and batch.shard.selection != self.key:
            raise OptionError("the shard was not split with these regions, so a missing id would go unnoticed")
        return finder.find(batch)

    def count(self, batch: Batch) -> int:
        if self._finder:
            return len(self._found(self._finder, batch)[0])
        return int(self._window_counts(batch).sum()) if self.window else batch.records

    def count_in_whole(self, shard: Shard) -> int | None:
        """In the input that a shard was cut from; None if these parts were not counted there."""
        return shard.parts if shard.selection == self.key else None if self.takes_parts else shard.records

    def check_all_found(self) -> None:
        if self._finder:
            self._finder.check_all_found()

    def _windows(self, strands: Strands, at_once: int) -> Iterator[Targets]:
        lengths, size = np.diff(strands.batch.offsets), self.window
        bounds = np.append(0, np.cumsum(self._window_counts(strands.batch))) if size else np.arange(len(lengths) + 1)
        for first in range(0, bounds[-1], at_once):
            numbers = np.arange(first, min(first + at_once, bounds[-1]))
            records = np.searchsorted(bounds, numbers, "right") - 1 if size else numbers
            starts = (numbers - bounds[records]) * self.step
            ends = np.minimum(starts + size, lengths[records]) if size else lengths[records]
            yield Targets(strands, records, starts, ends, np.zeros(len(records), bool), first + at_once >= bounds[-1])

    def _regions(self, finder: RegionFinder, strands: Strands, at_once: int) -> Iterator[Targets]:
        table, (records, rows) = finder.regions, self._found(finder, strands.batch)
        for first in range(0, len(rows), at_once):
            own, is_last = rows[first : first + at_once], first + at_once >= len(rows)
            minus = table.strands[own] == MINUS
            yield Targets(strands, records[first : first + at_once], table.starts[own], table.ends[own], minus, is_last)

    def targets(self, batches: Iterable[Batch], alphabet: Alphabet, at_once: int) -> Iterator[Targets]:
        for batch in batches:
            if self._finder:
                yield from self._regions(self._finder, Strands(batch, alphabet), at_once)
            else:
                yield from self._windows(Strands(batch, alphabet), at_once)
            del batch  # or it would stay in memory while the next one is read
        self.check_all_found()
