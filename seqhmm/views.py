"""Which parts of each record are scored: the whole, windows or regions, on either strand."""

import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from seqhmm.alphabet import Alphabet
from seqhmm.engines.stretches import whole
from seqhmm.errors import InputError, unknown
from seqhmm.formats.bed import Region
from seqhmm.kernels import letters
from seqhmm.sequences import Batch, place

_NAMES_TO_SUGGEST = 1000


def reverse_complement(codes: np.ndarray, alphabet: Alphabet) -> np.ndarray:
    assert alphabet.complement is not None
    out = np.empty_like(codes)
    letters.reverse_complement(codes, alphabet.complement, out)
    return out


class Strands:
    """A batch and, once it is needed, its reverse complement."""

    def __init__(self, batch: Batch, alphabet: Alphabet) -> None:
        self.batch, self._alphabet = batch, alphabet
        self._minus: np.ndarray | None = None
        self._lock = threading.Lock()

    def codes(self, minus: bool) -> np.ndarray:
        if not minus:
            return self.batch.codes
        with self._lock:
            if self._minus is None:
                self._minus = reverse_complement(self.batch.codes, self._alphabet)
            return self._minus


@dataclass(frozen=True)
class Views:
    """Pieces of the records of one batch. Positions count along the record as it was read."""

    strands: Strands
    records: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    minus: np.ndarray  # where a region names the minus strand
    is_last: bool  # of its batch, which can be freed once these are scored

    def __len__(self) -> int:
        return len(self.records)

    def on_strand(self, minus: bool, chosen: np.ndarray | slice = slice(None)) -> tuple[np.ndarray, np.ndarray]:
        """The codes and the stretches that an engine takes."""
        codes, origins = self.strands.codes(minus), self.strands.batch.offsets[self.records[chosen]]
        starts, stops = origins + self.starts[chosen], origins + self.ends[chosen]
        return codes, whole(len(codes) - stops, len(codes) - starts) if minus else whole(starts, stops)


def window_counts(lengths: np.ndarray, size: int, step: int) -> np.ndarray:
    return np.maximum(lengths - size, 0) // step + 1


def windows(strands: Strands, size: int, step: int, at_once: int) -> Iterator[Views]:
    """Whole windows only, but one for a record that is shorter. With size 0, whole records."""
    lengths = np.diff(strands.batch.offsets)
    bounds = np.append(0, np.cumsum(window_counts(lengths, size, step))) if size else np.arange(len(lengths) + 1)
    for first in range(0, bounds[-1], at_once):
        numbers = np.arange(first, min(first + at_once, bounds[-1]))
        records = np.searchsorted(bounds, numbers, "right") - 1 if size else numbers
        starts = (numbers - bounds[records]) * step
        ends = np.minimum(starts + size, lengths[records]) if size else lengths[records]
        yield Views(strands, records, starts, ends, np.zeros(len(records), bool), first + at_once >= bounds[-1])


def _misfit(region: Region, batch: Batch, record: int, length: int) -> str:
    identifier, file, number = batch.names[record]
    name = place(number, identifier) + f" of {file}" * bool(file)
    if batch.gapped[record]:
        return f"{name} has gaps, so its positions are ambiguous; remove them"
    return f"{identifier}:{region.start}-{region.end} reaches past the end of {name}, at {length}"


class RegionFinder:
    """Matches regions to records as they pass. A region applies to every record with its id."""

    def __init__(self, regions: dict[str, list[Region]]) -> None:
        self._regions, self._unseen = regions, dict(regions)
        self._seen: list[str] = []

    def find(self, batch: Batch) -> list[tuple[int, Region]]:
        found = []
        if batch.whole:
            self._unseen.clear()
        ids = list(batch.names.ids)
        self._seen += ids[: _NAMES_TO_SUGGEST - len(self._seen)]
        lengths, gapped = np.diff(batch.offsets).tolist(), batch.gapped.tolist()
        for record, identifier in enumerate(ids):
            if identifier not in self._regions:
                continue
            self._unseen.pop(identifier, None)
            for region in self._regions[identifier]:
                if gapped[record] or region.end > lengths[record]:
                    raise InputError(f"{region.place}: {_misfit(region, batch, record, lengths[record])}")
                found.append((record, region))
        return found

    def check_all_found(self) -> None:
        for identifier, regions in self._unseen.items():
            raise InputError(f"{regions[0].place}: not in the input: {unknown('id', identifier, self._seen)}")


def regions(strands: Strands, found: Iterable[tuple[int, Region]], at_once: int) -> Iterator[Views]:
    table = np.array([(record, region.start, region.end, region.strand == "-") for record, region in found], np.int64)
    for first in range(0, len(table), at_once):
        records, starts, ends, minus = table[first : first + at_once].T
        yield Views(strands, records, starts, ends, minus > 0, first + at_once >= len(table))
