"""Batches: many sequences in one array of codes, with no Python object per record."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from seqhmm.sequences.strings import DictionaryColumn, StringArray, joined_offsets, offsets_of
from seqhmm.support.arrays import parts_by_size

# A batch is closed at the first record boundary past either size.
BATCH_RESIDUES = 1 << 21
BATCH_RECORDS = 1 << 15

_PART_BYTES = 1 << 22
_NUMBER_BYTES = 80  # of a typical row


@dataclass(frozen=True)
class RecordIds:
    """What identifies each of some records: the columns `id`, `file` and `record`."""

    ids: StringArray
    files: DictionaryColumn
    numbers: np.ndarray  # in each file, from 1

    @classmethod
    def of_file(cls, ids: StringArray, file: str, first_record: int) -> "RecordIds":
        return cls(ids, DictionaryColumn.constant(file, len(ids)), np.arange(first_record, first_record + len(ids)))

    @classmethod
    def of(cls, records: Sequence[tuple[str, str, int]]) -> "RecordIds":
        ids, files, numbers = zip(*records, strict=True) if records else ((), (), ())
        return cls(StringArray.of(ids), DictionaryColumn.of(files), np.array(numbers, np.int64))

    @classmethod
    def joined(cls, parts: Sequence["RecordIds"]) -> "RecordIds":
        firsts = offsets_of([part.files.values for part in parts])
        indexes = np.concatenate([part.files.indexes + first for part, first in zip(parts, firsts, strict=False)])
        files = DictionaryColumn(StringArray.joined([part.files.values for part in parts]), indexes)
        return cls(
            StringArray.joined([part.ids for part in parts]), files, np.concatenate([part.numbers for part in parts])
        )

    def __getitem__(self, i: int) -> tuple[str, str, int]:
        return self.ids[i], self.files.at(i), int(self.numbers[i])

    def parts(self, records: np.ndarray, other_text: int) -> list[slice]:
        """Cut rows on these records into parts of a few MB as text, however long their ids are.

        `other_text` is the most bytes that a row's model or label can take.
        """
        rest_of_row = _NUMBER_BYTES + other_text + self.files.values.sizes.max(initial=0)
        return parts_by_size(self.ids.sizes[records] + rest_of_row, _PART_BYTES)

    def columns(
        self, records: np.ndarray
    ) -> tuple[dict[str, DictionaryColumn], dict[str, DictionaryColumn | np.ndarray]]:
        """For rows on these records: the column that comes first in a table, and the two that come late."""
        return {"id": DictionaryColumn(self.ids, records)}, {
            "file": self.files.take(records),
            "record": self.numbers[records],
        }


class Shard(NamedTuple):
    """What a shard knows of the whole input that it was cut from."""

    records: int
    parts: int  # its windows or regions
    selection: str  # the key of the `Selection` that counted them
    split: str  # tells one split from another
    number: int  # its place among the shards of that split, from 0
    shards: int  # how many those are


@dataclass(frozen=True)
class Batch:
    """Consecutive records. Record i is codes[offsets[i]:offsets[i + 1]]."""

    codes: np.ndarray
    offsets: np.ndarray
    names: RecordIds
    gapped: np.ndarray  # per record, whether gaps were dropped
    is_reversed: bool = False  # the reverse complement, with codes and offsets from the last record to the first
    shard: Shard | None = None

    @classmethod
    def empty(cls) -> "Batch":
        return cls(np.empty(0, np.uint8), np.zeros(1, np.int64), RecordIds.of([]), np.empty(0, bool))

    @classmethod
    def joined(cls, parts: Sequence["Batch"]) -> "Batch":
        codes, offsets, names, gapped = zip(*((p.codes, p.offsets, p.names, p.gapped) for p in parts), strict=True)
        return cls(np.concatenate(codes), joined_offsets(offsets), RecordIds.joined(names), np.concatenate(gapped))

    @property
    def records(self) -> int:
        return len(self.gapped)

    def part(self, first: int, stop: int) -> "Batch":
        offsets, chosen = self.offsets[first : stop + 1], slice(first, stop)
        names = RecordIds(self.names.ids.part(first, stop), self.names.files.take(chosen), self.names.numbers[chosen])
        return Batch(self.codes[offsets[0] : offsets[-1]], offsets - offsets[0], names, self.gapped[chosen])

    def describe(self, i: int) -> str:
        """How messages name record i, file included."""
        identifier, file, number = self.names[self.records - 1 - i if self.is_reversed else i]
        return place(number, identifier, file) + ", minus strand," * self.is_reversed


def place(record: int, identifier: str, file: str = "") -> str:
    """How messages name a record."""
    return f"{file}: " * bool(file) + f"record {record}" + f" ({identifier[:100]!r})" * bool(identifier)
