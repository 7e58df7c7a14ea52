"""Regions from BED files or from Python."""

import io
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from seqhmm.errors import InputError, located
from seqhmm.formats.files import PathLike, open_input, refuse_utf16

Regions = PathLike | Iterable[Sequence[Any]]

_STRANDS = ("+", "-", ".")


class Region(NamedTuple):
    id: str
    start: int
    end: int
    name: str
    strand: str
    place: str  # for messages


def _position(field: Any, what: str) -> int:
    text = str(field)
    if not (text.isascii() and text.isdigit()) or len(text) > 18:
        raise InputError(f"the {what} must be a whole number from 0 up, found {text[:50]!r}")
    return int(text)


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


def _lines(path: PathLike) -> Iterator[tuple[int, list[str]]]:
    with located(path), open_input(path) as stream:
        refuse_utf16(stream.peek(1))
        for number, line in enumerate(io.TextIOWrapper(stream, "utf-8", errors="backslashreplace"), 1):
            line = line.lstrip("\N{ZERO WIDTH NO-BREAK SPACE}").strip()
            fields = [field.strip() for field in line.split("\t")] if line.count("\t") > 1 else line.split()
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
