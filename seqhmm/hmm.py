"""The model as users hold it."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from seqhmm.engines.choice import engine_for
from seqhmm.engines.lengths import LengthDistribution
from seqhmm.engines.stretches import Engine
from seqhmm.engines.wide import WideEdges
from seqhmm.errors import InputError, ModelError, located, unknown
from seqhmm.formats import model_file
from seqhmm.formats.files import COMPRESSION_SUFFIXES, PathLike, open_input
from seqhmm.models.definition import Definition
from seqhmm.parallel import ALONE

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
        return {key: value for key, value in vars(self).items() if key not in ("engine", "length_distribution")}

    @cached_property
    def engine(self) -> Engine:
        return engine_for(self)

    @cached_property
    def length_distribution(self) -> LengthDistribution:
        return LengthDistribution(self, self.engine)

    def _codes(self, sequence: object) -> np.ndarray:
        return np.frombuffer(bytearray(self.alphabet.encode(sequence)), self.alphabet.dtype)

    def log_prob(self, sequence: object) -> float:
        """ln P(x), in nats, of one str, bytes, Seq, SeqRecord or list of tokens; -inf if the model forbids it."""
        codes = self._codes(sequence)
        return float(self.engine.log_probs(codes, np.array([[0, 0, len(codes)]]), ALONE)[0])

    def forward(self, sequence: object) -> ForwardMatrix:
        """The whole Forward matrix in natural logarithms. It takes 8 bytes a cell; `log_prob` keeps one column."""
        codes = self._codes(sequence)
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

    def save(self, path: PathLike) -> None:
        """Write a model file that loads back to the same scores."""
        model_file.write_toml(self, path)


def load(model: PathLike) -> HMM:
    """Read a model file, or a built-in model by its name.

    >>> round(load("splice").log_prob("CTTCATGTGAAAGCAGACGTAAGTCA"), 6)
    -40.447426
    """
    builtin = model_file.builtin_models()
    path = builtin.get(model, model) if isinstance(model, str) else model
    if path != "-" and not os.path.exists(path):
        raise ModelError(f"{model}: no such file, and {unknown('built-in model', os.fspath(model), builtin)}")
    name = Path(path).with_suffix("") if Path(path).suffix in COMPRESSION_SUFFIXES else Path(path)
    with located(model):
        with open_input(path) as stream:
            if stream.peek(1)[:1] in (b">", b"@"):
                raise ModelError("this is a sequence file; the model comes first")
            arguments = model_file.parse_toml(stream.read(model_file.MAX_BYTES + 1))
        return HMM(**{"name": name.stem, **arguments})
