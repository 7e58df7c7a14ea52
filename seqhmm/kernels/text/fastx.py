"""The FASTA and FASTQ tokenizer: bytes in, codes and ids out. It can stop and resume at any byte."""

from typing import NamedTuple

import numpy as np

from seqhmm.kernels.compiler.jit import inline, kernel
from seqhmm.kernels.compiler.simd import get, lane_bits, load, look_up, put, signed, splat, store, trailing_zeros
from seqhmm.kernels.constants import BLANK, FOREIGN, GAP, PLACEHOLDERS

WIDTH = 32  # bytes looked at together; every buffer needs this much room after its content

# Where in a line the tokenizer is.
LINE_START, BEFORE_ID, ID, REST_OF_LINE, LETTERS, PLUS_ID, QUALITIES, HASH_LINE = range(8)
# What the lines belong to.
NO_RECORD, FASTA, FASTQ, FASTQ_QUALITIES = range(4)
# Outcomes.
FINE, NO_HEADER, FOREIGN_LETTER, OTHER_ID, TOO_MANY_QUALITIES, CUT_SHORT, SWALLOWED_RECORD, HASH_IN_RECORD = range(8)

STATE = np.dtype(
    [
        (name, np.int64)
        for name in (
            *("mode", "section", "outcome", "line_feeds", "returns"),
            *("records", "residues", "id_bytes"),  # how much of the output is filled; `records` counts finished ones
            "dotted_records",  # in which a dot was taken for a residue
            *("gaps", "dashes", "dots", "last_letter"),  # within the open record's letters
            *("hash_line", "hash_letter"),  # the number, and the last letter, of its first line that starts with `#`
            *("matched", "qualities", "inner_blanks", "trailing_blanks"),  # within the rest of a FASTQ record
            *("line_start", "line_width", "uneven", "marks"),  # within its qualities, if they take several lines
        )
    ]
)

LF, CR, SPACE, GREATER, AT, PLUS, HASH, SEMICOLON, DASH, DOT, LOWER_A, LOWER_Z = b"\n\r >@+#;-.az"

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
    codes: np.ndarray
    offsets: np.ndarray
    ids: np.ndarray
    id_offsets: np.ndarray
    gaps: np.ndarray  # per record, whether any were dropped


@inline
def _classify(letters: Letters, text: np.ndarray, i: int) -> tuple[int, int]:
    """The code of the UTF-8 character at i, and its size in bytes."""
    lead = signed(get(text, i))
    if lead < 0x80:
        return signed(get(letters.ascii, lead)), 1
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
    return byte == SPACE or 9 <= byte <= CR


@inline
def _skip_visible(text: np.ndarray, i: int) -> int:
    """The next blank or control character."""
    found = 0
    while not found:
        found = lane_bits(load(text, i, WIDTH) <= splat(np.uint8(SPACE), WIDTH))
        i += WIDTH
    return i - WIDTH + trailing_zeros(found)


@inline
def _skip_line(text: np.ndarray, i: int) -> int:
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
    expected, table = load(letters.expected, 0, WIDTH), load(letters.codes, 0, WIDTH)
    line_feeds = 0
    while True:
        chunk = load(text, i, WIDTH)
        low_bits = chunk & splat(np.uint8(31), WIDTH)
        store(codes, n, look_up(table, low_bits))
        others = lane_bits(look_up(expected, low_bits) != (chunk | splat(letters.fold, WIDTH)))
        if not others:
            i, n = i + WIDTH, n + WIDTH
            continue
        run = trailing_zeros(others)
        i, n = i + run, n + run
        following = get(text, i + 1)
        if get(text, i) != LF or i + 1 >= size or following == PLUS:
            return i, n, line_feeds
        if get(letters.expected, following & 31) != following | letters.fold:
            return i, n, line_feeds
        i, line_feeds = i + 1, line_feeds + 1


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
    if state["residues"] > out.offsets[state["records"]] and out.codes[state["residues"] - 1] == stop:
        state["residues"] -= 1
    _close_record(state, out)
    state["gaps"] = state["dashes"] = state["dots"] = 0
    state["last_letter"] = state["hash_line"] = state["hash_letter"] = 0


@inline
def _close_record(state: np.void, out: Output) -> None:
    out.gaps[state["records"]] = state["gaps"] > 0
    state["records"] += 1
    out.offsets[state["records"]], out.id_offsets[state["records"]] = state["residues"], state["id_bytes"]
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
        state["marks"] = first == AT
        return
    width = state["qualities"] - state["line_start"]
    state["uneven"] |= state["line_width"] != 0 and state["line_width"] != width
    state["line_start"], state["line_width"] = state["qualities"], width
    state["marks"] += (state["marks"] == 0 and first == AT) or (state["marks"] == 1 and first == PLUS)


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
            if state["marks"] == 2 and state["uneven"]:
                state["outcome"] = SWALLOWED_RECORD
            else:
                _close_record(state, out)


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
        byte, mode, section = get(text, i), state["mode"], state["section"]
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
        elif mode == REST_OF_LINE:
            i = _skip_line(text, i)
        elif mode in (BEFORE_ID, ID, PLUS_ID):
            if _is_blank(byte):
                state["mode"] = REST_OF_LINE if mode == ID else mode
                i += 1
            else:
                stop = _skip_visible(text, i + 1)
                for j in range(i, stop, WIDTH):
                    store(out.ids, state["id_bytes"] + j - i, load(text, j, WIDTH))
                state["mode"], state["id_bytes"], i = ID, state["id_bytes"] + stop - i, stop
        elif section == FASTQ_QUALITIES:
            if _is_blank(byte):
                state["trailing_blanks"] += 1
                i += 1
            else:
                stop = _skip_visible(text, i + 1)
                if mode == QUALITIES:
                    state["inner_blanks"] += state["trailing_blanks"]
                else:
                    _watch_wrapping(state, byte)
                state["trailing_blanks"] = 0
                state["mode"], state["qualities"], i = QUALITIES, state["qualities"] + stop - i, stop
        elif byte >= 0x80 and i + 4 > size and not last:
            break
        else:
            code, width = _classify(letters, text, i)
            if mode == HASH_LINE:
                _follow_hash_line(state, byte, code)
                i += width
            elif code == BLANK:
                i += width
            elif mode == LINE_START and section != FASTQ and (byte == GREATER or (byte == AT and not section)):
                if section == FASTA:
                    _close_fasta_record(state, out, letters.stop, letters.dot)
                state["mode"], state["section"] = BEFORE_ID, FASTA if byte == GREATER else FASTQ
                i += 1
            elif mode == LINE_START and section == FASTQ and byte == PLUS:
                state["mode"], state["section"] = PLUS_ID, FASTQ_QUALITIES
                i += 1
            elif mode == LINE_START and byte in (HASH, SEMICOLON) and (code == FOREIGN or section == NO_RECORD):
                if byte == SEMICOLON or section == NO_RECORD or state["hash_line"]:
                    state["mode"] = REST_OF_LINE
                else:
                    state["mode"] = HASH_LINE
                    state["hash_line"] = max(state["line_feeds"], state["returns"]) + 1
                    if section == FASTQ:
                        state["outcome"] = HASH_IN_RECORD
                    i += 1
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
