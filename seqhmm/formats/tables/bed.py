"""Regions from BED files and the tables that resemble them, on disk or in Python."""

import io
import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from seqhmm.errors import InputError
from seqhmm.formats.files.lines import BYTE_ORDER_MARK
from seqhmm.formats.tables.region_table import (
    CDS,
    EXON,
    MINUS,
    NO_STRAND,
    STRANDS,
    RegionList,
    RegionTable,
    no_such_feature,
    region_error,
)

MAX_LINE = 1 << 24  # characters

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
_OWN_PLACE = ("id", "start", "end")  # in the tables of `score` and `decode`
_SCORED_NAMES = ("name", "label", "model")
_DECODED_NAMES = ("label", "model", "name")  # a row is what was found there, and not the region that holds it
_PHASES = {"1": 1, "2": 2, "1.0": 1, "2.0": 2}  # a data frame holds them as floats if some are missing
_GRANGES_HEADER = ["seqnames", "start", "end", "width"]

_THICK_START, _THICK_END, _, _BLOCK_COUNT, _BLOCK_SIZES, _BLOCK_STARTS = range(6, 12)

_log = logging.getLogger("seqhmm")


class _Columns(NamedTuple):
    """Where a row holds each part of its region. The defaults are BED's."""

    id: int = 0
    start: int = 1
    end: int = 2
    name: int | None = 3
    strand: int | None = 5
    first_position: int = 0
    phase: int | None = None


_BED = _Columns()
_BED_AFTER_BIN = _Columns(id=1, start=2, end=3, name=4, strand=6)
_GENES_AFTER_BIN = _Columns(id=2, start=4, end=5, name=1, strand=3)
_GENES = _Columns(id=1, start=3, end=4, name=0, strand=2)
_REPEATS = _Columns(id=5, start=6, end=7, name=10, strand=9)


class _Row(NamedTuple):
    """The fields of a line or tuple, its number from 1, and what each field means."""

    number: int
    fields: Sequence[Any]
    columns: _Columns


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
    return STRANDS.index(strand) if strand in STRANDS else NO_STRAND


def parse_span(first: Any, last: Any, first_position: int) -> tuple[int, int]:
    """Check a start and an end from a format that counts from `first_position`, and make them 0-based, half-open."""
    start = _position(first, "start")
    end = _position(last, "end")
    if start < first_position:
        raise InputError(f"the start is {start}, but this format counts from {first_position}")
    if end < start - first_position:
        raise InputError(f"the end {end} lies before the start {start}")
    return start - first_position, end


def _span(fields: Sequence[Any], columns: _Columns) -> tuple[int, int, int]:
    """The start, end and strand of a row."""
    if isinstance(fields, str) or len(fields) <= max(columns.id, columns.start, columns.end):
        raise InputError("expected an id, a start and an end, separated by tabs")
    start, end = parse_span(fields[columns.start], fields[columns.end], columns.first_position)
    return start, end, _strand(fields, columns.strand)


def _has_blocks(fields: Sequence[Any], columns: _Columns) -> bool:
    """Whether a row is BED12."""
    return columns == _BED and len(fields) > _BLOCK_STARTS and str(fields[_BLOCK_COUNT]).isdigit()


def _blocks(fields: Sequence[Any], span: tuple[int, int, int], feature: str) -> list[tuple[int, int, int]]:
    """The exons of a BED12 row, or their thick part, in the order they are read."""
    start, end, strand = span
    sizes, offsets = (  # spreadsheets quote a cell that holds commas
        [_position(number, what) for number in str(fields[column]).strip('"').rstrip(",").split(",")]
        for column, what in ((_BLOCK_SIZES, "size of a block"), (_BLOCK_STARTS, "start of a block"))
    )
    if not len(sizes) == len(offsets) == _position(fields[_BLOCK_COUNT], "number of blocks"):
        raise InputError(f"expected {fields[_BLOCK_COUNT]} blocks, found {len(sizes)} sizes and {len(offsets)} starts")
    blocks = sorted((start + offset, start + offset + size) for offset, size in zip(offsets, sizes, strict=True))
    if max(block_end for _, block_end in blocks) > end:
        raise InputError(f"a block reaches past the end {end}")
    if feature == CDS:
        start, end = parse_span(fields[_THICK_START], fields[_THICK_END], first_position=0)
    clipped = [(max(block_start, start), min(block_end, end), strand) for block_start, block_end in blocks]
    parts = [(part_start, part_end, strand) for part_start, part_end, strand in clipped if part_start < part_end]
    return parts[::-1] if strand == MINUS else parts


def _columns_of_header(header: Iterable[object]) -> _Columns | None:
    """The columns that a header names, or None if the line is no header."""
    names = [str(name).lower() for name in header]
    strand = names.index("strand") if "strand" in names else None
    if names[: len(_GRANGES_HEADER)] == _GRANGES_HEADER:
        return _Columns(name=names.index("name") if "name" in names else None, strand=strand, first_position=1)
    if set(_OWN_PLACE) <= set(names) and names[0] == "id":
        identifier, start, end = map(names.index, _OWN_PLACE)
        choices = _DECODED_NAMES if tuple(names[: len(_OWN_PLACE)]) == _OWN_PLACE else _SCORED_NAMES
        name = next((names.index(name) for name in choices if name in names), None)
        return _Columns(identifier, start, end, name, strand, phase=names.index("phase") if "phase" in names else None)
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
        if line := line.lstrip(BYTE_ORDER_MARK).strip():
            yield number, line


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


def _object_rows(source: Any) -> Iterator[_Row]:
    columns = _BED
    if hasattr(source, "itertuples"):
        columns = _columns_of_header(source.columns) or _BED
        source = source.itertuples(index=False)
    elif hasattr(source, "column_names"):
        columns = _columns_of_header(source.column_names) or _BED
        source = zip(*(column.to_pylist() for column in source.columns), strict=True)
    for number, fields in enumerate(source, 1):
        yield _Row(number, fields, columns)


def _regions(rows: Iterator[_Row], path: str | None, feature: str | None) -> RegionTable:
    regions = RegionList(path)
    types: set[str] = set()
    early_signs = set()
    for number, fields, columns in rows:
        try:
            parts = [_span(fields, columns)]
            name = _cell(fields, columns.name)
            if feature:
                has_blocks = _has_blocks(fields, columns)
                types.update((EXON, CDS) if has_blocks else (name,))
                if has_blocks and feature in (EXON, CDS):
                    parts = _blocks(fields, parts[0], feature)
                elif name != feature:
                    continue
        except InputError as error:
            raise region_error(path, number, error) from None
        if parts:
            phase = _PHASES.get(_cell(fields, columns.phase), 0) if feature == CDS else 0
            regions.add(str(fields[columns.id]), name, number, parts, phase)
        if columns is _BED and len(fields) in (4, 5) and str(fields[-1]) in ("+", "-"):
            early_signs.add(fields[-1])
    if len(early_signs) > 1:
        _log.warning(
            "warning: the regions' last column holds + and -, but is not read as their strand;"
            " move it to column 6, or name it `strand` in a header"
        )
    table = regions.table()
    if feature and feature not in types and not len(table.ids):
        raise no_such_feature(path, feature, types)
    return table


def read_bed(stream: io.BufferedReader, path: str, feature: str | None) -> RegionTable:
    """Read a table's rows. A `feature` picks the exons or the CDS of BED12, and otherwise the rows of that name."""
    return _regions(_table_rows(_lines(stream)), path, feature)


def regions_of_objects(source: Any, feature: str | None) -> RegionTable:
    """Do the same for tuples of BED's columns, a data frame or an Arrow table."""
    return _regions(_object_rows(source), None, feature)
