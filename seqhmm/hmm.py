"""The model as users hold it."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from seqhmm.engines.choice import engine_for
from seqhmm.engines.lengths import LengthDistribution
from seqhmm.engines.stretches import Engine
from seqhmm.engines.wide import WideEdges
from seqhmm.errors import InputError, unknown
from seqhmm.formats import model_archive, model_file
from seqhmm.formats.files import PathLike, format_suffix
from seqhmm.models.definition import Definition
from seqhmm.parallel import ALONE, Workers

if TYPE_CHECKING:
    import pandas as pd

MAX_FORWARD_CELLS = 1 << 29


@dataclass(frozen=True, eq=False)
class ForwardMatrix:
    """ln f_k(i): a row for begin, each state and end; a column for each i from 0 to L.

    The end row holds ln P of the first i residues, so its last entry is ln P(x). Index by row name or as an array.
    """

    values: np.ndarray
    rows: tuple[str, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.values, dtype) if copy else np.asarray(self.values, dtype)

    def __getitem__(self, key: Any) -> Any:
        row, *rest = key if isinstance(key, tuple) else (key,)
        if isinstance(row, str) and row not in self.rows:
            raise KeyError(unknown("state", row, self.rows))
        return self.values[(self.rows.index(row) if isinstance(row, str) else row, *rest)]

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.values, index=pd.Index(self.rows, name="state"))


class HMM(Definition):
    """A hidden Markov model, from the tables of a model file or from matrices.

    >>> coin = HMM(
    ...     alphabet=["H", "T"],
    ...     begin={"fair": 1},
    ...     states={
    ...         "fair": {"emit": [0.5, 0.5], "next": {"fair": 0.9, "bent": 0.1}},
    ...         "bent": {"emit": {"H": 1}, "next": {"bent": 1}},
    ...     },
    ... )
    >>> same = HMM(alphabet=["H", "T"], begin=[1, 0], transitions=[[0.9, 0.1], [0, 1]], emissions=[[0.5, 0.5], [1, 0]])
    >>> round(coin.log_prob("HTH"), 6), round(same.log_prob(["H", "T", "H"]), 6)
    (-2.089492, -2.089492)

    Args:
        alphabet: "dna", "rna", "protein", or a list of symbols, which may be any hashable tokens.
        begin: The probability of starting in each state, or "stationary".
        states: Each state's `emit`, `next` and optional `label` and `order`; with matrices, optionally their names.
        transitions: One row per state, as an array or as dicts by name.
        emissions: Likewise.
        end: With matrices, each state's probability of going to the end state.
        name: What the `model` column shows.
        null: The model's own null: another model, or a dict with `begin` and `states`.

    Raises:
        ModelError: Naming the state and the row at fault.
    """

    def __repr__(self) -> str:
        return f"<HMM {self.name!r}: {len(self.states)} state{'s' * (len(self.states) > 1)}, {self.alphabet}>"

    def __getstate__(self) -> dict[str, Any]:
        # Prepared tables are laid out for this processor and hold locks.
        return {
            key: value for key, value in vars(self).items() if key not in ("engine", "_length_distribution", "kept")
        }

    @cached_property
    def engine(self) -> Engine:
        return engine_for(self)

    @cached_property
    def _length_distribution(self) -> LengthDistribution:
        return LengthDistribution(self, self.engine)

    @cached_property
    def kept(self) -> dict[Any, Any]:
        """Where tasks keep what they have prepared for this model, for as long as it lives."""
        return {}

    def log_prob(self, sequence: object) -> float:
        """ln P(x), in nats, of one str, bytes, Seq, SeqRecord or list of tokens; -inf if the model forbids it."""
        codes = self.alphabet.codes(sequence)
        return float(self.engine.log_probs(codes, np.array([[0, 0, len(codes)]]), ALONE)[0])

    def forward(self, sequence: object) -> ForwardMatrix:
        """The whole Forward matrix in natural logarithms. It takes 8 bytes a cell; `log_prob` keeps one column."""
        codes = self.alphabet.codes(sequence)
        shape = len(self.states) + 2, len(codes) + 1
        if shape[0] * shape[1] > MAX_FORWARD_CELLS:
            raise InputError(f"the Forward matrix would have more than the limit of {MAX_FORWARD_CELLS:,} cells")
        values = np.empty(shape)
        values[0], values[0, 0] = -np.inf, 0
        done = 0
        for block in WideEdges(self).columns(codes):
            values[1:, done : done + len(block)] = block.T
            done += len(block)
        return ForwardMatrix(values, ("begin", *(state.name for state in self.states), "end"))

    def log_length_probs(self, lengths: np.ndarray, workers: Workers = ALONE) -> np.ndarray:
        """ln P(L) for each length; 0 without an end state, where the length is taken as given."""
        return self._length_distribution.log_probs(lengths, workers) if self.has_end else np.zeros(len(lengths))

    def save(self, path: PathLike) -> None:
        """Write a model file that loads back to the same scores: TOML, or binary if the name ends in `.npz`."""
        if format_suffix(path) == ".npz":
            model_archive.write_archive([self], path)
        else:
            model_file.write_toml(self, path)
