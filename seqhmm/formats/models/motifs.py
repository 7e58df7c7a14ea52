"""JASPAR, MEME and TRANSFAC files, through Biopython.

Its parsers pass over a motif that is cut short, and some ask for more than the formats do. So each motif is cut out
here, handed over alone, and checked for completeness.
"""

import io
import re
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO, TypeVar

import numpy as np

from seqhmm.errors import ModelError, located
from seqhmm.formats.files import foreign
from seqhmm.formats.files.lines import text_lines
from seqhmm.kernels.constants import NUCLEOTIDES
from seqhmm.models.distributions import TOLERANCE

MAX_BYTES = 1 << 28
ASSUMED_SITES = 20  # behind probabilities that come without a number of sites, as in the MEME Suite

Arguments = dict[str, Any]
"""The keywords of a `Motif`."""

Made = TypeVar("Made")

_ALPHABETS = {"ACGT": "dna", "ACGU": "rna"}
_JASPAR_ROW = re.compile(r"\s*([ACGT])\s*[\[|:]?([^\]]*)\]?\s*")
_MEME_ALPHABET = re.compile(r'^ALPHABET(?:=[ \t]*(\S+)| "?(\w+))', re.MULTILINE)
_MEME_TITLE = re.compile(r"MOTIF\s+(\S+)(?:[ \t]+(?!width\s*=)(\S+))?")
_MEME_MATRIX = re.compile(r"^[ \t]*letter-probability matrix(.*)\n((?:\s*+[\d.].*\n)*)", re.MULTILINE)
# Biopython rounds probabilities to whole counts, so it is told of so many sites that no digit is lost.
_MANY_SITES = 10**12
_MEME_PREAMBLE = (
    "MEME version 4\nALPHABET= ACGT\nBackground letter frequencies\nA 0.25 C 0.25 G 0.25 T 0.25\n\n"
    f"MOTIF any\nletter-probability matrix: nsites= {_MANY_SITES}\n"
)
_TRANSFAC_MATRIX = re.compile(r"^P[0O]\s", re.MULTILINE)
_TRANSFAC_NEEDED = re.compile(r"^(?:AC|ID|NA|DE|P[0O]|\d+)[ \t]+\S.*\n", re.MULTILINE)


def _parse(text: str, format: str, **options: bool) -> list[Any]:
    from Bio import motifs  # late, since other models need no Biopython

    try:
        return list(motifs.parse(io.StringIO(text), format, **options))
    except Exception as error:  # on damaged text, Biopython raises all kinds, even a plain Exception
        raise ModelError(f"it cannot be read: {str(error)[:100]}") from None


def _parse_one(text: str, format: str, **options: bool) -> Any:
    found = _parse(text, format, **options)
    if len(found) != 1:
        raise ModelError("its matrix cannot be read")
    return found[0]


def _counts(motif: Any) -> np.ndarray:
    """The counts (width, letters) of one of Biopython's motifs."""
    return np.array([motif.counts[letter] for letter in motif.alphabet], float).T


def _are_probabilities(rows: np.ndarray) -> bool:
    return bool(((rows >= 0) & (rows <= 1)).all() and (abs(rows.sum(axis=1) - 1) <= 2 * TOLERANCE).all())


def _as_counts(rows: np.ndarray) -> np.ndarray:
    """Scale up probabilities that stand in place of counts, or the pseudocount would drown them."""
    return rows * ASSUMED_SITES if _are_probabilities(rows) and (rows % 1).any() else rows


def _jaspar(entry: str) -> Arguments:
    lines = [line for line in entry.splitlines() if line.strip() and not line.startswith("#")]
    title = lines.pop(0)[1:].split(None, 1) if entry.startswith(">") else []
    if len(lines) != NUCLEOTIDES:
        raise ModelError(
            f"expected JASPAR's {NUCLEOTIDES} rows, for A, C, G and T, but found {len(lines)};"
            " a matrix with a row for each position, such as HOMER's, must be converted"
        )
    if any(line.count("[") != line.count("]") for line in lines):
        raise ModelError("a row lacks a bracket; is the file cut short?")
    rows = [f"{row[1]} [{row[2]}]" if (row := _JASPAR_ROW.fullmatch(line)) else line for line in lines]
    motif = _parse_one("\n".join(rows), "jaspar")
    names = {"name": title[-1].strip(), "accession": title[0]} if title else {}
    return {"counts": _as_counts(_counts(motif)), **names}


def _stated(key: str, line: str) -> float:
    """The number after `key=` in the head of a MEME matrix, or 0."""
    found = re.search(rf"\b{key}=\s*(\d+(?:\.\d*)?(?:e[-+]?\d+)?)", line)
    number = float(found[1]) if found else 0
    if number == np.inf:
        raise ModelError(f"the number after {key}= is too large")
    return number


def _meme(entry: str) -> Arguments:
    title, matrix = _MEME_TITLE.match(entry), _MEME_MATRIX.search(entry)
    if not title or not matrix:
        raise ModelError("expected a name and a letter-probability matrix")
    head = matrix[1]
    rows = list(filter(None, matrix[2].splitlines()))
    if any(len(row.split()) != NUCLEOTIDES for row in rows):
        raise ModelError(f"expected {NUCLEOTIDES} probabilities in each row; motifs are for DNA or RNA")
    motif = _parse_one(_MEME_PREAMBLE + "\n".join(rows), "minimal")
    probabilities = _counts(motif) / _MANY_SITES
    if _stated("w", head) not in (0, len(probabilities)):
        raise ModelError(f"the matrix has {len(probabilities)} rows, but w= {_stated('w', head):g}")
    if not _are_probabilities(probabilities):
        raise ModelError("the probabilities of a row do not sum to 1")
    accession, name = title.groups()
    sites = _stated("nsites", head) or ASSUMED_SITES
    return {"counts": probabilities * sites, "name": name or accession, "accession": accession}


def _transfac(entry: str) -> Arguments:
    if not entry.rstrip().endswith("//"):
        raise ModelError("it does not end with //; is the file cut short?")
    if len(_TRANSFAC_MATRIX.findall(entry)) != 1:
        raise ModelError("expected one matrix, under a line that starts with P0")
    motif = _parse_one("".join(_TRANSFAC_NEEDED.findall(entry)) + "//\n", "transfac", strict=False)
    names = [motif.get(key) for key in ("ID", "NA", "AC", "DE") if motif.get(key)]
    return {"counts": _as_counts(_counts(motif)), "accession": motif.get("AC", "")} | (
        {"name": names[0]} if names else {}
    )


def _entries(text: str, boundary: str) -> Iterator[tuple[int, str]]:
    """Cut the text where a pattern of no width matches, and yield each part with the number of its first line."""
    line = 1
    for entry in re.split(boundary, text, flags=re.MULTILINE):
        yield line, entry
        line += entry.count("\n")


def _alphabet(letters: str) -> str:
    name = _ALPHABETS.get(letters, letters.lower())
    if name not in _ALPHABETS.values():
        raise ModelError(f"motifs are for DNA or RNA, but the alphabet is {letters[:40]!r}")
    return name


def _meme_xml(text: str) -> Iterator[Arguments]:
    for motif in _parse(text, "meme"):
        names = {"name": motif.alt_id or motif.name, "accession": motif.name}
        yield {"counts": _counts(motif), "alphabet": _alphabet(motif.alphabet), **names}


def read_motifs(stream: BinaryIO, kind: foreign.FileKind, make: Callable[..., Made]) -> list[Made]:
    """Read a file of one of `foreign.MOTIF_KINDS`, and call `make` with the keywords of each motif."""
    data = stream.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise ModelError(f"a file of motifs may have up to {MAX_BYTES >> 20} MiB")
    text = "".join(line.rstrip() + "\n" for line in text_lines(io.BytesIO(data)))
    if kind is foreign.MEME_XML:
        return [make(**arguments) for arguments in _meme_xml(text)]
    alphabet = "dna"
    if kind is foreign.MEME:
        if stated := _MEME_ALPHABET.search(text):
            alphabet = _alphabet(stated[1] or stated[2])
        read, boundary, is_motif = _meme, r"^(?=MOTIF\s)", r"\AMOTIF\s"
    elif kind is foreign.TRANSFAC:
        read, boundary, is_motif = _transfac, r"(?<=^//\n)", r"^(?:AC|ID|P[0O])\s"
    else:
        read, boundary, is_motif = _jaspar, r"^(?=>)", r"^[^#\s]|^[ \t]+\S"
    made = []
    for line, entry in _entries(text, boundary):
        if re.search(is_motif, entry, re.MULTILINE):
            with located(f"the motif at line {line}", line=line):
                made.append(make(**read(entry), alphabet=alphabet))
    if not made:
        raise ModelError("the file holds no motif")
    return made
