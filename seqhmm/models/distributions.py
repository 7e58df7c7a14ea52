"""Rows of probabilities as users write them: tables or lists, of numbers or fractions."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from contextlib import suppress
from numbers import Real
from typing import Any

import numpy as np

from seqhmm.errors import ModelError

TOLERANCE = 0.01  # published tables are rounded
_SUM_SLACK = 1e-12  # so that a sum of exactly 0.99 passes
_FLOAT_ROUNDING = 1e-14


def _number(value: Any) -> float:
    if type(value) is float:  # the usual case skips the slower checks
        return value
    with suppress(ValueError, ArithmeticError):
        if isinstance(value, str):
            numerator, slash, denominator = value.partition("/")
            return float(numerator) / float(denominator) if slash else float(value)
        if isinstance(value, Real) and not isinstance(value, bool):
            return float(value)
    raise ModelError(f'{value!r} is not a probability; write a number, or a fraction such as "1/6"')


def numbers(values: Iterable[Any]) -> np.ndarray:
    """Read numbers or fractions into a new float64 array."""
    if isinstance(values, np.ndarray) and values.dtype.kind in "fiu":
        return values.astype(float)
    return np.array([_number(value) for value in values], float)


def check_sums(rows: np.ndarray, name_row: Callable[[int], str]) -> np.ndarray:
    """Give the sum of each row, which must be 1 but for rounding."""
    sums = np.einsum("ij->i", rows)
    wrong = np.abs(sums - 1) > TOLERANCE + _SUM_SLACK
    if wrong.any():
        row = int(wrong.argmax())
        raise ModelError(f"{name_row(row)}the probabilities sum to {sums[row]:.6g}, not 1")
    return sums


def normalised(rows: np.ndarray, name_row: Callable[[int], str] = lambda _: "") -> np.ndarray:
    """Check that each row is a distribution, and make it sum to 1 in place."""
    if rows.size and not rows.min() >= 0:
        row, column = np.argwhere(~(rows >= 0))[0]
        raise ModelError(f"{name_row(row)}{rows[row, column]} is not a probability")
    sums = check_sums(rows, name_row)
    # Rows that are right but for rounding stay as they are, so a saved model loads back bit for bit.
    rounded = np.abs(sums - 1) > _FLOAT_ROUNDING
    rows[rounded] /= sums[rounded, None]
    return rows


def entries(given: Any, sizes: range, position: Callable[[Hashable], int]) -> tuple[np.ndarray, np.ndarray]:
    """Give the positions and values that a table names, or that a list with one of the `sizes` holds."""
    if hasattr(given, "to_dict"):  # a pandas row goes by its labels
        given = given.to_dict()
    if isinstance(given, Mapping):
        named: dict[int, Hashable] = {}
        for key in given:
            first = named.setdefault(position(key), key)
            if first is not key:
                raise ModelError(f"{first!r} and {key!r} are the same")
        return np.fromiter(named, np.int64, len(named)), numbers(given.values())
    if isinstance(given, str) or not isinstance(given, Iterable) or getattr(given, "ndim", 1) != 1:
        raise ModelError(f"expected a table or a list of probabilities, found {str(given)[:50]!r}")
    values = numbers(given)
    if len(values) not in sizes:
        raise ModelError(f"expected {sizes[0]} probabilities, found {len(values)}")
    return np.arange(len(values)), values
