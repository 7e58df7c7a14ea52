"""Regions from BED files or from Python."""

import io
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from seqhmm.errors import InputError, located
from seqhmm.formats.paths import PathLike
from seqhmm.formats.sources import open_input, refuse_utf16

Regions = PathLike | Iterable[Sequence[Any]]

MAX_LINE = 1 << 24  # characters

_STRANDS = ("+", "-", ".")
_WHOLE_NUMBER = re.compile(r"([0-9]{1,18})(\.0+)?")
_WITH_EXPONENT = re.compile(r"[0-9.]+[eE]\+?[0-9]+")
_QUOTED = re.compile(r'"(?:[^"]|"")*+"')


class Region(NamedTuple):
    id: str
    start: int
    end: int
    name: str
    strand: str
    place: str  # for messages


def _position(field: Any, what: str) -> int:
    text = str(field)
    if number := _WHOLE_NUMBER.fullmatch(text):
        return int(number[1])
    hint = "; an exponent may hide rounding, so write all digits" * bool(_WITH_EXPONENT.fullmatch(text))
    raise InputError(f"the {what} must be a whole number from 0 up, found {text[:50]!r}{hint}")


def _region(fields: Sequence[Any], place: str) -> Region:
    try:
        if isinstance(fields, str) or len(fields) < 3:
            raise InputError("expected an id, a start and an end, separated by tabs")
        start, end = _position(fields[1], "start"), _position(fields[2], "end")
        if end < start:
            raise InputError(f"the end {end} lies before the start {start}")
        name, strand = str(fields[3]) if len(fields) > 3 else "", (fields[5] if len(fields) > 5 else "") or "."
        if 3 < len(fields) < 6 and fields[-1] in ("+", "-"):  # a shortened table
            strand = fields[-1]
        if strand not in _STRANDS:
            raise InputError(f"the strand in column 6 must be +, - or ., found {strand!r}")
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    return Region(str(fields[0]), start, end, name, strand, place)


def _unquoted(fields: list[str]) -> list[str]:
    """BED has no quoting, but R quotes all text by default. Unless both id and name are so, quotes are part of them."""
    if not all(map(_QUOTED.fullmatch, fields[:1] + fields[3:4])):
        return fields
    return [field[1:-1].replace('""', '"') if _QUOTED.fullmatch(field) else field for field in fields]


def _lines(path: PathLike) -> Iterator[tuple[int, list[str]]]:
    with located(path), open_input(path) as stream:
        refuse_utf16(stream.peek(1))
        text = io.TextIOWrapper(stream, "utf-8", errors="backslashreplace")
        for number, line in enumerate(iter(lambda: text.readline(MAX_LINE + 1), ""), 1):
            if len(line) > MAX_LINE:
                raise InputError(f"line {number} is longer than the limit of {MAX_LINE:,} characters")
            line = line.lstrip("\N{ZERO WIDTH NO-BREAK SPACE}").strip()
            fields = [field.strip() for field in line.split("\t")] if line.count("\t") > 1 else line.split()
            if '"' in line:
                fields = _unquoted(fields)
            is_setting = line.split()[:1] in (["track"], ["browser"]) and not "".join(fields[1:3]).isdigit()
            is_header = len(fields) > 2 and fields[1].lower().endswith("start") and fields[2].lower().endswith("end")
            if line and not (line[0] == "#" or is_setting or is_header):
                yield number, fields


def read_regions(source: Regions) -> dict[str, list[Region]]:
    """The regions of each id, in the order given. In Python a region is a tuple of BED's columns."""
    if isinstance(source, str | os.PathLike):
        regions = (_region(fields, f"{source}, line {number}") for number, fields in _lines(source))
    else:
        rows = source.itertuples(index=False) if hasattr(source, "itertuples") else source
        regions = (_region(fields, f"region {number}") for number, fields in enumerate(rows, 1))
    by_id: dict[str, list[Region]] = {}
    for region in regions:
        by_id.setdefault(region.id, []).append(region)
    return by_id
