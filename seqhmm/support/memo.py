"""What is prepared for a model stays with it."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, TypeVar

Value = TypeVar("Value")


class Memoized:
    """An object that keeps what `cached` makes for it. Such tables suit one processor, so a pickle leaves them out."""

    @cached_property
    def _cache(self) -> dict[Hashable, Any]:
        return {}

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(type(self), name, None), cached_property)
        }


def cached(owner: Memoized, key: Hashable, make: Callable[[], Value]) -> Value:
    """Give what `make` returns, calling it only the first time that this key is asked of this owner."""
    cache = owner._cache
    if key not in cache:
        cache.setdefault(key, make())  # of two threads that both made one, the first wins
    return cache[key]
