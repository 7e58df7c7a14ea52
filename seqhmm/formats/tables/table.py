"""Tables: in memory as Arrow, on disk as TSV, CSV, Parquet or Feather."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

import numpy as np

from seqhmm.errors import InputError
from seqhmm.sequences.strings import DictionaryColumn, StringArray

if TYPE_CHECKING:
    import pyarrow as pa

TAB = "\t"
COMMA = ","

_ROW_GROUP = 1 << 18
_ROW_GROUP_BYTES = 1 << 26
_ALWAYS_QUOTED = '"\n\r'
_NEEDS_QUOTES = {separator: re.compile(f"[{separator}{_ALWAYS_QUOTED}]") for separator in (TAB, COMMA)}


Rows = Mapping[str, np.ndarray | DictionaryColumn]
"""Columns by name, in order. Numbers are int64 or float64; NaN is an empty cell."""


Sink = Callable[[Any], object]
"""Takes the parts of an output in order."""


class Heading(NamedTuple):
    """What a sink knows before the first part."""

    template: Rows  # the columns; any rows are ignored
    title: str  # of a track
    value_column: str  # the one that a track draws
    for_tabix: bool


def select_rows(rows: Rows, selection: np.ndarray) -> Rows:
    return {
        name: column.take(selection) if isinstance(column, DictionaryColumn) else column[selection]
        for name, column in rows.items()
    }


def _quoted(text: str, separator: str) -> str:
    """Quote as CSV does, only where readers would otherwise split or merge rows."""
    if _NEEDS_QUOTES[separator].search(text):
        return '"' + text.replace('"', '""') + '"'
    return text


def to_tsv(rows: Rows, quote: bool = True) -> memoryview:
    """The lines of a tab-separated table, without the header."""
    return _to_lines(rows, TAB, quote)


def to_csv(rows: Rows) -> memoryview:
    """The lines of a comma-separated table, without the header."""
    return _to_lines(rows, COMMA, quote=True)


def _to_lines(rows: Rows, separator: str, quote: bool) -> memoryview:
    from seqhmm.kernels.text import tsv

    first = next(iter(rows.values()))
    cells = np.empty((len(rows), len(first.indexes if isinstance(first, DictionaryColumn) else first)), np.int64)
    floats = cells.view(np.float64)
    kinds = np.empty(len(rows), np.int64)
    text, offsets, size = bytearray(), [np.zeros(1, np.int64)], tsv.SLACK + cells.size * tsv.NUMBER_BYTES
    for i, (name, column) in enumerate(rows.items()):
        if isinstance(column, DictionaryColumn):
            values = column.values
            if quote and any(special in values.data for special in (separator + _ALWAYS_QUOTED).encode()):
                values = StringArray.of(_quoted(value, separator) for value in values)
            kinds[i], cells[i] = tsv.TEXT, column.indexes + sum(map(len, offsets)) - 1
            offsets.append(values.offsets[1:] + len(text))
            text += values.data
            size += int(np.diff(values.offsets)[column.indexes].sum())
        elif column.dtype == np.float64:
            kinds[i], floats[i] = tsv.SCIENTIFIC if name.endswith("_value") else tsv.FIXED, column
        else:
            kinds[i], cells[i] = tsv.INTEGER, column
    text += bytes(tsv.SLACK)
    out = np.empty(size, np.uint8)
    text_bytes = np.frombuffer(text, np.uint8)
    written = tsv.write_rows(kinds, cells, floats, text_bytes, np.concatenate(offsets), ord(separator), out)
    return out[:written].data


def to_arrow(rows: Rows) -> "pa.RecordBatch":
    import pyarrow as pa

    from seqhmm.kernels.text import tsv

    # From buffers, because pa.array() imports pandas.
    def numbers(values: np.ndarray) -> Any:
        empty = np.isnan(values if values.dtype == np.float64 else values[:0])
        valid = pa.py_buffer(np.packbits(~empty, bitorder="little")) if empty.any() else None
        data = pa.py_buffer(np.ascontiguousarray(values))
        return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [valid, data])

    def strings(column: DictionaryColumn) -> Any:
        source = np.frombuffer(bytearray(column.values.data) + bytes(tsv.SLACK), np.uint8), column.values.offsets
        indexes, bounds = np.ascontiguousarray(column.indexes), np.zeros(len(column.indexes) + 1, np.int32)
        size = tsv.gather_strings(*source, indexes, np.empty(0, np.uint8), bounds)
        if size >= 1 << 31:
            raise InputError("the ids are too long to be repeated on so many rows")
        data = np.empty(size + tsv.SLACK, np.uint8)
        tsv.gather_strings(*source, indexes, data, bounds)
        return pa.StringArray.from_buffers(len(indexes), pa.py_buffer(bounds), pa.py_buffer(data))

    columns = [strings(column) if isinstance(column, DictionaryColumn) else numbers(column) for column in rows.values()]
    return pa.RecordBatch.from_arrays(columns, names=list(rows))


def to_table(template: Callable[[], Rows], parts: Iterable["pa.RecordBatch"]) -> "pa.Table":
    import pyarrow as pa

    return pa.Table.from_batches(list(parts) or [to_arrow(template())])


@contextmanager
def lines_sink(stream: BinaryIO, header: bytes) -> Iterator[Sink]:
    """A sink for lines. The header waits for the first part, so that input which is refused at once prints nothing."""

    def write(lines: memoryview) -> None:
        nonlocal header
        stream.write(header)
        stream.write(lines)
        header = b""

    yield write
    stream.write(header)


def delimited_sink(stream: BinaryIO, heading: Heading, separator: str) -> AbstractContextManager[Sink]:
    header = separator.join(_quoted(name, separator) for name in heading.template)
    return lines_sink(stream, header.encode() + b"\n")


@contextmanager
def parquet_sink(stream: BinaryIO, heading: Heading) -> Iterator[Sink]:
    import pyarrow as pa
    from pyarrow import parquet

    group: list[pa.RecordBatch] = []
    rows = size = 0

    def write(part: pa.RecordBatch) -> None:
        nonlocal rows, size
        group.append(part)
        rows += len(part)
        size += part.nbytes
        if rows >= _ROW_GROUP or size >= _ROW_GROUP_BYTES:
            writer.write_table(pa.Table.from_batches(group))
            group.clear()
            rows = size = 0

    schema = to_arrow(heading.template).schema
    repetitive = [name for name in ("model", "file", "strand", "length") if name in heading.template]
    with parquet.ParquetWriter(stream, schema, use_dictionary=repetitive, write_page_checksum=True) as writer:
        yield write
        if group:
            writer.write_table(pa.Table.from_batches(group))


@contextmanager
def feather_sink(stream: BinaryIO, heading: Heading) -> Iterator[Sink]:
    from pyarrow import ipc

    with ipc.new_file(stream, to_arrow(heading.template).schema) as writer:
        yield writer.write_batch
