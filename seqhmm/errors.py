"""Failures that a user can cause and mend. Any other exception is a bug and keeps its traceback."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any


class SeqhmmError(ValueError):
    """Base of all expected failures; the message names the place and the cause."""


class ModelError(SeqhmmError):
    """A model is malformed, too large, or does not fit its null."""


class InputError(SeqhmmError):
    """Sequences cannot be read, or are not in the model's alphabet."""


class OptionError(SeqhmmError):
    """An option has an impossible value or contradicts another."""


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put `place`, unless it is None, in front of the message of any expected failure inside the block."""
    try:
        yield
    except SeqhmmError as error:
        if place is None:
            raise
        raise type(error)(f"{place}: {error}") from None


def unknown(kind: str, name: object, known: Iterable[object]) -> str:
    """A message for a misspelt name, with the nearest spelling or else the choices."""
    choices = [str(choice) for choice in known]
    folded = {choice.lower(): choice for choice in choices}
    if near := get_close_matches(str(name).lower(), folded, n=1):
        return f"unknown {kind} {name!r}; did you mean {folded[near[0]]!r}?"
    return f"unknown {kind} {name!r}; expected one of {', '.join(choices[:25])}{', ...' * (len(choices) > 25)}"


def check_keywords(keywords: Iterable[str], options: type) -> None:
    """Refuse a keyword that is no field of the dataclass `options`, as Python would, but with the nearest spelling."""
    for name in keywords:
        if name not in options.__annotations__:
            raise TypeError(unknown("option", name, options.__annotations__))


def check_number(
    option: str, value: Any, least: int, most: int | None = None, *, whole: bool = True, optional: bool = False
) -> None:
    """Refuse an option's value that is out of its range. An `optional` one may be None."""
    if optional and value is None:
        return
    is_number = isinstance(value, Integral if whole else Real)
    if not (is_number and least <= value < math.inf and (most is None or value <= most)):
        limits = f"at least {least}" if most is None else f"from {least} to {most:,}"
        raise OptionError(f"--{option} must be a {'whole ' * whole}number, {limits}; found {value!r}")
