"""Batches: many sequences in one array of codes, with no Python object per record."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from seqhmm.alphabet import Alphabet
from seqhmm.errors import InputError

# A batch is closed at the first record boundary past either size.
BATCH_RESIDUES = 1 << 21
BATCH_RECORDS = 1 << 15


@dataclass(frozen=True)
class Strings:
    """UTF-8 strings end to end; string i is data[offsets[i]:offsets[i + 1]]."""

    data: bytes
    offsets: np.ndarray

    @classmethod
    def of(cls, strings: Iterable[str]) -> "Strings":
        encoded = [string.encode(errors="backslashreplace") for string in strings]
        return cls(b"".join(encoded), offsets_of(encoded))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, i: int) -> str:
        return self.data[self.offsets[i] : self.offsets[i + 1]].decode(errors="backslashreplace")

    def __iter__(self) -> Iterator[str]:
        return map(self.__getitem__, range(len(self)))


class Whole(NamedTuple):
    """What a shard knows of the input that it was cut from, and checked with."""

    records: int
    pieces: int  # its windows or regions, as the next three describe them
    window: int | None
    step: int | None
    regions: bool

    def targets(self, window: int | None, step: int | None, regions: bool) -> int | None:
        """How many sequences, windows or regions it has; None if those were not counted."""
        if not (window or regions):
            return self.records
        return self.pieces if (window, step or window, regions) == self[2:] else None


@dataclass(frozen=True)
class Batch:
    """Consecutive records of one input. Record i is codes[offsets[i]:offsets[i + 1]]."""

    codes: np.ndarray
    offsets: np.ndarray
    ids: Strings
    file: str
    first_record: int  # counted from 1
    gapped: np.ndarray  # per record, whether gaps were dropped
    turned: bool = False  # the reverse complement, with codes and offsets from the last record to the first
    whole: Whole | None = None  # in a shard

    @classmethod
    def empty(cls) -> "Batch":
        return cls(np.empty(0, np.uint8), np.zeros(1, np.int64), Strings.of([]), "", 1, np.empty(0, bool))

    def part(self, first: int, stop: int) -> "Batch":
        offsets, id_offsets = self.offsets[first : stop + 1], self.ids.offsets[first : stop + 1]
        ids = Strings(self.ids.data[id_offsets[0] : id_offsets[-1]], id_offsets - id_offsets[0])
        codes, gapped = self.codes[offsets[0] : offsets[-1]], self.gapped[first:stop]
        return Batch(codes, offsets - offsets[0], ids, self.file, self.first_record + first, gapped)

    def describe(self, i: int) -> str:
        """How messages name record i, file included."""
        i = len(self.ids) - 1 - i if self.turned else i
        return (
            f"{self.file}: " * bool(self.file)
            + place(self.first_record + i, self.ids[i])
            + ", minus strand," * self.turned
        )


def offsets_of(parts: Sequence[Sized]) -> np.ndarray:
    offsets = np.zeros(len(parts) + 1, np.int64)
    np.cumsum(np.fromiter(map(len, parts), np.int64, len(parts)), out=offsets[1:])
    return offsets


def distinct_names(names: list[str]) -> Iterator[str]:
    """The second holder of a name becomes `name#2`, and so on."""
    taken, holders = set(names), Counter[str]()
    for name in names:
        holders[name] += 1
        shown = name
        while holders[name] > 1 and (shown := f"{name}#{holders[name]}") in taken:
            holders[name] += 1
        yield shown


def place(record: int, identifier: str) -> str:
    """How messages name a record."""
    return f"record {record} ({identifier[:100]!r})" if identifier else f"record {record}"


def batch_records(records: Iterable[tuple[str, object]], alphabet: Alphabet, file: str = "") -> Iterator[Batch]:
    """Batch (id, sequence) pairs that are already Python objects."""
    ids: list[str] = []
    parts: list[bytes] = []
    gapped: list[bool] = []
    first_record, size = 1, 0

    def batch() -> Batch:
        codes, offsets = np.frombuffer(bytearray().join(parts), alphabet.dtype), offsets_of(parts)
        parts.clear()
        return Batch(codes, offsets // codes.itemsize, Strings.of(ids), file, first_record, np.array(gapped))

    for identifier, sequence in records:
        try:
            parts.append(alphabet.encode(sequence))
        except InputError as error:
            separator = "," if str(error).startswith("position") else ":"
            raise InputError(f"{place(first_record + len(ids), identifier)}{separator} {error}") from None
        ids.append(identifier)
        gapped.append(alphabet.dropped_gaps(sequence, parts[-1]))
        size += len(parts[-1])
        del sequence  # a chromosome would be held three times over
        if size >= BATCH_RESIDUES or len(ids) == BATCH_RECORDS:
            yield batch()
            first_record, size, ids, gapped = first_record + len(ids), 0, [], []
    if ids:
        yield batch()
