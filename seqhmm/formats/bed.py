"""Regions from BED files or from Python."""

import io
import os
import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from seqhmm.errors import InputError, located
from seqhmm.formats.foreign import refuse_foreign
from seqhmm.formats.paths import PathLike
from seqhmm.formats.sources import open_input

Regions = PathLike | Iterable[Sequence[Any]]

MAX_LINE = 1 << 24  # characters

STRANDS = ("+", "-", ".")
MINUS = STRANDS.index("-")

_WHOLE_NUMBER = re.compile(r"([0-9]{1,18})(\.0+)?")
_WITH_EXPONENT = re.compile(r"[0-9.]+[eE]\+?[0-9]+")
_QUOTED = re.compile(r'"(?:[^"]|"")*+"')


@dataclass(frozen=True)
class RegionTable:
    """Regions as columns. `ids` and `names` are positions in their lists, and `strands` in STRANDS."""

    source: str  # what messages put before a region's line
    id_names: list[str]
    name_list: list[str]
    ids: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    names: np.ndarray
    strands: np.ndarray
    lines: np.ndarray

    def take(self, rows: np.ndarray) -> "RegionTable":
        return replace(self, **{key: value[rows] for key, value in vars(self).items() if isinstance(value, np.ndarray)})

    def place(self, row: int) -> str:
        return f"{self.source} {self.lines[row]}"


def _position(field: Any, what: str) -> int:
    text = str(field)
    if text.isascii() and text.isdigit() and len(text) <= 18:  # the usual case needs no pattern
        return int(text)
    if number := _WHOLE_NUMBER.fullmatch(text):
        return int(number[1])
    hint = "; an exponent may hide rounding, so write all digits" * bool(_WITH_EXPONENT.fullmatch(text))
    raise InputError(f"the {what} must be a whole number from 0 up, found {text[:50]!r}{hint}")


def _region(fields: Sequence[Any]) -> tuple[str, int, int, str, int]:
    if isinstance(fields, str) or len(fields) < 3:
        raise InputError("expected an id, a start and an end, separated by tabs")
    start, end = _position(fields[1], "start"), _position(fields[2], "end")
    if end < start:
        raise InputError(f"the end {end} lies before the start {start}")
    name, strand = str(fields[3]) if len(fields) > 3 else "", (fields[5] if len(fields) > 5 else "") or "."
    if 3 < len(fields) < 6 and fields[-1] in ("+", "-"):  # a shortened table
        strand = fields[-1]
    if strand not in STRANDS:
        raise InputError(f"the strand in column 6 must be +, - or ., found {strand!r}")
    return str(fields[0]), start, end, name, STRANDS.index(strand)


def _is_heading(line: str, fields: list[str]) -> bool:
    if len(fields) > 2 and fields[1].isdigit() and fields[2].isdigit():
        return False
    is_header = len(fields) > 2 and fields[1].lower().endswith("start") and fields[2].lower().endswith("end")
    return is_header or (line.split()[0] in ("track", "browser") and not "".join(fields[1:3]).isdigit())


def _unquoted(fields: list[str]) -> list[str]:
    """BED has no quoting, but R quotes all text by default. Unless both id and name are so, quotes are part of them."""
    if not all(map(_QUOTED.fullmatch, fields[:1] + fields[3:4])):
        return fields
    return [field[1:-1].replace('""', '"') if _QUOTED.fullmatch(field) else field for field in fields]


def _lines(path: PathLike) -> Iterator[tuple[int, list[str]]]:
    with located(path), open_input(path) as stream:
        refuse_foreign(stream.peek(1), "regions")
        text = io.TextIOWrapper(stream, "utf-8", errors="backslashreplace")
        for number, line in enumerate(iter(lambda: text.readline(MAX_LINE + 1), ""), 1):
            if len(line) > MAX_LINE:
                raise InputError(f"line {number} is longer than the limit of {MAX_LINE:,} characters")
            line = line.lstrip("\N{ZERO WIDTH NO-BREAK SPACE}").strip()
            fields = list(map(str.strip, line.split("\t"))) if line.count("\t") > 1 else line.split()
            if '"' in line:
                fields = _unquoted(fields)
            if line and line[0] != "#" and not _is_heading(line, fields):
                yield number, fields


def read_regions(source: Regions) -> RegionTable:
    """In the order given. In Python a region is a tuple of BED's columns."""
    rows: Iterable[tuple[int, Sequence[Any]]]
    if isinstance(source, str | os.PathLike):
        rows, prefix = _lines(source), f"{source}, line"
    else:
        rows = enumerate(source.itertuples(index=False) if hasattr(source, "itertuples") else source, 1)
        prefix = "region"
    cells, ids, names = array("q"), dict[str, int](), dict[str, int]()
    for number, fields in rows:
        try:
            identifier, start, end, name, strand = _region(fields)
        except InputError as error:
            raise InputError(f"{prefix} {number}: {error}") from None
        cells.extend(
            (ids.setdefault(identifier, len(ids)), start, end, names.setdefault(name, len(names)), strand, number)
        )
    return RegionTable(prefix, list(ids), list(names), *np.frombuffer(cells, np.int64).reshape(-1, 6).T)
