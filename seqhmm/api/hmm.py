"""The general model as users hold it. Engines are imported late, so that loading a model needs no numba."""

from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Protocol, Self

import numpy as np

from seqhmm.api.results import Path, Posterior, StateMatrix, Training
from seqhmm.errors import InputError, ModelError
from seqhmm.formats.files.paths import PathLike
from seqhmm.formats.models import summary
from seqhmm.formats.output_formats import Content, choose_output
from seqhmm.models import matrices
from seqhmm.models.general import GeneralModel
from seqhmm.support.parallel import Workers

if TYPE_CHECKING:
    from seqhmm.engines.engine import Engine
    from seqhmm.engines.general.forward.sparse import SparseForward
    from seqhmm.engines.general.viterbi import Viterbi

MAX_MATRIX_CELLS = 1 << 29
MAX_POSTERIOR_CELLS = 2 * MAX_MATRIX_CELLS


class CategoricalHMM(Protocol):
    """What `HMM.from_hmmlearn` reads."""

    startprob_: np.ndarray
    transmat_: np.ndarray
    emissionprob_: np.ndarray


class HMM(GeneralModel):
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
        emissions: Likewise. A silent state's row is None, or masked.
        end: With matrices, each state's probability of going to the end state.
        name: What the `model` column shows.
        null: The model's own null: another model, or a dict with `begin` and `states`.

    Raises:
        ModelError: Naming the state and the row at fault.
    """

    training: Training | None = None
    """How `train` fitted this model, if it did."""

    @classmethod
    def from_hmmlearn(
        cls,
        model: CategoricalHMM,
        *,
        alphabet: str | Iterable[Hashable] | None = None,
        states: Iterable[str] | None = None,
        name: str = "model",
    ) -> Self:
        """Make the model that scores as a fitted `hmmlearn.hmm.CategoricalHMM` does.

        Args:
            model: The fitted model.
            alphabet: The symbols that its features 0, 1, ... stand for. Default: those numbers.
            states: Names for its states. Default: "0", "1", ...
            name: What the `model` column shows.
        """
        is_fitted = all(hasattr(model, field) for field in CategoricalHMM.__annotations__)
        emits_counts = hasattr(model, "n_trials")  # a MultinomialHMM, which has the same tables
        if emits_counts or not is_fitted:
            raise ModelError(f"expected a fitted CategoricalHMM of hmmlearn, found {type(model).__name__}")
        emissions = np.asarray(model.emissionprob_)
        return cls(
            alphabet=list(range(emissions.shape[-1])) if alphabet is None else alphabet,
            states=None if states is None else list(states),
            begin=model.startprob_,
            transitions=model.transmat_,
            emissions=emissions,
            name=name,
        )

    def __repr__(self) -> str:
        noun = "state" if len(self.states) == 1 else "states"
        return f"<HMM {self.name!r}: {len(self.states)} {noun}, {self.alphabet}>"

    def _repr_html_(self) -> str:
        return summary.model_html(self)

    @property
    def begin(self) -> np.ndarray:
        """The probability of starting in each state, and one more if the model can go straight to the end state."""
        return matrices.begin_vector(self)

    @property
    def transitions(self) -> np.ndarray:
        """The probability of going from state k to state l, at [k, l]. A row sums to 1 together with `end`."""
        return matrices.transition_matrix(self)

    @property
    def emissions(self) -> np.ndarray:
        """The probability that state k emits letter b, at [k, b]. The rows of silent states are masked.

        Above order 0 it is at [k, context, b], with the contexts of the model's highest order in alphabet order.
        A state of lower order repeats its rows, and those of shorter contexts are left out.
        """
        return matrices.emission_matrix(self)

    @property
    def end(self) -> np.ndarray | None:
        """The probability of going from each state to the end state; None if the model has none."""
        return matrices.end_vector(self)

    @cached_property
    def _forward_engine(self) -> "Engine":
        """Kept as an attribute, like the next two, since a lookup or an import would show in a loop of calls."""
        from seqhmm.engines.general.by_model import forward_engine

        return forward_engine(self)

    @cached_property
    def _matrix_engine(self) -> "SparseForward":
        from seqhmm.engines.general.by_model import matrix_engine

        return matrix_engine(self)

    @cached_property
    def _viterbi_engine(self) -> "Viterbi":
        from seqhmm.engines.general.by_model import viterbi_engine

        return viterbi_engine(self)

    def log_prob(self, sequence: object) -> float:
        """Give ln P(x), in nats, of one str, bytes, Seq, SeqRecord or list of tokens; -inf if the model forbids it."""
        return self._forward_engine.log_prob(self.alphabet.codes(sequence))

    def _matrix(self, sequence: object, *, backwards: bool) -> StateMatrix:
        codes = self.alphabet.codes(sequence)
        names = ("begin", *(state.name for state in self.states), "end")
        columns = len(codes) + 1
        if len(names) * columns > MAX_MATRIX_CELLS:
            raise InputError(f"the matrix would have more than the limit of {MAX_MATRIX_CELLS:,} cells")
        values = np.empty((len(names), columns))
        # Backward is Forward with begin and end, and the first and last columns, changed over.
        source_row = -1 if backwards else 0
        sink_row = 0 if backwards else -1
        in_order = values[:, ::-1] if backwards else values
        in_order[source_row] = -np.inf
        in_order[source_row, 0] = 0
        done = 0
        for block in self._matrix_engine.columns(codes, backwards):  # (columns, the states and then the sink)
            part = in_order[:, done : done + len(block)]
            part[1:-1] = block.T[:-1]
            part[sink_row] = block.T[-1]
            done += len(block)
        return StateMatrix(values, names)

    def forward(self, sequence: object) -> StateMatrix:
        """Give ln f_k(i). The end row holds ln P of the first i residues, so its last entry is ln P(x)."""
        return self._matrix(sequence, backwards=False)

    def backward(self, sequence: object) -> StateMatrix:
        """Give ln b_k(i). The begin row holds ln P of the residues after i, so its first entry is ln P(x)."""
        return self._matrix(sequence, backwards=True)

    def viterbi(self, sequence: object) -> Path:
        """Find the most probable path's emitting state for each residue. Raises InputError if there is no path."""
        codes = self.alphabet.codes(sequence)
        path, log_p = self._viterbi_engine.path(codes)
        self._require_possible(log_p)
        return Path(path, self.emitting_states, log_p)

    def posterior(self, sequence: object, threads: int | None = 1) -> Posterior:
        """Give P(state | x) as positions by emitting states, at 8 bytes each. Raises InputError if x is impossible."""
        from seqhmm.engines.general.by_model import posterior_matrix

        codes = self.alphabet.codes(sequence)
        if len(codes) * len(self.emitting_states) > MAX_POSTERIOR_CELLS:
            raise InputError(f"the posterior would pass the limit of {MAX_POSTERIOR_CELLS:,} cells; use `decode`")
        with Workers(threads) as workers:
            values, log_p = posterior_matrix(self, codes, workers)
        self._require_possible(log_p)
        return Posterior(values, self.emitting_states, log_p)

    def _require_possible(self, log_p: float) -> None:
        if log_p == -np.inf:
            raise InputError(f"the sequence is impossible under {self.name!r}: no path emits it")

    def save(self, path: PathLike, format: str | None = None) -> None:
        """Write a model file that loads back to the same scores: TOML, or binary if the suffix or `format` is npz."""
        choose_output(path, Content.MODEL, name=format).write([self])
