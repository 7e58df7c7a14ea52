"""Regions from BED and GFF files, UCSC tables, or from Python."""

import io
import logging
import os
import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np

from seqhmm.errors import InputError, located
from seqhmm.formats.files.foreign import GFF, recognised_kind, refuse_foreign
from seqhmm.formats.files.paths import PathLike
from seqhmm.formats.files.reading import open_input

Regions = PathLike | Iterable[Sequence[Any]]

MAX_LINE = 1 << 24  # characters

STRANDS = ("+", "-", ".")
MINUS = STRANDS.index("-")

_WHOLE_NUMBER = re.compile(r"([0-9]{1,18})(\.0+)?")
_WITH_EXPONENT = re.compile(r"[0-9.]+[eE]\+?[0-9]+")
_QUOTED = re.compile(r'"(?:[^"]|"")*+"')
# Other text in the strand's column is some other value, but to ignore these would score the wrong strand.
_MISSPELT_MINUS = ("-1", "-1.0", "minus", "reverse", "rev", "\N{MINUS SIGN}", "\N{EN DASH}")
# The names of id, start and end in UCSC's tables, all of which count as BED does.
_UCSC_PLACES = [
    ("chrom", "chromstart", "chromend"),
    ("chrom", "txstart", "txend"),
    ("genoname", "genostart", "genoend"),
    ("tname", "tstart", "tend"),
]
_UCSC_NAMES = ("name", "repname", "qname")
_GFF_TYPE = 2
_GFF_NAME = re.compile(r"(?:^|;)Name=([^;]+)")
_VAGUE_GFF_TYPES = ("biological_region", "match")  # as `decode` writes them, with the label in Name
_GRANGES_HEADER = ["seqnames", "start", "end", "width"]

_CELLS = ("ids", "starts", "ends", "names", "strands", "lines")  # the order in which `read_regions` stores a row

_log = logging.getLogger("seqhmm")


class _Columns(NamedTuple):
    """Where a row holds each part of its region. The defaults are BED's."""

    id: int = 0
    start: int = 1
    end: int = 2
    name: int | None = 3
    strand: int | None = 5
    first_position: int = 0


_BED = _Columns()
_BED_AFTER_BIN = _Columns(id=1, start=2, end=3, name=4, strand=6)
_GENES_AFTER_BIN = _Columns(id=2, start=4, end=5, name=1, strand=3)
_GENES = _Columns(id=1, start=3, end=4, name=0, strand=2)
_REPEATS = _Columns(id=5, start=6, end=7, name=10, strand=9)
_GFF = _Columns(start=3, end=4, name=_GFF_TYPE, strand=6, first_position=1)


class _Row(NamedTuple):
    """The fields of a line or tuple, its number from 1, and what each field means."""

    number: int
    fields: Sequence[Any]
    columns: _Columns


@dataclass(frozen=True)
class RegionTable:
    """Regions as columns. `ids` and `names` are positions in their lists, and `strands` in STRANDS."""

    path: str | None  # None for regions from Python
    id_names: list[str]
    name_list: list[str]
    ids: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    names: np.ndarray
    strands: np.ndarray
    lines: np.ndarray  # in the file, or else the regions' numbers; from 1

    def take(self, rows: np.ndarray) -> "RegionTable":
        """Select rows."""
        return replace(self, **{key: value[rows] for key, value in vars(self).items() if isinstance(value, np.ndarray)})

    def place(self, row: int) -> str:
        """Name a region as messages do."""
        return _place(self.path, self.lines[row])

    def error(self, row: int, problem: object) -> InputError:
        """Make the error for a problem with one region."""
        return _error(self.path, self.lines[row], problem)


def _place(path: str | None, number: int) -> str:
    return f"region {number}" if path is None else f"{path}, line {number}"


def _error(path: str | None, number: int, problem: object) -> InputError:
    message = f"{_place(path, number)}: {problem}"
    return InputError(message, record=number) if path is None else InputError(message, path=path, line=number)


def _position(field: Any, what: str) -> int:
    text = str(field)
    if text.isascii() and text.isdigit() and len(text) <= 18:  # the usual case needs no pattern
        return int(text)
    if number := _WHOLE_NUMBER.fullmatch(text):
        return int(number[1])
    hint = "; an exponent may hide rounding, so write all digits" if _WITH_EXPONENT.fullmatch(text) else ""
    raise InputError(f"the {what} must be a whole number from 0 up, found {text[:50]!r}{hint}")


def _cell(fields: Sequence[Any], column: int | None) -> str:
    return str(fields[column]) if column is not None and column < len(fields) else ""


def _strand(fields: Sequence[Any], column: int | None) -> int:
    strand = _cell(fields, column)
    if column is not None and strand.lower() in _MISSPELT_MINUS:
        raise InputError(f"the strand in column {column + 1} must be +, - or ., found {strand!r}")
    return STRANDS.index(strand if strand in STRANDS else ".")


def _region(fields: Sequence[Any], columns: _Columns) -> tuple[str, int, int, str, int]:
    if isinstance(fields, str) or len(fields) <= max(columns.id, columns.start, columns.end):
        raise InputError("expected an id, a start and an end, separated by tabs")
    start = _position(fields[columns.start], "start")
    end = _position(fields[columns.end], "end")
    if start < columns.first_position:
        raise InputError(f"the start is {start}, but this format counts from {columns.first_position}")
    if end < start - columns.first_position:
        raise InputError(f"the end {end} lies before the start {start}")
    start -= columns.first_position
    return str(fields[columns.id]), start, end, _cell(fields, columns.name), _strand(fields, columns.strand)


def _columns_of_header(header: Iterable[object]) -> _Columns | None:
    """The columns that a header names, or None if the line is no header."""
    names = [str(name).lower() for name in header]
    strand = names.index("strand") if "strand" in names else None
    if names[: len(_GRANGES_HEADER)] == _GRANGES_HEADER:
        return _Columns(name=names.index("name") if "name" in names else None, strand=strand, first_position=1)
    if len(names) > 2 and names[1].endswith("start") and names[2].endswith("end"):
        return _BED if strand is None else _Columns(strand=strand)
    for place in _UCSC_PLACES:
        if set(place) <= set(names):
            identifier, start, end = map(names.index, place)
            name = next((names.index(name) for name in _UCSC_NAMES if name in names), None)
            return _Columns(identifier, start, end, name, strand)
    return None


def _columns_of_row(fields: list[str]) -> _Columns:
    """The columns of a table without a header, told from its first row. UCSC's downloads have none."""

    def has_place(columns: _Columns) -> bool:
        return _cell(fields, columns.start).isdigit() and _cell(fields, columns.end).isdigit()

    def has_id(columns: _Columns) -> bool:
        return _cell(fields, columns.id)[:1].isalpha()

    def has_strand(columns: _Columns) -> bool:
        return _cell(fields, columns.strand) in ("+", "-")

    has_bin = fields[0].isdigit()
    if "".join(fields[: _REPEATS.id]).isdigit() and has_place(_REPEATS) and has_strand(_REPEATS) and has_id(_REPEATS):
        return _REPEATS
    if has_place(_BED):
        return _BED
    if has_bin and has_place(_GENES_AFTER_BIN) and has_strand(_GENES_AFTER_BIN):
        return _GENES_AFTER_BIN
    if has_bin and has_place(_BED_AFTER_BIN) and has_id(_BED_AFTER_BIN):
        return _BED_AFTER_BIN
    if has_place(_GENES) and has_strand(_GENES):
        return _GENES
    return _BED


def _is_browser_line(line: str, fields: list[str]) -> bool:
    """Whether a line holds a genome browser's settings, and not a region on a sequence named `track`."""
    return line.startswith(("track", "browser")) and (
        line.split()[0] in ("track", "browser") and not "".join(fields[1:3]).isdigit()
    )


def _unquoted(fields: list[str]) -> list[str]:
    """BED has no quoting, but R quotes all text by default. Unless both id and name are so, quotes are part of them."""
    if not all(map(_QUOTED.fullmatch, fields[:1] + fields[3:4])):
        return fields
    return [field[1:-1].replace('""', '"') if _QUOTED.fullmatch(field) else field for field in fields]


def _fields(line: str) -> list[str]:
    fields = list(map(str.strip, line.split("\t"))) if line.count("\t") > 1 else line.split()
    return _unquoted(fields) if '"' in line else fields


def _lines(stream: io.BufferedReader) -> Iterator[tuple[int, str]]:
    """The numbered lines that are not blank."""
    text = io.TextIOWrapper(stream, "utf-8", errors="backslashreplace")
    for number, line in enumerate(iter(lambda: text.readline(MAX_LINE + 1), ""), 1):
        if len(line) > MAX_LINE:
            raise InputError(f"line {number} is longer than the limit of {MAX_LINE:,} characters", line=number)
        if line := line.lstrip("\N{ZERO WIDTH NO-BREAK SPACE}").strip():
            yield number, line


def _gff_rows(lines: Iterator[tuple[int, str]]) -> Iterator[_Row]:
    for number, line in lines:
        if line.startswith(("##FASTA", ">")):
            return
        fields = _fields(line)
        if not line.startswith("#") and not _is_browser_line(line, fields):
            fields[_GFF.id] = unquote(fields[_GFF.id])
            if _cell(fields, _GFF_TYPE) in _VAGUE_GFF_TYPES and (name := _GFF_NAME.search(fields[-1])):
                fields[_GFF_TYPE] = unquote(name[1])
            yield _Row(number, fields, _GFF)


def _table_rows(lines: Iterator[tuple[int, str]]) -> Iterator[_Row]:
    columns = None
    for number, line in lines:
        is_comment = line.startswith("#")
        fields = _fields(line.removeprefix("#"))
        is_plain_row = len(fields) > 2 and fields[1].isdigit()
        is_remark = is_comment and "\t" not in line
        if not is_plain_row and not is_remark and (named := _columns_of_header(fields)):
            columns = named
        elif not is_comment and not _is_browser_line(line, fields):
            columns = columns or _columns_of_row(fields)
            yield _Row(number, fields, columns)


def _file_rows(path: PathLike) -> Iterator[_Row]:
    with located(path, path=path), open_input(path) as stream:
        head = stream.peek(1)
        refuse_foreign(head, "regions")
        yield from _gff_rows(_lines(stream)) if recognised_kind(head) is GFF else _table_rows(_lines(stream))


def _object_rows(source: Any) -> Iterator[_Row]:
    columns = _BED
    if hasattr(source, "itertuples"):
        columns = _columns_of_header(source.columns) or _BED
        source = source.itertuples(index=False)
    for number, fields in enumerate(source, 1):
        yield _Row(number, fields, columns)


def read_regions(source: Regions) -> RegionTable:
    """Read regions, in the order given. In Python a region is a tuple of BED's columns."""
    if isinstance(source, str | os.PathLike):
        rows = _file_rows(source)
        path = os.fspath(source)
    else:
        rows = _object_rows(source)
        path = None
    cells = array("q")
    ids: dict[str, int] = {}
    names: dict[str, int] = {}
    early_signs = set()
    for number, fields, columns in rows:
        try:
            identifier, start, end, name, strand = _region(fields, columns)
        except InputError as error:
            raise _error(path, number, error) from None
        cells.extend(
            (ids.setdefault(identifier, len(ids)), start, end, names.setdefault(name, len(names)), strand, number)
        )
        if columns is _BED and len(fields) in (4, 5) and str(fields[-1]) in ("+", "-"):
            early_signs.add(fields[-1])
    if len(early_signs) > 1:
        _log.warning(
            "warning: the regions' last column holds + and -, but is not read as their strand;"
            " move it to column 6, or name it `strand` in a header"
        )
    arrays = np.frombuffer(cells, np.int64).reshape(-1, len(_CELLS)).T
    return RegionTable(path, id_names=list(ids), name_list=list(names), **dict(zip(_CELLS, arrays, strict=True)))
