"""Tracks for genome browsers."""

import re
from collections.abc import Iterable
from itertools import pairwise
from typing import Any, BinaryIO

import numpy as np

from seqhmm.errors import InputError
from seqhmm.formats.bed import Region
from seqhmm.formats.table import Rows, select_rows, to_tsv, write_lines

BEDGRAPH_SUFFIXES = (".bedgraph", ".bg", ".bdg")


def bedgraph_header(name: str) -> bytes:
    plain_name = re.sub(r"[^\w .+#-]", "_", name)
    return f'track type=bedGraph name="{plain_name}"\n'.encode()


def sort_for_track(regions: dict[str, list[Region]]) -> None:
    for listed in regions.values():
        listed.sort(key=lambda region: region.start)
        for before, after in pairwise(region for region in listed if region.end > region.start):
            if after.start < before.end:
                raise InputError(f"{after.place}: overlaps {before.place}, which a bedGraph cannot show")


class DistinctIds:
    """A track knows a sequence only by its id, so two records must not share one."""

    def __init__(self) -> None:
        self._holders: dict[str, tuple[str, int]] = {}

    def add(self, identifier: str, file: str, record: int) -> None:
        where = f"{file}: record {record}" if file else f"record {record}"
        if not identifier:
            raise InputError(f"{where} has no id, which a track needs")
        if self._holders.setdefault(identifier, (file, record)) != (file, record):
            raise InputError(f"{where} repeats the id {identifier!r}, which a track cannot tell apart")


def score_track(rows: Any, window: int, step: int) -> Rows:
    """The places of a score table. Browsers take neither overlaps nor infinities.

    So a window that overlaps the next keeps only its central `step` residues, and infinite scores are left out.
    """
    start, length = rows.get("start", np.zeros_like(rows["length"])), rows["length"]
    trim = np.where(length == window, max(window - step, 0), 0)
    track = rows | {"start": start + trim // 2, "end": start + trim // 2 + length - trim}
    return select_rows(track, np.isfinite(rows["bits"]) & (length > 0))


def write_bedgraph(stream: BinaryIO, name: str, column: str, parts: Iterable[Rows]) -> None:
    ids = DistinctIds()

    def lines(rows: Any) -> memoryview:
        for row in np.flatnonzero(np.diff(rows["record"], prepend=0)):
            ids.add(rows["id"].values[rows["id"].indexes[row]], rows["file"].values[0], rows["record"][row])
        return to_tsv({key: rows[key] for key in ("id", "start", "end", column)}, quote=False)

    write_lines(stream, bedgraph_header(name), map(lines, parts))
