"""The numbers in the body of a HMMER3 text model."""

import math

import numpy as np

from seqhmm.kernels.compiler.jit import inline, kernel
from seqhmm.kernels.compiler.simd import get, signed

LF, SPACE, STAR, MINUS, POINT, ZERO, HASH, LETTER_C = b"\n *-.0#C"
FINE, BAD_NUMBER, WRONG_COUNT, WRONG_NODE, TOO_FEW_LINES, TOO_MANY_LINES = range(6)


@inline
def _skip_blanks(text: np.ndarray, i: int) -> int:
    while get(text, i) <= SPACE and get(text, i) != LF:
        i += 1
    return i


@inline
def _next_line(text: np.ndarray, i: int) -> int:
    """The first word from i on that is not in a comment, or the end of the text."""
    while i < len(text):
        i = _skip_blanks(text, i)
        if get(text, i) != LF and get(text, i) != HASH:
            break
        while get(text, i) != LF:
            i += 1
        i += 1
    return i


@inline
def _number(text: np.ndarray, i: int) -> tuple[float, int]:
    """A value -ln p and the position after it; NaN if the word is none."""
    if get(text, i) == STAR:
        return math.inf if get(text, i + 1) <= SPACE else math.nan, i + 1
    negative = get(text, i) == MINUS
    i += negative
    start, digits, divisor = i, 0.0, 1.0
    while 0 <= signed(get(text, i)) - ZERO <= 9:
        digits, i = digits * 10 + (get(text, i) - ZERO), i + 1
    has_digits = i > start
    if get(text, i) == POINT:
        i += 1
        while 0 <= signed(get(text, i)) - ZERO <= 9:
            digits, divisor, i = digits * 10 + (get(text, i) - ZERO), divisor * 10, i + 1
    has_digits |= divisor > 1
    if not has_digits or get(text, i) > SPACE or (negative and digits > 1e-4 * divisor):  # -0.00000 is common
        return math.nan, i
    return digits / divisor, i


@inline
def _read_line(text: np.ndarray, i: int, values: np.ndarray, extra_words: int) -> tuple[int, int]:
    """Return the outcome, and the position of the fault or of the next line."""
    if i >= len(text):
        return TOO_FEW_LINES, i
    for column in range(len(values) + extra_words):
        i = start = _skip_blanks(text, i)
        if get(text, i) == LF:
            return WRONG_COUNT, i
        if column < len(values):
            values[column], i = _number(text, i)
            if math.isnan(values[column]):
                return BAD_NUMBER, start
        while get(text, i) > SPACE:
            i += 1
    i = _skip_blanks(text, i)
    is_at_end = get(text, i) == LF or get(text, i) == HASH
    return (FINE, _next_line(text, i)) if is_at_end else (WRONG_COUNT, i)


@kernel
def read_body(
    text: np.ndarray, annotations: int, matches: np.ndarray, inserts: np.ndarray, t: np.ndarray
) -> tuple[int, int]:
    """Read the lines between a model's column headings and its `//`. `text` must end with a line feed.

    matches (M + 1, 1 + K)  the node's number, then its match emissions; row 0 gets the COMPO line if there is one
    inserts (M + 1, K)      the insert emissions
    t       (M + 1, 7)      the transitions

    Return the outcome, and the position of a fault.
    """
    outcome, i, no_words = FINE, _next_line(text, signed(0)), signed(0)
    for k in range(len(t)):
        line = i
        if k:
            outcome, i = _read_line(text, i, matches[k], annotations)
            if outcome != TOO_FEW_LINES and matches[k, 0] != k:
                return WRONG_NODE, line
        elif i < len(text) and get(text, i) == LETTER_C:
            while get(text, i) > SPACE:
                i += 1
            outcome, i = _read_line(text, i, matches[0, 1:], no_words)
        if outcome == FINE:
            outcome, i = _read_line(text, i, inserts[k], no_words)
        if outcome == FINE:
            outcome, i = _read_line(text, i, t[k], no_words)
        if outcome != FINE:
            return outcome, i
    return TOO_MANY_LINES if i < len(text) else FINE, i
