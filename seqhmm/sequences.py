"""Batches: many sequences in one array of codes, with no Python object per record."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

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
        strings = list(strings)
        if (text := "".join(strings)).isascii():
            return cls(text.encode(), offsets_of(strings))
        encoded = [string.encode(errors="backslashreplace") for string in strings]
        return cls(b"".join(encoded), offsets_of(encoded))

    @classmethod
    def joined(cls, parts: Sequence["Strings"]) -> "Strings":
        return cls(b"".join(part.data for part in parts), _joined_offsets([part.offsets for part in parts]))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, i: int) -> str:
        return self.data[self.offsets[i] : self.offsets[i + 1]].decode(errors="backslashreplace")

    def __iter__(self) -> Iterator[str]:
        spans = pairwise(self.offsets.tolist())
        return (self.data[start:stop].decode(errors="backslashreplace") for start, stop in spans)

    def part(self, first: int, stop: int) -> "Strings":
        offsets = self.offsets[first : stop + 1]
        return Strings(self.data[offsets[0] : offsets[-1]], offsets - offsets[0])


class Text(NamedTuple):
    """A column of strings, as positions in a list of them."""

    values: Strings
    indexes: np.ndarray

    @classmethod
    def of(cls, strings: Iterable[str]) -> "Text":
        values = Strings.of(strings)
        return cls(values, np.arange(len(values)))

    @classmethod
    def constant(cls, text: str, rows: int) -> "Text":
        return cls(Strings.of([text]), np.zeros(rows, np.int64))

    def at(self, row: int) -> str:
        return self.values[self.indexes[row]]

    def take(self, rows: np.ndarray | slice) -> "Text":
        return Text(self.values, self.indexes[rows])


@dataclass(frozen=True)
class Names:
    """What identifies each of some records: the columns `id`, `file` and `record`."""

    ids: Strings
    files: Text
    numbers: np.ndarray  # in each file, from 1

    @classmethod
    def of_file(cls, ids: Strings, file: str, first_record: int) -> "Names":
        return cls(ids, Text.constant(file, len(ids)), np.arange(first_record, first_record + len(ids)))

    @classmethod
    def of(cls, records: Sequence[tuple[str, str, int]]) -> "Names":
        ids, files, numbers = zip(*records, strict=True) if records else ((), (), ())
        return cls(Strings.of(ids), Text.of(files), np.array(numbers, np.int64))

    @classmethod
    def joined(cls, parts: Sequence["Names"]) -> "Names":
        firsts = offsets_of([part.files.values for part in parts])
        indexes = np.concatenate([part.files.indexes + first for part, first in zip(parts, firsts, strict=False)])
        files = Text(Strings.joined([part.files.values for part in parts]), indexes)
        return cls(
            Strings.joined([part.ids for part in parts]), files, np.concatenate([part.numbers for part in parts])
        )

    def __getitem__(self, i: int) -> tuple[str, str, int]:
        return self.ids[i], self.files.at(i), int(self.numbers[i])

    def columns(self, records: np.ndarray) -> tuple[dict[str, Text], dict[str, Text | np.ndarray]]:
        """For rows on these records: the column that comes first in a table, and the two that come late."""
        return {"id": Text(self.ids, records)}, {"file": self.files.take(records), "record": self.numbers[records]}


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
    """Consecutive records. Record i is codes[offsets[i]:offsets[i + 1]]."""

    codes: np.ndarray
    offsets: np.ndarray
    names: Names
    gapped: np.ndarray  # per record, whether gaps were dropped
    turned: bool = False  # the reverse complement, with codes and offsets from the last record to the first
    whole: Whole | None = None  # in a shard

    @classmethod
    def empty(cls) -> "Batch":
        return cls(np.empty(0, np.uint8), np.zeros(1, np.int64), Names.of([]), np.empty(0, bool))

    @classmethod
    def joined(cls, parts: Sequence["Batch"]) -> "Batch":
        codes, offsets, names, gapped = zip(*((p.codes, p.offsets, p.names, p.gapped) for p in parts), strict=True)
        return cls(np.concatenate(codes), _joined_offsets(offsets), Names.joined(names), np.concatenate(gapped))

    @property
    def records(self) -> int:
        return len(self.gapped)

    def part(self, first: int, stop: int) -> "Batch":
        offsets, chosen = self.offsets[first : stop + 1], slice(first, stop)
        names = Names(self.names.ids.part(first, stop), self.names.files.take(chosen), self.names.numbers[chosen])
        return Batch(self.codes[offsets[0] : offsets[-1]], offsets - offsets[0], names, self.gapped[chosen])

    def describe(self, i: int) -> str:
        """How messages name record i, file included."""
        identifier, file, number = self.names[self.records - 1 - i if self.turned else i]
        return place(number, identifier, file) + ", minus strand," * self.turned


def _joined_offsets(parts: Sequence[np.ndarray]) -> np.ndarray:
    starts = np.cumsum([0, *(part[-1] for part in parts[:-1])])
    return np.append(0, np.concatenate([part[1:] for part in parts]) + starts.repeat([len(part) - 1 for part in parts]))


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


def place(record: int, identifier: str, file: str = "") -> str:
    """How messages name a record."""
    return f"{file}: " * bool(file) + f"record {record}" + f" ({identifier[:100]!r})" * bool(identifier)
