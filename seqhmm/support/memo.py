"""What is prepared for a model stays with it."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, TypeVar

Prepared = TypeVar("Prepared")


class Memoized:
    """Keeps tables and simulations for as long as it lives. They suit one processor, so a pickle leaves them out."""

    @cached_property
    def _kept(self) -> dict[Hashable, Any]:
        return {}

    def prepared(self, key: Hashable, make: Callable[[], Prepared]) -> Prepared:
        if key not in self._kept:
            self._kept[key] = make()
        return self._kept[key]

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(type(self), name, None), cached_property)
        }
