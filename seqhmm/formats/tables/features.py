"""Tables of labelled places as BED or GFF3."""

import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, BinaryIO
from urllib.parse import quote

import numpy as np

from seqhmm.errors import InputError
from seqhmm.formats.tables.table import Heading, Rows, Sink, lines_sink, to_tsv
from seqhmm.sequences.batch import place
from seqhmm.sequences.strings import DictionaryColumn, StringArray

_BED_COLUMNS = "id", "start", "end", "label"
_MAX_BED_SCORE = 1000
_BREAKS_A_LINE = "\t\n\r"
# bedtools skips a line that starts so, in any case and anywhere in a file, without a word. The tab ends the id.
_HEADER_STARTS = "#", "!", ">", "track", "browser", "visibility", "chrom\t"

_GFF_HEADER = b"##gff-version 3\n"
_LABEL_TYPE = "biological_region"  # a type must be a Sequence Ontology term, which a label need not be
_DOMAIN_TYPE = "match"
# Few readers undo an escape, so only what would be misread gets one.
_RESERVED_IN_VALUE = re.compile(r"[\x00-\x1f\x7f%;=&,]")
_RESERVED_IN_ID = re.compile(rf"{_RESERVED_IN_VALUE.pattern}| |^[#>]")


def _changed(column: DictionaryColumn, change: Callable[[str], str]) -> DictionaryColumn:
    used, indexes = np.unique(column.indexes, return_inverse=True)
    return DictionaryColumn(StringArray.of(change(column.values[i]) for i in used), indexes)


def _escaped(column: DictionaryColumn, reserved: re.Pattern[str]) -> DictionaryColumn:
    return _changed(column, lambda text: reserved.sub(lambda found: quote(found[0]), text))


def record_error(rows: Any, row: int, problem: str) -> InputError:
    """Make the error for a problem with the record that a row is on."""
    file = rows["file"].at(row)
    record = rows["record"][row]
    return InputError(f"{place(record, file=file)} {problem}", path=file, record=record)


def _refuse_records(rows: Any, wrong: np.ndarray, problem: str) -> None:
    if wrong.any():
        raise record_error(rows, int(wrong.argmax()), problem)


def _require_ids(rows: Any) -> None:
    ids = rows["id"]
    _refuse_records(rows, np.diff(ids.values.offsets)[ids.indexes] == 0, "has no id, which BED and GFF3 need")


def refuse_broken_ids(rows: Any) -> None:
    """Refuse an id that would split a line of a format without quoting."""
    ids = rows["id"]
    if any(special in ids.values.data for special in _BREAKS_A_LINE.encode()):
        broken = np.array([any(special in text for special in _BREAKS_A_LINE) for text in ids.values])
        _refuse_records(rows, broken[ids.indexes], "has a tab or a line break in its id, which only a table can hold")


def refuse_header_ids(rows: Any) -> None:
    """Refuse an id that would make its line pass for a header."""
    ids = rows["id"]
    all_ids = ids.values.data.lower()
    if any(start.rstrip().encode() in all_ids for start in _HEADER_STARTS):
        is_header = np.array([f"{text.lower()}\t".startswith(_HEADER_STARTS) for text in ids.values])
        wrong = is_header[ids.indexes]
        if wrong.any():
            identifier = ids.at(int(wrong.argmax()))
            problem = f"has the id {identifier!r}, whose lines bedtools would skip as headers"
            _refuse_records(rows, wrong, f"{problem}; rename it, or write a table such as .tsv")


def to_plain_columns(rows: Any) -> memoryview:
    """The lines of BED4, followed by a domain's further columns. Tabs and line breaks in a label become blanks."""
    _require_ids(rows)
    refuse_broken_ids(rows)
    refuse_header_ids(rows)
    columns = {name: column for name, column in rows.items() if name not in ("file", "record")}
    return to_tsv(columns | {"label": _changed(rows["label"], lambda text: " ".join(text.split()))}, quote=False)


def to_bed(rows: Any) -> memoryview:
    """The lines of BED4 for labels, and of BED6 for domains, whose bits become a whole score in BED's range."""
    columns = {name: rows[name] for name in (*_BED_COLUMNS, "file", "record")}
    if "bits" in rows:
        columns["score"] = np.clip(np.rint(rows["bits"]), 0, _MAX_BED_SCORE).astype(np.int64)
        columns["strand"] = rows["strand"]
    return to_plain_columns(columns)


def _domain_attributes(rows: Any) -> DictionaryColumn:
    names = _escaped(rows["label"], _RESERVED_IN_VALUE)
    targets = _escaped(rows["label"], _RESERVED_IN_ID)
    values = zip(rows["profile_start"] + 1, rows["profile_end"], rows["e_value"], strict=True)
    return DictionaryColumn.of(
        f"Name={names.at(row)};Target={targets.at(row)} {first} {last};evalue={e_value:.2e}"
        for row, (first, last, e_value) in enumerate(values)
    )


def to_gff(rows: Any) -> memoryview:
    """The lines of GFF3. A label is a feature's name; a domain is a `match` with the profile as its target."""
    _require_ids(rows)
    ids = _escaped(rows["id"], _RESERVED_IN_ID)
    refuse_header_ids(rows | {"id": ids})
    count = len(rows["start"])
    nothing = DictionaryColumn.constant(".", count)
    if "bits" in rows:
        kind = _DOMAIN_TYPE
        attributes = _domain_attributes(rows)
    else:
        kind = _LABEL_TYPE
        attributes = _changed(_escaped(rows["label"], _RESERVED_IN_VALUE), "Name={}".format)
    columns: Rows = {
        "seqid": ids,
        "source": DictionaryColumn.constant("seqhmm", count),
        "type": DictionaryColumn.constant(kind, count),
        "start": rows["start"] + 1,
        "end": rows["end"],
        "score": rows.get("bits", nothing),
        "strand": rows.get("strand", nothing),
        "phase": nothing,
        "attributes": attributes,
    }
    return to_tsv(columns, quote=False)


def gff_sink(stream: BinaryIO, _: Heading) -> AbstractContextManager[Sink]:
    """Open a sink for the lines of GFF3."""
    return lines_sink(stream, _GFF_HEADER)
