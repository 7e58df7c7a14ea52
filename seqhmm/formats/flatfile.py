"""GenBank and EMBL files.

Biopython reads each record's header. Records are told apart here, since its scanner skips what it does not expect,
other records included; and letters are collected here, since it would hold them four times over.
"""

import io
import re
import warnings
from collections.abc import Iterator

from seqhmm.errors import InputError
from seqhmm.sequences import place

_FORMATS = {"LOCUS": "genbank", "ID   ": "embl"}
_NOT_LETTERS = b"0123456789 \t\n"
_BEFORE_LETTERS = ("ORIGIN", "SQ  ")
_BOM = "\N{ZERO WIDTH NO-BREAK SPACE}"


def is_flatfile(head: bytes) -> bool:
    first_record = re.search(rb"(?:^|[\r\n])(?:\xef\xbb\xbf)?(LOCUS  |ID   |[>@])", head)
    return first_record is not None and len(first_record[1]) > 1


def _read_header(format_name: str, lines: list[str]) -> tuple[str, int]:
    """The id and the declared length."""
    from Bio import SeqIO

    ending = "ORIGIN\n//\n" if format_name == "genbank" else "SQ   Sequence\n//\n"
    text = "".join(line.rstrip() + "\n" for line in lines) + ending
    text = text.encode(errors="surrogateescape").decode(errors="backslashreplace")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # remarks on annotations
        try:
            record = SeqIO.read(io.StringIO(text), format_name)
            return record.id, len(record)
        except Exception as error:  # on a malformed header the scanner fails in whatever way it happens to
            raise InputError(f"not valid {format_name}: {' '.join(str(error).split())[:200]}") from None


def _read_record(first: str, lines: Iterator[tuple[int, str]]) -> tuple[str, bytearray]:
    header, letters, section = [first], bytearray(), "header"
    for _, line in lines:
        if line.startswith("//"):
            identifier, length = _read_header(_FORMATS[first[:5]], header)
            if length and len(letters) != length:
                raise InputError(f"{identifier!r} declares {length:,} residues, but has {len(letters):,}")
            return identifier, letters
        if line[:5] in _FORMATS:
            break
        if section == "letters":
            letters += line.encode(errors="surrogateescape").translate(None, _NOT_LETTERS)
        elif line.startswith(_BEFORE_LETTERS):
            section = "letters"
        elif line.startswith(("FEATURES", "FH", "FT  ", "CONTIG", "CO  ", "BASE COUNT")):
            section = "features"
        elif section == "header":
            header.append(line)
    raise InputError("the record has no closing '//'; it may be truncated")


def _lines(stream: io.BufferedReader) -> Iterator[tuple[int, str]]:
    """The numbered lines that are neither blank nor comments."""
    for number, line in enumerate(io.TextIOWrapper(stream, "utf-8", errors="surrogateescape"), 1):
        line = line.removeprefix(_BOM)
        if line.strip() and line[0] not in "#;":
            yield number, line


def read_flatfile(stream: io.BufferedReader) -> Iterator[tuple[str, object]]:
    """Yield each record's id and letters. Text before the first is a release's heading."""
    lines, records = _lines(stream), 0
    for number, line in lines:
        if line[:5] in _FORMATS:
            records += 1
            try:
                yield _read_record(line, lines)
            except InputError as error:
                raise InputError(f"line {number}, {place(records, '')}: {error}") from None
        elif records:
            raise InputError(
                f"line {number}, after record {records}: expected LOCUS or ID, found {line.strip()[:40]!r}"
            )
        elif line.strip() == "//" or line.startswith(_BEFORE_LETTERS):
            raise InputError(f"line {number}: this belongs to a record that has no LOCUS or ID line")
