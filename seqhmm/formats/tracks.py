"""Tracks for genome browsers."""

import re
from collections.abc import Iterable
from typing import Any, BinaryIO

import numpy as np

from seqhmm.errors import InputError
from seqhmm.formats.bed import RegionTable
from seqhmm.formats.table import Rows, select_rows, to_tsv, write_lines
from seqhmm.sequences import place

BEDGRAPH_SUFFIXES = (".bedgraph", ".bg", ".bdg")


def bedgraph_header(name: str) -> bytes:
    plain_name = re.sub(r"[^\w .+#-]", "_", name)
    return f'track type=bedGraph name="{plain_name}"\n'.encode()


def sorted_for_track(regions: RegionTable) -> RegionTable:
    regions = regions.take(np.lexsort((regions.starts, regions.ids)))
    drawn = regions.take(regions.ends > regions.starts)
    for row in np.flatnonzero((drawn.ids[1:] == drawn.ids[:-1]) & (drawn.starts[1:] < drawn.ends[:-1]))[:1]:
        raise InputError(f"{drawn.place(row + 1)}: overlaps {drawn.place(row)}, which a bedGraph cannot show")
    return regions


def score_track(rows: Any, window: int, step: int) -> Rows:
    """The places of a score table. Browsers take neither overlaps nor infinities.

    So a window that overlaps the next keeps only its central `step` residues, and infinite scores are left out.
    """
    start, length = rows.get("start", np.zeros_like(rows["length"])), rows["length"]
    trim = np.where(length == window, max(window - step, 0), 0)
    track = rows | {"start": start + trim // 2, "end": start + trim // 2 + length - trim}
    return select_rows(track, np.isfinite(rows["bits"]) & (length > 0))


def write_bedgraph(stream: BinaryIO, name: str, column: str, parts: Iterable[Rows]) -> None:
    last: dict[str, tuple[str, int, int]] = {}  # the file, record and start at which each id was last seen

    def lines(rows: Any) -> memoryview:
        for row in np.flatnonzero(np.diff(rows["id"].indexes, prepend=-1)):
            identifier, file = rows["id"].at(row), rows["file"].at(row)
            here = file, rows["record"][row], rows["start"][row]
            before, last[identifier] = last.get(identifier), here
            if not identifier or (before and (before[:2] != here[:2] or before[2] >= here[2])):
                problem = f"repeats the id {identifier!r}" if identifier else "has no id"
                raise InputError(f"{place(here[1], '', file)} {problem}, so a track cannot place it")
        return to_tsv({key: rows[key] for key in ("id", "start", "end", column)}, quote=False)

    write_lines(stream, bedgraph_header(name), map(lines, parts))
