"""Tables of a bit score for each profile, such as KOfam's `ko_list`."""

import math
from typing import NamedTuple

from seqhmm.errors import InputError, located
from seqhmm.formats.files.paths import PathLike
from seqhmm.formats.files.reading import open_input

_NONE = "-"  # KOfam's mark for a family too small to have a threshold
_OF_DOMAIN = "domain"


class ListedThreshold(NamedTuple):
    """One row of such a table."""

    bits: float  # inf if the profile is to have no hits
    is_of_domain: bool  # it tests a domain's score, and not the sequence's


def _bits(text: str) -> float:
    """Read a threshold; NaN if the text is none."""
    try:
        return math.inf if text == _NONE else float(text)
    except ValueError:
        return math.nan


def read_thresholds(path: PathLike) -> dict[str, ListedThreshold]:
    """Read rows of a name or accession, a bit score and optionally `domain`. The first row may be a header."""
    with located(path, path=path):
        with open_input(path) as stream:
            lines = stream.read().decode("utf-8-sig", errors="replace").splitlines()
        rows = [(number, line) for number, line in enumerate(lines, 1) if line.strip() and not line.startswith("#")]
        thresholds: dict[str, ListedThreshold] = {}
        for number, line in rows:
            key, *cells = (cell.strip() for cell in line.split("\t" if "\t" in line else None))
            bits = _bits(cells[0]) if cells else math.nan
            if math.isnan(bits):
                if cells and number == rows[0][0]:
                    continue
                raise InputError(f"line {number}: expected a profile and a bit score, found {line[:80]!r}", line=number)
            threshold = ListedThreshold(bits, is_of_domain=cells[1:2] == [_OF_DOMAIN])
            if thresholds.setdefault(key, threshold) != threshold:
                raise InputError(f"line {number}: {key!r} has another threshold above", line=number)
        return thresholds
