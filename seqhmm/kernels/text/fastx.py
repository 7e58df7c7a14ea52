"""The FASTA and FASTQ tokenizer: bytes in; codes, ids and perhaps descriptions out.

It is a state machine that can stop and resume at any byte. The state's `section` says what kind of record the line
belongs to, and its `mode` where in the line the tokenizer is. Runs of plain letters, which are nearly all of a file,
go through `_copy_letters` a vector at a time. Its plain twin for the letters is `Alphabet.parse`.
"""

from typing import NamedTuple

import numpy as np

from seqhmm.kernels.compiler.jit import inline, kernel
from seqhmm.kernels.compiler.simd import get, lane_bits, load, look_up, put, signed, splat, store, trailing_zeros
from seqhmm.kernels.constants import BLANK, FOREIGN, GAP, PLACEHOLDERS

WIDTH = 32  # bytes looked at together; every buffer needs this much room after its content

# Modes: where in a line the tokenizer is.
LINE_START = 0
BEFORE_ID = 1
ID = 2
LETTERS = 3
PLUS_ID = 4  # after FASTQ's `+`, where the id may be repeated
QUALITIES = 5
HASH_LINE = 6  # after a `#` that may start a comment or be a stray character
REST_OF_LINE = 7  # text that is skipped
DESCRIPTION = 8  # text that is skipped and kept; these two come last, so that one comparison finds both

# Sections: what the lines belong to.
NO_RECORD = 0
FASTA = 1
FASTQ = 2
FASTQ_QUALITIES = 3

# Outcomes.
FINE = 0
NO_HEADER = 1
FOREIGN_LETTER = 2
OTHER_ID = 3
TOO_MANY_QUALITIES = 4
CUT_SHORT = 5
SWALLOWED_RECORD = 6
HASH_IN_RECORD = 7

# Marks: what wrapped qualities have shown of a record that they may have swallowed.
_NO_MARK = 0
_SEEN_AT = 1
_SEEN_AT_THEN_PLUS = 2

_STATE_FIELDS = (
    "mode",
    "section",
    "outcome",
    "keeps_descriptions",  # set by the caller
    "line_feeds",
    "returns",
    "dotted_records",  # in which a dot was taken for a residue
    # How much of the output is filled.
    "records",  # finished ones
    "residues",
    "id_bytes",
    "description_bytes",
    # Within the open record's letters.
    "gaps",
    "dashes",
    "dots",
    "last_letter",
    "hash_line",  # the number of its first line that starts with `#`
    "hash_letter",  # the last letter of that line
    # Within the rest of a FASTQ record.
    "matched",  # bytes of the id that the `+` line has repeated
    "qualities",
    "inner_blanks",
    "trailing_blanks",
    # Within its qualities, if they take several lines.
    "line_start",
    "line_width",
    "uneven",
    "marks",
)
STATE = np.dtype([(name, np.int64) for name in _STATE_FIELDS])

TAB = ord("\t")
LF = ord("\n")
CR = ord("\r")
SPACE = ord(" ")
GREATER = ord(">")
AT = ord("@")
PLUS = ord("+")
HASH = ord("#")
SEMICOLON = ord(";")
DASH = ord("-")
DOT = ord(".")
LOWER_A = ord("a")
LOWER_Z = ord("z")
BEYOND_ASCII = 0x80
LOW_BITS = WIDTH - 1  # the bits of a byte that choose its place in a vector of WIDTH
_MAX_CHARACTER_BYTES = 4  # in UTF-8

_PLACEHOLDER_ROWS = np.array([list(text.encode().ljust(2 * WIDTH, b"\0")) for text in PLACEHOLDERS], np.uint8)
_UNDECIDED = -1
MAX_UNREAD = max(map(len, PLACEHOLDERS))  # bytes that the tokenizer can leave for its next call


class Letters(NamedTuple):
    """An alphabet as the tokenizer needs it. `expected` and `codes` are indexed by a byte's lowest five bits."""

    ascii: np.ndarray  # (128,) the code of each character
    others: np.ndarray  # (n, 2) the code point and the code of each character beyond ASCII
    fold: np.uint8  # or-ed into each byte to ignore case
    expected: np.ndarray  # (32,) the one folded byte that takes the vector path
    codes: np.ndarray  # (32,) and its code
    stop: int
    any: int
    dot: int  # what `.` is in a FASTA record without `-`: a code, or GAP


class Output(NamedTuple):
    """The arrays that the tokenizer fills. The state says how far."""

    codes: np.ndarray
    offsets: np.ndarray
    ids: np.ndarray
    id_offsets: np.ndarray
    descriptions: np.ndarray  # untouched, like their offsets, unless the state `keeps_descriptions`
    description_offsets: np.ndarray
    gapped: np.ndarray  # per record, whether gaps were dropped
    ends_in_stop: np.ndarray  # per record, whether a final stop was dropped


@inline
def _classify(letters: Letters, text: np.ndarray, i: int) -> tuple[int, int]:
    """The code of the UTF-8 character at i, and its size in bytes."""
    lead = signed(get(text, i))
    if lead < BEYOND_ASCII:
        return signed(get(letters.ascii, lead)), 1
    # A lead byte 110xxxxx, 1110xxxx or 11110xxx is followed by one, two or three bytes 10xxxxxx.
    size = 2 + (lead >= 0xE0) + (lead >= 0xF0)
    point = lead & (0x7F >> size)
    for j in range(i + 1, i + size):
        if lead < 0xC0 or get(text, j) >> 6 != 2:
            return FOREIGN, 1
        point = point << 6 | get(text, j) & 0x3F
    if lead >= 0xF8 or point < 1 << max(5 * size - 4, 7):  # not UTF-8, which takes only the shortest form
        return FOREIGN, 1
    for row in range(len(letters.others)):
        if letters.others[row, 0] == point:
            return letters.others[row, 1], size
    return FOREIGN, 1


@inline
def _is_blank(byte: int) -> bool:
    return byte == SPACE or TAB <= byte <= CR


@inline
def _skip_visible(text: np.ndarray, i: int) -> int:
    """Find the next blank or control character."""
    found = 0
    while not found:
        found = lane_bits(load(text, i, WIDTH) <= splat(np.uint8(SPACE), WIDTH))
        i += WIDTH
    return i - WIDTH + trailing_zeros(found)


@inline
def _skip_line(text: np.ndarray, i: int) -> int:
    """Find the next line feed or carriage return."""
    found = 0
    while not found:
        chunk = load(text, i, WIDTH)
        found = lane_bits(chunk == splat(np.uint8(LF), WIDTH)) | lane_bits(chunk == splat(np.uint8(CR), WIDTH))
        i += WIDTH
    return i - WIDTH + trailing_zeros(found)


@inline
def _copy_letters(
    letters: Letters, text: np.ndarray, i: int, size: int, codes: np.ndarray, n: int
) -> tuple[int, int, int]:
    """Encode plain letters across as many lines as hold nothing else. Return i, n and the line feeds passed."""
    expected = load(letters.expected, 0, WIDTH)
    table = load(letters.codes, 0, WIDTH)
    line_feeds = 0
    while True:
        chunk = load(text, i, WIDTH)
        low_bits = chunk & splat(np.uint8(LOW_BITS), WIDTH)
        store(codes, n, look_up(table, low_bits))
        others = lane_bits(look_up(expected, low_bits) != (chunk | splat(letters.fold, WIDTH)))
        if not others:
            i += WIDTH
            n += WIDTH
            continue
        run = trailing_zeros(others)
        i += run
        n += run
        following = get(text, i + 1)
        if get(text, i) != LF or i + 1 >= size or following == PLUS:
            return i, n, line_feeds
        if get(letters.expected, following & LOW_BITS) != following | letters.fold:
            return i, n, line_feeds
        i += 1
        line_feeds += 1


@inline
def _is_lower(byte: int) -> bool:
    return LOWER_A <= byte <= LOWER_Z


@inline
def _placeholder_size(text: np.ndarray, i: int, size: int) -> int:
    """The bytes of the placeholder at i; 0 if there is none, and _UNDECIDED if the text ends too soon to tell."""
    for row in range(len(_PLACEHOLDER_ROWS)):
        matched = 0
        while _PLACEHOLDER_ROWS[row, matched] and get(text, i + matched) == _PLACEHOLDER_ROWS[row, matched]:
            matched += 1
        if i + matched == size:
            return _UNDECIDED
        if not _PLACEHOLDER_ROWS[row, matched] and _is_blank(get(text, i + matched)):
            return matched
    return 0


@inline
def _add_gap_sign(state: np.void, out: Output, byte: int, any_letter: int, dot: int) -> None:
    """Take in `-`, `~` or `.`. A dot waits among the codes, as GAP, since a later `-` would make it a gap."""
    if state["section"] == FASTQ:  # it has a quality, so it is an uncalled base
        put(out.codes, state["residues"], any_letter)
        state["residues"] += 1
    elif byte == DOT and dot != GAP and not state["dashes"]:
        put(out.codes, state["residues"], GAP)
        state["residues"] += 1
        state["dots"] += 1
    else:
        state["gaps"] += 1
        state["dashes"] += byte == DASH


@inline
def _settle_dots(state: np.void, out: Output, dot: int) -> None:
    """Drop the record's waiting dots if it holds a `-`, and otherwise make them residues."""
    kept = out.offsets[state["records"]]
    for i in range(kept, state["residues"]):
        code = get(out.codes, i)
        if code != GAP or not state["dashes"]:
            put(out.codes, kept, dot if code == GAP else signed(code))
            kept += 1
    state["residues"] = kept
    state["dotted_records"] += not state["dashes"]


@inline
def _follow_hash_line(state: np.void, byte: int, code: int) -> None:
    """Take in a character of a line that starts with `#`, until one shows that the line is a comment."""
    if (code == FOREIGN and byte != HASH) or (code == BLANK and not state["hash_letter"]):
        state["mode"] = REST_OF_LINE
    elif code < GAP:
        state["hash_letter"] = byte


@inline
def _close_fasta_record(state: np.void, out: Output, stop: int, dot: int) -> None:
    if state["dots"]:
        _settle_dots(state, out, dot)
    ends_in_stop = state["residues"] > out.offsets[state["records"]] and out.codes[state["residues"] - 1] == stop
    if ends_in_stop:
        state["residues"] -= 1
    _close_record(state, out, ends_in_stop)
    state["gaps"] = state["dashes"] = state["dots"] = 0
    state["last_letter"] = state["hash_line"] = state["hash_letter"] = 0


@inline
def _close_record(state: np.void, out: Output, ends_in_stop: bool) -> None:
    record = state["records"]
    out.gapped[record] = state["gaps"] > 0
    out.ends_in_stop[record] = ends_in_stop
    out.offsets[record + 1] = state["residues"]
    out.id_offsets[record + 1] = state["id_bytes"]
    if state["keeps_descriptions"]:
        end = state["description_bytes"]
        while end > out.description_offsets[record] and _is_blank(out.descriptions[end - 1]):
            end -= 1
        out.description_offsets[record + 1] = state["description_bytes"] = end
    state["records"] = record + 1
    state["section"] = NO_RECORD
    state["matched"] = state["qualities"] = state["inner_blanks"] = 0


@inline
def _watch_wrapping(state: np.void, first: int) -> None:
    """Note a line of qualities that starts with the byte `first`.

    Too few qualities can be made up exactly by the next record's lines. That leaves two marks, a line that starts with
    `@` and a later one with `+`. Wrapped qualities can have both by chance, but then their lines are of one width.
    """
    if not state["qualities"]:
        state["line_start"] = state["line_width"] = state["uneven"] = 0
        state["marks"] = _SEEN_AT if first == AT else _NO_MARK
        return
    width = state["qualities"] - state["line_start"]
    state["uneven"] |= state["line_width"] != 0 and state["line_width"] != width
    state["line_start"] = state["qualities"]
    state["line_width"] = width
    if state["marks"] == _NO_MARK and first == AT:
        state["marks"] = _SEEN_AT
    elif state["marks"] == _SEEN_AT and first == PLUS:
        state["marks"] = _SEEN_AT_THEN_PLUS


@inline
def _end_line(state: np.void, out: Output) -> None:
    """Close a FASTQ record once it has a quality for every letter. Qualities can start with `@` or `+`."""
    if state["mode"] == HASH_LINE and state["hash_letter"]:  # noqa: SIM102
        # Words can be spelt in amino acids, but they are seldom in the same case as the sequence.
        if _is_lower(state["hash_letter"]) == _is_lower(state["last_letter"]):
            state["outcome"] = HASH_IN_RECORD
    state["mode"] = LINE_START
    if state["section"] == FASTQ_QUALITIES:
        missing = state["residues"] - out.offsets[state["records"]] - state["qualities"]
        if missing < 0:
            state["outcome"] = TOO_MANY_QUALITIES
        elif missing <= state["inner_blanks"]:  # a blank among qualities may be one, or may only space them out
            if state["marks"] == _SEEN_AT_THEN_PLUS and state["uneven"]:
                state["outcome"] = SWALLOWED_RECORD
            else:
                _close_record(state, out, ends_in_stop=False)


@inline
def _append(text: np.ndarray, start: int, stop: int, target: np.ndarray, filled: int) -> int:
    """Copy text[start:stop] after the `filled` bytes of `target`, and return how many it then holds."""
    for j in range(start, stop, WIDTH):
        store(target, filled + j - start, load(text, j, WIDTH))
    return filled + stop - start


@inline
def _keep_description(state: np.void, out: Output, text: np.ndarray, start: int, stop: int) -> None:
    """Add text[start:stop] to the open record's description, which starts at its first visible character."""
    if state["description_bytes"] == out.description_offsets[state["records"]]:
        while start < stop and _is_blank(get(text, start)):
            start += 1
    state["description_bytes"] = _append(text, start, stop, out.descriptions, state["description_bytes"])


@inline
def _read_id(state: np.void, out: Output, text: np.ndarray, i: int) -> int:
    """Take in an id, or a blank beside it. Return the next position."""
    if _is_blank(get(text, i)):
        if state["mode"] == ID:
            state["mode"] = DESCRIPTION if state["keeps_descriptions"] else REST_OF_LINE
        return i + 1
    stop = _skip_visible(text, i + 1)
    state["id_bytes"] = _append(text, i, stop, out.ids, state["id_bytes"])
    state["mode"] = ID
    return stop


@inline
def _read_qualities(state: np.void, text: np.ndarray, i: int) -> int:
    """Count a run of qualities, or a blank among them. Return the next position."""
    byte = get(text, i)
    if _is_blank(byte):
        state["trailing_blanks"] += 1
        return i + 1
    stop = _skip_visible(text, i + 1)
    if state["mode"] == QUALITIES:
        state["inner_blanks"] += state["trailing_blanks"]
    else:
        _watch_wrapping(state, byte)
    state["trailing_blanks"] = 0
    state["qualities"] += stop - i
    state["mode"] = QUALITIES
    return stop


@inline
def _start_comment(state: np.void, byte: int, i: int) -> int:
    """Take in the `#` or `;` that starts a line. Return the next position."""
    if byte == SEMICOLON or state["section"] == NO_RECORD or state["hash_line"]:
        state["mode"] = REST_OF_LINE
        return i
    state["mode"] = HASH_LINE
    state["hash_line"] = max(state["line_feeds"], state["returns"]) + 1
    if state["section"] == FASTQ:
        state["outcome"] = HASH_IN_RECORD
    return i + 1


@kernel
def tokenize(text: np.ndarray, size: int, last: bool, letters: Letters, states: np.ndarray, out: Output) -> int:
    """Append the records in text[:size] to `out`, which must have room for all that so many bytes can hold.

    Return the position reached: `size`, a fault (see the state's outcome), or a character or placeholder that is cut.
    The `last` text must end with a line feed.
    """
    state = states[0]
    text[size] = LF  # ends every scan
    i = 0
    while i < size and state["outcome"] == FINE:
        byte = get(text, i)
        mode = state["mode"]
        section = state["section"]
        if mode == PLUS_ID:
            id_start = out.id_offsets[state["records"]]
            unmatched = state["id_bytes"] - id_start - state["matched"]
            if unmatched and byte == out.ids[id_start + state["matched"]]:
                state["matched"] += 1
                i += 1
                continue
            if not _is_blank(byte) or (unmatched and state["matched"]):
                state["outcome"] = OTHER_ID
                break
            if state["matched"]:
                state["mode"] = mode = REST_OF_LINE

        if byte == LF or byte == CR:  # noqa: SIM109
            _end_line(state, out)
            if state["outcome"] == FINE:
                state["line_feeds"] += byte == LF
                state["returns"] += byte == CR
            i += 1
        elif mode >= REST_OF_LINE:
            stop = _skip_line(text, i)
            if mode == DESCRIPTION:
                _keep_description(state, out, text, i, stop)
            i = stop
        elif mode in (BEFORE_ID, ID, PLUS_ID):
            i = _read_id(state, out, text, i)
        elif section == FASTQ_QUALITIES:
            i = _read_qualities(state, text, i)
        elif byte >= BEYOND_ASCII and i + _MAX_CHARACTER_BYTES > size and not last:
            break
        else:
            code, width = _classify(letters, text, i)
            if mode == HASH_LINE:
                _follow_hash_line(state, byte, code)
                i += width
            elif code == BLANK:
                i += width
            elif mode == LINE_START and section != FASTQ and (byte == GREATER or (byte == AT and section == NO_RECORD)):
                if section == FASTA:
                    _close_fasta_record(state, out, letters.stop, letters.dot)
                state["mode"] = BEFORE_ID
                state["section"] = FASTA if byte == GREATER else FASTQ
                i += 1
            elif mode == LINE_START and section == FASTQ and byte == PLUS:
                state["mode"] = PLUS_ID
                state["section"] = FASTQ_QUALITIES
                i += 1
            elif mode == LINE_START and byte in (HASH, SEMICOLON) and (code == FOREIGN or section == NO_RECORD):
                i = _start_comment(state, byte, i)
            elif state["hash_line"]:  # the record goes on, so that line was no comment between records
                state["outcome"] = HASH_IN_RECORD
            elif section == NO_RECORD or code == FOREIGN:
                state["outcome"] = NO_HEADER if section == NO_RECORD else FOREIGN_LETTER
            else:
                if section == FASTA and not state["last_letter"] and letters.fold:
                    placeholder = _placeholder_size(text, i, size)
                    if placeholder == _UNDECIDED:
                        break
                    if placeholder:
                        i += placeholder
                        continue
                if code == GAP:
                    _add_gap_sign(state, out, byte, letters.any, letters.dot)
                else:
                    put(out.codes, state["residues"], code)
                    state["residues"] += 1
                i, n, line_feeds = _copy_letters(letters, text, i + width, size, out.codes, state["residues"])
                state["mode"] = LETTERS
                state["residues"] = n
                state["line_feeds"] += line_feeds
                state["last_letter"] = get(text, i - 1)
    if last and state["outcome"] == FINE:
        if state["section"] == FASTA:
            _close_fasta_record(state, out, letters.stop, letters.dot)
        elif state["section"] != NO_RECORD:
            state["outcome"] = CUT_SHORT
    return i
