"""Many strings with no Python object for each."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np


def joined_offsets(parts: Sequence[np.ndarray]) -> np.ndarray:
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


@dataclass(frozen=True)
class StringArray:
    """UTF-8 strings end to end; string i is data[offsets[i]:offsets[i + 1]]."""

    data: bytes
    offsets: np.ndarray

    @classmethod
    def of(cls, strings: Iterable[str]) -> "StringArray":
        strings = list(strings)
        if (text := "".join(strings)).isascii():
            return cls(text.encode(), offsets_of(strings))
        encoded = [string.encode(errors="backslashreplace") for string in strings]
        return cls(b"".join(encoded), offsets_of(encoded))

    @classmethod
    def joined(cls, parts: Sequence["StringArray"]) -> "StringArray":
        return cls(b"".join(part.data for part in parts), joined_offsets([part.offsets for part in parts]))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, i: int) -> str:
        return self.data[self.offsets[i] : self.offsets[i + 1]].decode(errors="backslashreplace")

    def __iter__(self) -> Iterator[str]:
        spans = pairwise(self.offsets.tolist())
        return (self.data[start:stop].decode(errors="backslashreplace") for start, stop in spans)

    @cached_property
    def sizes(self) -> np.ndarray:
        """The bytes of each string."""
        return np.diff(self.offsets)

    def part(self, first: int, stop: int) -> "StringArray":
        offsets = self.offsets[first : stop + 1]
        return StringArray(self.data[offsets[0] : offsets[-1]], offsets - offsets[0])


class DictionaryColumn(NamedTuple):
    """A column of strings, as positions in a list of them."""

    values: StringArray
    indexes: np.ndarray

    @classmethod
    def of(cls, strings: Iterable[str]) -> "DictionaryColumn":
        values = StringArray.of(strings)
        return cls(values, np.arange(len(values)))

    @classmethod
    def constant(cls, text: str, rows: int) -> "DictionaryColumn":
        return cls(StringArray.of([text]), np.zeros(rows, np.int64))

    def at(self, row: int) -> str:
        return self.values[self.indexes[row]]

    def take(self, rows: np.ndarray | slice) -> "DictionaryColumn":
        return DictionaryColumn(self.values, self.indexes[rows])
