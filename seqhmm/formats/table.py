"""Tables: in memory as Arrow, on disk as TSV or Parquet."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from seqhmm.errors import InputError
from seqhmm.kernels import tsv
from seqhmm.strings import Strings, Text

if TYPE_CHECKING:
    import pyarrow as pa

PARQUET_SUFFIXES = (".parquet", ".pq")

_ROW_GROUP = 1 << 18
_NEEDS_QUOTES = re.compile('["\t\n\r]')


Rows = Mapping[str, np.ndarray | Text]
"""Columns by name, in order. Numbers are int64 or float64; NaN is an empty cell."""


def select_rows(rows: Rows, selection: np.ndarray) -> Rows:
    return {
        name: column.take(selection) if isinstance(column, Text) else column[selection] for name, column in rows.items()
    }


def quoted(text: str) -> str:
    """Quote as CSV does, only where readers would otherwise split or merge rows."""
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def tsv_header(rows: Rows) -> bytes:
    return "\t".join(map(quoted, rows)).encode() + b"\n"


def to_tsv(rows: Rows, quote: bool = True) -> memoryview:
    """The lines of a table, without the header."""
    first = next(iter(rows.values()))
    cells = np.empty((len(rows), len(first.indexes if isinstance(first, Text) else first)), np.int64)
    floats = cells.view(np.float64)
    kinds = np.empty(len(rows), np.int64)
    text, offsets, size = bytearray(), [np.zeros(1, np.int64)], tsv.SLACK + cells.size * tsv.NUMBER_BYTES
    for i, (name, column) in enumerate(rows.items()):
        if isinstance(column, Text):
            values = column.values
            if quote and any(special in values.data for special in b'"\t\n\r'):
                values = Strings.of(map(quoted, values))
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
    return out[: tsv.write_rows(kinds, cells, floats, np.frombuffer(text, np.uint8), np.concatenate(offsets), out)].data


def to_arrow(rows: Rows) -> "pa.RecordBatch":
    import pyarrow as pa

    # From buffers, because pa.array() imports pandas.
    def numbers(values: np.ndarray) -> Any:
        empty = np.isnan(values if values.dtype == np.float64 else values[:0])
        valid = pa.py_buffer(np.packbits(~empty, bitorder="little")) if empty.any() else None
        data = pa.py_buffer(np.ascontiguousarray(values))
        return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [valid, data])

    def strings(column: Text) -> Any:
        source = np.frombuffer(bytearray(column.values.data) + bytes(tsv.SLACK), np.uint8), column.values.offsets
        indexes, bounds = np.ascontiguousarray(column.indexes), np.zeros(len(column.indexes) + 1, np.int32)
        size = tsv.gather_strings(*source, indexes, np.empty(0, np.uint8), bounds)
        if size >= 1 << 31:
            raise InputError("the ids are too long to be repeated on so many rows")
        data = np.empty(size + tsv.SLACK, np.uint8)
        tsv.gather_strings(*source, indexes, data, bounds)
        return pa.StringArray.from_buffers(len(indexes), pa.py_buffer(bounds), pa.py_buffer(data))

    columns = [strings(column) if isinstance(column, Text) else numbers(column) for column in rows.values()]
    return pa.RecordBatch.from_arrays(columns, names=list(rows))


def to_table(template: Callable[[], Rows], parts: Iterable["pa.RecordBatch"]) -> "pa.Table":
    import pyarrow as pa

    return pa.Table.from_batches(list(parts) or [to_arrow(template())])


def write_lines(stream: BinaryIO, header: bytes, parts: Iterable[memoryview]) -> None:
    """The header waits for the first part, so that input which is refused at once prints nothing."""
    for part in parts:
        stream.write(header)
        stream.write(part)
        header = b""
    stream.write(header)


def write_parquet(stream: BinaryIO, template: Rows, parts: Iterable["pa.RecordBatch"]) -> None:
    import pyarrow as pa
    from pyarrow import parquet

    schema = to_arrow(template).schema
    repetitive = [name for name in ("model", "file", "strand", "length") if name in template]
    with parquet.ParquetWriter(stream, schema, use_dictionary=repetitive, write_page_checksum=True) as writer:
        group, rows = [], 0
        for part in parts:
            group.append(part)
            rows += len(part)
            if rows >= _ROW_GROUP:
                writer.write_table(pa.Table.from_batches(group))
                group, rows = [], 0
        if group:
            writer.write_table(pa.Table.from_batches(group))
