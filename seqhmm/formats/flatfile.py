"""GenBank and EMBL files, through Biopython."""

import io
import re
import warnings
from collections.abc import Iterator

from seqhmm.errors import InputError
from seqhmm.sequences import place


def detect_flatfile(head: bytes) -> str | None:
    """Biopython's name for the format that starts with `head`, if it is one of the two."""
    first_record = re.search(rb"^(?:\xef\xbb\xbf)?(LOCUS  |ID   |[>@])", head, re.MULTILINE)
    return {b"LOCUS  ": "genbank", b"ID   ": "embl"}.get(first_record[1]) if first_record else None


def read_flatfile(stream: io.BufferedReader, format_name: str) -> Iterator[tuple[str, object]]:
    """Yield each record's id and sequence."""
    from Bio.GenBank.Scanner import EmblScanner, GenBankScanner

    scanner = GenBankScanner() if format_name == "genbank" else EmblScanner()
    text = io.TextIOWrapper(stream, encoding="utf-8-sig", errors="backslashreplace")
    number = 1
    while True:
        # Biopython only warns of a truncated record, among remarks on annotations that do not matter here.
        with warnings.catch_warnings(record=True) as remarks:
            warnings.simplefilter("always")
            try:
                record = scanner.parse(text, do_features=False)
            except InputError:
                raise
            except (ValueError, AssertionError, IndexError) as error:
                problem = " ".join(str(error).split())[:200]
                raise InputError(f"record {number}: not valid {format_name}: {problem}") from None
        if record is None:
            return
        for remark in remarks:
            if str(remark.message).startswith(("Premature end", "Expected sequence length")):
                raise InputError(f"{place(number, record.id)}: {remark.message}")
        yield record.id, record.seq
        number += 1
