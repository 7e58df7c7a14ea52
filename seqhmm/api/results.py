"""Results as users hold them: matrices, paths, and the course of a training."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from seqhmm.errors import unknown
from seqhmm.formats.models import summary
from seqhmm.models.general import State

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class _Values:
    values: np.ndarray

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    def __len__(self) -> int:
        return len(self.values)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.values, dtype) if copy else np.asarray(self.values, dtype)


def _position(key: Any, names: Sequence[str]) -> Any:
    if isinstance(key, str) and key not in names:
        raise KeyError(unknown("state", key, names))
    return names.index(key) if isinstance(key, str) else key


@dataclass(frozen=True, eq=False)
class StateMatrix(_Values):
    """Natural logarithms: a row for begin, each state and end; a column for each i from 0 to L. Rows go by name too."""

    rows: tuple[str, ...]

    def __getitem__(self, key: Any) -> Any:
        row, *rest = key if isinstance(key, tuple) else (key,)
        return self.values[(_position(row, self.rows), *rest)]

    def _repr_html_(self) -> str:
        return summary.matrix_html(self.values, self.rows, range(self.shape[1]))

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.values, index=pd.Index(self.rows, name="state"))


@dataclass(frozen=True, eq=False)
class Posterior(_Values):
    """P(state | x): a row for each residue, a column for each emitting state. `posterior["name"]` is a column."""

    emitting_states: tuple[State, ...]
    log_p: float

    @property
    def states(self) -> tuple[str, ...]:
        return tuple(state.name for state in self.emitting_states)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str | tuple):
            rows, column = (slice(None), key) if isinstance(key, str) else key
            return self.values[rows, _position(column, self.states)]
        return self.values[key]

    def _repr_html_(self) -> str:
        return summary.matrix_html(self.values, range(1, len(self) + 1), self.states)

    def of_label(self, label: str) -> np.ndarray:
        """The sum over the states with this label."""
        labels = [state.label for state in self.emitting_states]
        if label not in labels:
            raise KeyError(unknown("label", label, labels))
        return self.values[:, [own == label for own in labels]].sum(axis=1)

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.values, columns=list(self.states))


@dataclass(frozen=True, eq=False)
class Path(_Values):
    """The state that emits each residue: a sequence of names, or as an array their positions among the emitting states.

    Attributes:
        log_p: ln P(x, path), for a Viterbi path.
    """

    emitting_states: tuple[State, ...]
    log_p: float | None = None

    @property
    def states(self) -> list[str]:
        return self[:]

    @property
    def labels(self) -> list[str]:
        return np.array([state.label for state in self.emitting_states], object)[self.values].tolist()

    def __getitem__(self, key: Any) -> Any:
        names = np.array([state.name for state in self.emitting_states], object)[self.values[key]]
        return names if isinstance(names, str) else names.tolist()

    def __iter__(self) -> Iterator[str]:
        return iter(self.states)

    def __repr__(self) -> str:
        return f"<Path of {len(self):,} residues: {' '.join(self[:12])}{' ...' * (len(self) > 12)}>"


@dataclass(frozen=True)
class Training:
    """ln P of the data before each Baum-Welch update and after the last, and whether it had stopped rising."""

    log_likelihoods: tuple[float, ...]
    converged: bool
