"""Regions from any file that holds them, or from Python."""

import os
from collections.abc import Iterable, Sequence
from typing import Any

from seqhmm.errors import InputError, located
from seqhmm.formats.files.foreign import GFF, recognised_kind, refuse_foreign
from seqhmm.formats.files.paths import PathLike
from seqhmm.formats.files.reading import open_input
from seqhmm.formats.sequences.genbank import is_flatfile
from seqhmm.formats.tables.bed import read_bed, regions_of_objects
from seqhmm.formats.tables.region_table import RegionTable

Regions = PathLike | Iterable[Sequence[Any]]


def _read_file(path: str, feature: str | None) -> RegionTable:
    with open_input(path) as stream:
        head = stream.peek(1)
        refuse_foreign(head, "regions")
        # These two are imported late, since they load Arrow and Biopython.
        if recognised_kind(head) is GFF:
            from seqhmm.formats.tables.gff import read_gff

            return read_gff(stream, path, feature)
        if is_flatfile(head):
            from seqhmm.formats.tables.feature_table import read_feature_table

            return read_feature_table(stream, path, feature)
        return read_bed(stream, path, feature)


def read_regions(source: Regions, feature: str | None = None) -> RegionTable:
    """Read regions in the order given: all, or the features of one type with their parts joined.

    In Python they are tuples of BED's columns, a data frame or an Arrow table.
    """
    if not isinstance(source, str | os.PathLike):
        return regions_of_objects(source, feature)
    path = os.fspath(source)
    try:
        return _read_file(path, feature)
    except InputError as error:
        with located(None if error.path else path, path=path):
            raise
