"""The FASTA and FASTQ tokenizer: bytes in, codes and ids out. It can stop and resume at any byte."""

from typing import NamedTuple

import numpy as np

from seqhmm.kernels.jit import inline, kernel
from seqhmm.kernels.simd import get, lane_bits, load, look_up, put, signed, splat, store, trailing_zeros

WIDTH = 32  # bytes looked at together; every buffer needs this much room after its content

# What a character can be besides a residue; no code of a one-byte alphabet is this high.
GAP, BLANK, FOREIGN = 253, 254, 255

# Where in a line the tokenizer is.
LINE_START, BEFORE_ID, ID, REST_OF_LINE, LETTERS, PLUS_ID, QUALITIES = range(7)
# What the lines belong to.
NO_RECORD, FASTA, FASTQ, FASTQ_QUALITIES = range(4)
# Outcomes.
FINE, NO_HEADER, FOREIGN_LETTER, OTHER_ID, TOO_MANY_QUALITIES, CUT_SHORT, SWALLOWED_RECORD = range(7)

STATE = np.dtype(
    [
        (name, np.int64)
        for name in (
            *("mode", "section", "outcome", "line_feeds", "returns"),
            *("records", "residues", "id_bytes"),  # how much of the output is filled; `records` counts finished ones
            *("gaps", "matched", "qualities", "inner_blanks", "trailing_blanks"),  # within the open record
            *("line_start", "line_width", "uneven", "marks"),  # within its qualities, if they take several lines
        )
    ]
)

LF, CR, SPACE, GREATER, AT, PLUS, HASH, SEMICOLON = b"\n\r >@+#;"


class Letters(NamedTuple):
    """An alphabet as the tokenizer needs it. `expected` and `codes` are indexed by a byte's lowest five bits."""

    ascii: np.ndarray  # (128,) the code of each character
    others: np.ndarray  # (n, 2) the code point and the code of each character beyond ASCII
    fold: np.uint8  # or-ed into each byte to ignore case
    expected: np.ndarray  # (32,) the one folded byte that takes the vector path
    codes: np.ndarray  # (32,) and its code
    stop: int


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
def _close_record(state: np.void, out: Output, stop: int) -> None:
    if state["residues"] > out.offsets[state["records"]] and out.codes[state["residues"] - 1] == stop:
        state["residues"] -= 1
    out.gaps[state["records"]] = state["gaps"] > 0
    state["records"] += 1
    out.offsets[state["records"]], out.id_offsets[state["records"]] = state["residues"], state["id_bytes"]
    state["section"] = NO_RECORD
    state["gaps"] = state["matched"] = state["qualities"] = state["inner_blanks"] = 0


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
def _end_line(state: np.void, out: Output, stop: int) -> None:
    """Close a FASTQ record once it has a quality for every letter and gap. Qualities can start with `@` or `+`."""
    state["mode"] = LINE_START
    if state["section"] == FASTQ_QUALITIES:
        missing = state["residues"] - out.offsets[state["records"]] + state["gaps"] - state["qualities"]
        if missing < 0:
            state["outcome"] = TOO_MANY_QUALITIES
        elif missing <= state["inner_blanks"]:  # a blank among qualities may be one, or may only space them out
            if state["marks"] == 2 and state["uneven"]:
                state["outcome"] = SWALLOWED_RECORD
            else:
                _close_record(state, out, stop)


@kernel
def tokenize(text: np.ndarray, size: int, last: bool, letters: Letters, states: np.ndarray, out: Output) -> int:
    """Append the records in text[:size] to `out`, which must have room for all that so many bytes can hold.

    Return the position reached: `size`, a fault (see the state's outcome), or a character that is cut in two.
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
            _end_line(state, out, letters.stop)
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
            if code == BLANK:
                i += width
            elif mode == LINE_START and section != FASTQ and (byte == GREATER or (byte == AT and not section)):
                if section == FASTA:
                    _close_record(state, out, letters.stop)
                state["mode"], state["section"] = BEFORE_ID, FASTA if byte == GREATER else FASTQ
                i += 1
            elif mode == LINE_START and section == FASTQ and byte == PLUS:
                state["mode"], state["section"] = PLUS_ID, FASTQ_QUALITIES
                i += 1
            elif mode == LINE_START and code == FOREIGN and byte in (HASH, SEMICOLON):
                state["mode"] = REST_OF_LINE
            elif section == NO_RECORD or code == FOREIGN:
                state["outcome"] = NO_HEADER if section == NO_RECORD else FOREIGN_LETTER
            else:
                put(out.codes, state["residues"], code)
                state["mode"], state["gaps"] = LETTERS, state["gaps"] + (code == GAP)
                n = state["residues"] + (code != GAP)
                i, state["residues"], line_feeds = _copy_letters(letters, text, i + width, size, out.codes, n)
                state["line_feeds"] += line_feeds
    if last and state["outcome"] == FINE:
        if state["section"] == FASTA:
            _close_record(state, out, letters.stop)
        elif state["section"] != NO_RECORD:
            state["outcome"] = CUT_SHORT
    return i
