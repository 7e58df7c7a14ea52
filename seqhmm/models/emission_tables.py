"""A state's emissions as tables: a row for each context, the oldest residue as the highest digit.

Contexts of several lengths are numbered by length and then in alphabet order: "", A, C, G, T, AA, AC and so on.
"""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from seqhmm.errors import ModelError, located
from seqhmm.models.distributions import entries, normalised, numbers
from seqhmm.sequences.alphabet import Alphabet

MAX_TABLE = 4**12  # probabilities in one state's table: order 11 for DNA, 4 for proteins


def table_size(alphabet: Alphabet, order: Any) -> int:
    """Check an order, and count the probabilities in a table of that order."""
    if isinstance(order, bool) or not isinstance(order, int | np.integer) or order < 0:
        raise ModelError(f"order must be a whole number from 0 up, not {order!r}")
    highest = max(n for n in range(MAX_TABLE.bit_length()) if max(alphabet.size, 2) ** (n + 1) <= MAX_TABLE)
    if order > highest:
        raise ModelError(f"order {order} is past the limit of {highest} for {alphabet}")
    return alphabet.size ** (int(order) + 1)


def shorter_rows(letters: int, order: int) -> int:
    """Count the contexts of fewer than `order` residues."""
    return sum(letters**length for length in range(order))


def rows_of_length(letters: int, length: int) -> slice:
    """Find where the contexts of one length lie among those of all lengths."""
    return slice(shorter_rows(letters, length), shorter_rows(letters, length + 1))


def context_name(alphabet: Alphabet, row: int) -> str:
    """Spell a context as a model file does, given its number among those of all lengths."""
    symbols: list[str] = []
    while row:
        row, letter = divmod(row - 1, alphabet.size)
        symbols.insert(0, str(alphabet.symbols[letter]))
    return ("" if alphabet.is_text else " ").join(symbols)


def _context_row(alphabet: Alphabet, order: int, context: Hashable) -> int:
    symbols: Any = context if isinstance(context, tuple) else str(context)
    if isinstance(symbols, str) and not alphabet.is_text:
        symbols = symbols.split()
    if len(symbols) > order:
        raise ModelError(f"it is longer than the state's order, {order}")
    row = 0
    for symbol in symbols:
        row = row * alphabet.size + alphabet.letter(symbol) + 1
    return row


def _fill_unlisted(alphabet: Alphabet, order: int, table: np.ndarray, listed: np.ndarray) -> None:
    """Give each shorter context that is not listed the row of its longest listed suffix, or else the background."""
    suffixes = alphabet.background[None, : alphabet.size]
    for length in range(order):
        rows = rows_of_length(alphabet.size, length)
        inherited = np.resize(suffixes, table[rows].shape)
        np.copyto(table[rows], inherited, where=~listed[rows, None])
        suffixes = table[rows]


def _from_contexts(alphabet: Alphabet, order: int, given: Mapping) -> np.ndarray:
    """Read the rows of the full contexts, after those of all shorter ones if any of them is listed."""
    full = rows_of_length(alphabet.size, order)
    table = np.zeros((full.stop, alphabet.size))
    listed = np.zeros(full.stop, bool)
    for context, row in given.items():
        with located(f"context {context!r}" if order else None):
            index = _context_row(alphabet, order, context)
            if listed[index]:
                raise ModelError("it is given twice")
            letters, values = entries(row, range(alphabet.size, alphabet.size + 1), alphabet.letter)
        table[index, letters] = values
        listed[index] = True
    if not listed[full].all():
        raise ModelError(f"context {context_name(alphabet, full.start + int(listed[full].argmin()))!r} is missing")
    if not listed[: full.start].any():
        return table[full]
    _fill_unlisted(alphabet, order, table, listed)
    return table


def _from_array(alphabet: Alphabet, order: int, given: Any) -> np.ndarray:
    letters = alphabet.size
    full = rows_of_length(letters, order)
    array = np.asarray(given, None if isinstance(given, np.ndarray) else object)
    if array.shape not in ((letters**order, letters), (full.stop, letters), (letters,) * (order + 1)):
        raise ModelError(f"order {order} needs a row for each context, such as {context_name(alphabet, full.start)}")
    return numbers(array.reshape(-1)).reshape(-1, letters)


def split_table(table: np.ndarray, order: int) -> tuple[np.ndarray, np.ndarray | None]:
    """Give the rows of the full contexts, which come last, and those of the shorter ones if there are any."""
    first_full = len(table) - table.shape[1] ** order
    return table[first_full:], table[:first_full] if first_full else None


def emission_table(alphabet: Alphabet, order: int, given: Any) -> np.ndarray:
    """Check `emit`: one row for order 0; else a table of rows by context, or an array (contexts, letters)."""
    if not order:
        table = _from_contexts(alphabet, order, {(): given})
    elif isinstance(given, Mapping):
        table = _from_contexts(alphabet, order, given)
    else:
        table = _from_array(alphabet, order, given)
    first_row = shorter_rows(alphabet.size, order + 1) - len(table)
    normalised(table, lambda row: f"context {context_name(alphabet, first_row + row)!r}: " if order else "")
    table.flags.writeable = False
    return table
