"""A state's emissions as one table: a row for each context, the oldest residue as the highest digit."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from seqhmm.alphabet import Alphabet
from seqhmm.errors import ModelError, located
from seqhmm.models.distributions import entries, normalised, numbers

MAX_TABLE = 4**12  # probabilities in one state's table: order 11 for DNA, 4 for proteins


def table_size(alphabet: Alphabet, order: Any) -> int:
    if isinstance(order, bool) or not isinstance(order, int | np.integer) or order < 0:
        raise ModelError(f"order must be a whole number from 0 up, not {order!r}")
    highest = max(n for n in range(24) if max(alphabet.size, 2) ** (n + 1) <= MAX_TABLE)
    if order > highest:
        raise ModelError(f"order {order} is past the limit of {highest} for {alphabet}")
    return alphabet.size ** (int(order) + 1)


def context_name(alphabet: Alphabet, order: int, row: int) -> str:
    digits = np.unravel_index(row, (alphabet.size,) * order)
    return ("" if alphabet.is_text else " ").join(str(alphabet.symbols[digit]) for digit in digits)


def _context_row(alphabet: Alphabet, order: int, context: Hashable) -> int:
    symbols: Any = context if isinstance(context, tuple) else str(context)
    if isinstance(symbols, str) and not alphabet.is_text:
        symbols = symbols.split()
    if len(symbols) != order:
        raise ModelError(f"order {order} needs contexts of {order} symbol{'s' * (order > 1)}")
    row = 0
    for symbol in symbols:
        row = row * alphabet.size + alphabet.letter(symbol)
    return row


def emission_table(alphabet: Alphabet, order: int, given: Any) -> np.ndarray:
    """Check `emit`: one row for order 0; else a table of rows by context, or an array (contexts, letters)."""
    shape = (alphabet.size**order, alphabet.size)
    if order and not isinstance(given, Mapping):
        array = np.asarray(given, None if isinstance(given, np.ndarray) else object)
        if array.shape not in (shape, (alphabet.size,) * (order + 1)):
            raise ModelError(f"order {order} needs a row for each context, such as {context_name(alphabet, order, 0)}")
        table = numbers(array.reshape(-1)).reshape(shape)
    else:
        table, seen = np.zeros(shape), np.zeros(shape[0], bool)
        for context, row in given.items() if order else [((), given)]:
            with located(f"context {context!r}" if order else None):
                index = _context_row(alphabet, order, context)
                if seen[index]:
                    raise ModelError("it is given twice")
                letters, values = entries(row, range(alphabet.size, alphabet.size + 1), alphabet.letter)
            table[index, letters], seen[index] = values, True
        if not seen.all():
            raise ModelError(f"context {context_name(alphabet, order, int(seen.argmin()))!r} is missing")
    normalised(table, lambda row: f"context {context_name(alphabet, order, row)!r}: " if order else "")
    table.flags.writeable = False
    return table
