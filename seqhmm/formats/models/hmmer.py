"""HMMER3 text files, formats 3/a to 3/f."""

import codecs
import io
import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from seqhmm.errors import ModelError
from seqhmm.formats.files.foreign import kind_of
from seqhmm.models.distributions import check_sums
from seqhmm.models.profile import MAX_NODES, Cutoff, Tail
from seqhmm.sequences.alphabet import DNA, PROTEIN, RNA, Alphabet

_ALPHABETS = {"amino": PROTEIN, "dna": DNA, "rna": RNA}
_ANNOTATIONS = {"a": 3, "b": 3, "c": 3, "d": 3, "e": 4, "f": 5}  # words after the match emissions
_TRANSITIONS = {"match": slice(0, 3), "insert": slice(3, 5), "delete": slice(5, 7)}  # the columns that leave a state
_CHUNK = 1 << 20
_MAX_MODEL_BYTES = 1000 * MAX_NODES

_FIRST_LINE = re.compile(rb"(?:\s|\xef\xbb\xbf|#[^\n]*\n)*+(HMMER[^\s]*)?")
_HEADINGS = re.compile(rb"^[ \t]*HMM[ \t][^\n]*\n\s*m->m[^\n]*\n", re.MULTILINE)
_END = re.compile(rb"\n[ \t]*//")
_COMMENT = re.compile(r"(?:^|(?<=[\s;]))#.*")


def _pair(words: list[str], tag: str, one_will_do: bool = True) -> tuple[float, float]:
    """The two numbers that start a line's value. As in HMMER, words after them are remarks."""
    numbers = " ".join(words).replace(";", " ").split()[:2]
    try:
        values = [float(number) for number in numbers]
    except ValueError:
        values = []
    least = 1 if one_will_do else 2
    if len(values) < least or not all(map(math.isfinite, values)):
        needed = "one or two" if one_will_do else "two"
        raise ModelError(f"{tag} needs {needed} numbers, found {' '.join(words)!r}")
    return values[0], values[-1]


def _statistics(lines: dict[str, tuple[float, float]]) -> dict[str, tuple[float, float]]:
    if {"VLAMBDA", "VMU", "FTAU"} <= lines.keys():  # format 3/a
        gumbel = lines["VMU"][0], lines["VLAMBDA"][0]
        return {"MSV": gumbel, "VITERBI": gumbel, "FORWARD": (lines["FTAU"][0], gumbel[1])}
    if lines and not {"MSV", "VITERBI", "FORWARD"} <= lines.keys():
        raise ModelError("it has only some of the three STATS LOCAL lines")
    return lines


def _read_header(text: str) -> tuple[dict[str, Any], Alphabet, int]:
    tags: dict[str, str] = {}
    statistics = {}
    for line in text.split("\n"):
        tag, value = [*line.split(None, 1), "", ""][:2]
        if tag not in ("NAME", "DESC"):
            value = _COMMENT.sub("", value)
        words = value.split()
        if tag == "STATS" and len(words) > 1:
            statistics[words[1]] = _pair(words[2:], f"STATS LOCAL {words[1]}", words[1] in ("VLAMBDA", "VMU", "FTAU"))
        elif (tag.startswith("HMMER") and tags) or (tag == "NAME" and tag in tags):
            raise ModelError("another model starts inside it; it may be truncated")
        elif tag and tag[0] != "#":
            tags[tag] = value.strip()
    for tag in "NAME", "LENG", "ALPH":
        if not tags.get(tag):
            raise ModelError(f"the {tag} line is missing")
    if tags["ALPH"].lower() not in _ALPHABETS:
        raise ModelError(f"ALPH must be amino, DNA or RNA, not {tags['ALPH']!r}")
    if not (re.fullmatch("[0-9]{1,9}", tags["LENG"]) and 1 <= int(tags["LENG"]) <= MAX_NODES):
        raise ModelError(f"LENG must be from 1 to the limit of {MAX_NODES:,}, not {tags['LENG'][:20]}")
    arguments = {
        "name": tags["NAME"].split()[0],
        "accession": tags.get("ACC", ""),
        "description": tags.get("DESC", ""),
        "max_length": int(tags["MAXL"]) if tags.get("MAXL", "").isdecimal() else None,
        "statistics": {score: Tail(*pair) for score, pair in _statistics(statistics).items()},
        "cutoffs": {tag.lower(): Cutoff(*_pair(tags[tag].split(), tag)) for tag in ("GA", "TC", "NC") if tag in tags},
    }
    return arguments, _ALPHABETS[tags["ALPH"].lower()], int(tags["LENG"])


def _check_rows(matches: np.ndarray, inserts: np.ndarray, transitions: np.ndarray) -> None:
    """Refuse probabilities that are no distribution. They are not renormalised, since HMMER takes them as they are."""

    def check(rows: np.ndarray, first_node: int, what: str) -> None:
        check_sums(rows, lambda row: f"node {first_node + row}, {what}: ")

    if not np.isnan(matches[0, 0]):
        check_sums(matches[:1], lambda _: "COMPO: ")
    check(matches[1:], 1, "match emissions")
    check(inserts, 0, "insert emissions")
    for state, columns in _TRANSITIONS.items():
        first_node = int(state == "delete")  # node 0 has none
        check(transitions[first_node:, columns], first_node, f"transitions from the {state} state")


class _Fault(ModelError):
    position = 0


def _read_model(text: bytearray) -> dict[str, Any]:
    """`text` runs up to the model's `//`."""
    from seqhmm.kernels.text import hmmer

    first = _FIRST_LINE.match(text)
    assert first
    version = (first[1] or b"").decode(errors="replace")
    if not version.startswith("HMMER3/") or version[7:] not in _ANNOTATIONS:
        if (kind := kind_of(bytes(text[:1000]))) and "model" not in kind.suits:
            raise ModelError(kind.refusal("model"))
        found = bytes(text[first.start(1) if version else first.end() :][:20]).decode(errors="replace")
        raise ModelError(f"expected a line HMMER3/a to HMMER3/f, found {found!r}")
    if not (headings := _HEADINGS.search(text)):
        raise ModelError("the two lines of column headings, from HMM on, are missing")
    arguments, alphabet, nodes = _read_header(text[first.start(1) : headings.start()].decode(errors="backslashreplace"))
    matches, t = np.full((nodes + 1, 1 + alphabet.size), np.nan), np.empty((nodes + 1, 7))
    inserts, body = np.empty((nodes + 1, alphabet.size)), np.frombuffer(text, np.uint8, offset=headings.end())
    outcome, position = hmmer.read_body(body, _ANNOTATIONS[version[7:]], matches, inserts, t)
    if outcome:
        word = (body[position : position + 30].tobytes().decode(errors="replace").split() or [""])[0]
        problems = {
            hmmer.BAD_NUMBER: f"expected -ln p or *, found {word!r}",
            hmmer.WRONG_COUNT: "the line has the wrong number of columns",
            hmmer.WRONG_NODE: f"expected the next node's number, found {word!r}",
            hmmer.TOO_FEW_LINES: f"it has fewer nodes than its LENG of {nodes}",
            hmmer.TOO_MANY_LINES: f"expected // after node {nodes}, found {word!r}",
        }
        fault = _Fault(problems[outcome])
        fault.position = headings.end() + position
        raise fault
    emissions, transitions = np.exp(-matches[:, 1:]), np.exp(-t)
    _check_rows(emissions, np.exp(-inserts), transitions)
    return arguments | {
        "alphabet": alphabet,
        "match_emissions": emissions[1:].astype(np.float32),
        "insert_emissions": np.exp(-inserts).astype(np.float32),
        "composition": None if np.isnan(emissions[0, 0]) else emissions[0].astype(np.float32),
        "transitions": transitions.astype(np.float32),
    }


def read_hmmer(stream: io.BufferedReader) -> Iterator[dict[str, Any]]:
    """Yield the arguments of each profile. Memory for the text is one model's worth."""
    text, line, number = bytearray(), 1, 1

    def place(model: bytearray, position: int) -> str:
        name = re.search(rb"^NAME\s+(\S{1,100})", model, re.MULTILINE)
        named = f" ({name[1].decode(errors='replace')!r})" if name else ""
        lines_before = model.count(b"\n", 0, position)
        return f"line {line + lines_before}, model {number}{named}"

    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    while chunk := stream.read(_CHUNK):
        searched, start = max(len(text) - 100, 0), 0
        text += newlines.decode(chunk.decode("latin-1")).encode("latin-1")
        for end in _END.finditer(text, searched):
            model = text[start : end.start() + 1]
            try:
                yield _read_model(model)
            except ModelError as error:
                position = getattr(error, "position", len(model) - len(model.lstrip()))
                raise ModelError(f"{place(model, position)}: {error}") from None
            start, line, number = end.end(), line + model.count(b"\n"), number + 1
        text = text[start:]
        if len(text) > _MAX_MODEL_BYTES:
            raise ModelError(f"{place(text, 0)}: no closing // within the limit of {_MAX_MODEL_BYTES:,} bytes")
    if re.sub(rb"#[^\n]*", b"", text.replace(codecs.BOM_UTF8, b"")).strip():
        raise ModelError(
            f"{place(text, len(text))}: the model has no closing //; the file may be truncated, so fetch it again"
        )
