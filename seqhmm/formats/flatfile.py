"""GenBank and EMBL files.

Biopython reads each record's header. Records are told apart here, since its scanner skips what it does not expect,
other records included; and letters are collected here, since it would hold them four times over.
"""

import codecs
import io
import re
import warnings
from collections.abc import Iterator

from seqhmm.errors import InputError
from seqhmm.sequences import place

_FORMATS = {b"LOCUS": "genbank", b"ID   ": "embl"}
_NOT_LETTERS = b"0123456789 \t\r\n"


def is_flatfile(head: bytes) -> bool:
    first_record = re.search(rb"^(?:\xef\xbb\xbf)?(LOCUS  |ID   |[>@])", head, re.MULTILINE)
    return first_record is not None and len(first_record[1]) > 1


def _read_header(format_name: str, lines: list[bytes]) -> tuple[str, int]:
    """The id and the declared length."""
    from Bio import SeqIO

    ending = "ORIGIN\n//\n" if format_name == "genbank" else "SQ   Sequence\n//\n"
    text = b"".join(line.rstrip() + b"\n" for line in lines).decode(errors="backslashreplace") + ending
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # remarks on annotations
        try:
            record = SeqIO.read(io.StringIO(text), format_name)
        except (ValueError, AssertionError, IndexError) as error:
            raise InputError(f"not valid {format_name}: {' '.join(str(error).split())[:200]}") from None
    return record.id, len(record)


def _read_record(first: bytes, lines: Iterator[tuple[int, bytes]]) -> tuple[str, bytearray]:
    header, letters, section = [first], bytearray(), "header"
    for _, line in lines:
        if line.startswith(b"//"):
            identifier, length = _read_header(_FORMATS[first[:5]], header)
            if length and len(letters) != length:
                raise InputError(f"{identifier!r} declares {length:,} residues, but has {len(letters):,}")
            return identifier, letters
        if line.removeprefix(codecs.BOM_UTF8)[:5] in _FORMATS:
            break
        if section == "letters":
            letters += line.translate(None, _NOT_LETTERS)
        elif line.startswith((b"ORIGIN", b"SQ  ")):
            section = "letters"
        elif line.startswith((b"FEATURES", b"FH", b"FT  ", b"CONTIG", b"CO  ", b"BASE COUNT")):
            section = "features"
        elif section == "header":
            header.append(line)
    raise InputError("the record has no closing '//'; it may be truncated")


def read_flatfile(stream: io.BufferedReader) -> Iterator[tuple[str, object]]:
    """Yield each record's id and letters. Text before the first is a release's heading."""
    lines, records = enumerate(stream, 1), 0
    for number, line in lines:
        line = line.removeprefix(codecs.BOM_UTF8)
        if line[:5] in _FORMATS:
            records += 1
            try:
                yield _read_record(line, lines)
            except InputError as error:
                raise InputError(f"line {number}, {place(records, '')}: {error}") from None
        elif records and line.strip():
            found = line.strip()[:40].decode(errors="replace")
            raise InputError(f"line {number}, after record {records}: expected LOCUS or ID, found {found!r}")
