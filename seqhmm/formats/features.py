"""Tables of labelled places as BED or GFF3."""

from collections.abc import Callable
from typing import Any
from urllib.parse import quote

import numpy as np

from seqhmm.errors import InputError
from seqhmm.formats.table import Rows, to_tsv
from seqhmm.sequences import place
from seqhmm.strings import Strings, Text

GFF_SUFFIXES = (".gff", ".gff3")
GFF_HEADER = b"##gff-version 3\n"


def _changed(column: Text, change: Callable[[str], str]) -> Text:
    used, indexes = np.unique(column.indexes, return_inverse=True)
    return Text(Strings.of(change(column.values[i]) for i in used), indexes)


def _require_ids(rows: Any) -> None:
    for row in np.flatnonzero(np.diff(rows["id"].values.offsets)[rows["id"].indexes] == 0)[:1]:
        raise InputError(f"{place(rows['record'][row], '', rows['file'].at(row))} has no id, which BED and GFF3 need")


def to_bed(rows: Any) -> memoryview:
    """BED has no quoting, so tabs and line breaks in a label become blanks. A domain's further columns follow."""
    _require_ids(rows)
    columns = {name: column for name, column in rows.items() if name not in ("file", "record")}
    return to_tsv(columns | {"label": _changed(rows["label"], lambda text: " ".join(text.split()))}, quote=False)


def to_gff(rows: Any) -> memoryview:
    """A label is the feature's type and its name; a domain is a `match` with the profile as its target."""
    _require_ids(rows)
    nothing = Text.constant(".", len(rows["start"]))
    label = _changed(rows["label"], lambda text: quote(text, " +:'()/"))
    kind, attributes = label, _changed(label, "Name={}".format)
    if "bits" in rows:
        values = zip(label.indexes, rows["profile_start"] + 1, rows["profile_end"], rows["e_value"], strict=True)
        texts = (f"Name={label.values[i]};Target={label.values[i]} {a} {b};evalue={e:.2e}" for i, a, b, e in values)
        kind, attributes = Text.constant("match", len(rows["start"])), Text.of(texts)
    columns: Rows = {
        "seqid": _changed(rows["id"], lambda text: quote(text, ".:^*$@!+_?-|")),
        "source": Text.constant("seqhmm", len(rows["start"])),
        "type": kind,
        "start": rows["start"] + 1,
        "end": rows["end"],
        "score": rows.get("bits", nothing),
        "strand": rows.get("strand", nothing),
        "phase": nothing,
        "attributes": attributes,
    }
    return to_tsv(columns, quote=False)
