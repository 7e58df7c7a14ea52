"""The model as users hold it."""

from functools import cached_property

import numpy as np

from seqhmm.api.results import Path, Posterior, StateMatrix, Training
from seqhmm.engines.engine import Engine
from seqhmm.engines.general import by_model
from seqhmm.errors import InputError
from seqhmm.formats.files.paths import PathLike
from seqhmm.formats.models import summary
from seqhmm.formats.output_formats import Content, choose_output
from seqhmm.kernels.compiler.simd import aligned_zeros
from seqhmm.models.general import GeneralModel
from seqhmm.sequences.spans import all_of
from seqhmm.support.parallel import SERIAL, Workers

MAX_MATRIX_CELLS = 1 << 29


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
        emissions: Likewise.
        end: With matrices, each state's probability of going to the end state.
        name: What the `model` column shows.
        null: The model's own null: another model, or a dict with `begin` and `states`.

    Raises:
        ModelError: Naming the state and the row at fault.
    """

    training: Training | None = None
    """How `train` fitted this model, if it did."""

    def __repr__(self) -> str:
        return f"<HMM {self.name!r}: {len(self.states)} state{'s' * (len(self.states) > 1)}, {self.alphabet}>"

    def _repr_html_(self) -> str:
        return summary.model_html(self)

    @cached_property
    def _forward_engine(self) -> Engine:
        return by_model.forward_engine(self)

    def log_prob(self, sequence: object) -> float:
        """ln P(x), in nats, of one str, bytes, Seq, SeqRecord or list of tokens; -inf if the model forbids it."""
        return self._forward_engine.log_prob(self.alphabet.codes(sequence))

    def _matrix(self, sequence: object, backwards: bool) -> StateMatrix:
        codes = self.alphabet.codes(sequence)
        shape = len(self.states) + 2, len(codes) + 1
        if shape[0] * shape[1] > MAX_MATRIX_CELLS:
            raise InputError(f"the matrix would have more than the limit of {MAX_MATRIX_CELLS:,} cells")
        values = np.empty(shape)
        # Backward is Forward with begin and end, and first and last, changed over.
        outer, inner = (-1, 0) if backwards else (0, -1)
        in_order = values[:, ::-1] if backwards else values
        in_order[outer], in_order[outer, 0] = -np.inf, 0
        done = 0
        for block in by_model.matrix_engine(self).columns(codes, backwards):
            part = in_order[:, done : done + len(block)]
            part[1:-1], part[inner] = block.T[:-1], block.T[-1]
            done += len(block)
        return StateMatrix(values, ("begin", *(state.name for state in self.states), "end"))

    def forward(self, sequence: object) -> StateMatrix:
        """ln f_k(i). The end row holds ln P of the first i residues, so its last entry is ln P(x)."""
        return self._matrix(sequence, backwards=False)

    def backward(self, sequence: object) -> StateMatrix:
        """ln b_k(i). The begin row holds ln P of the residues after i, so its first entry is ln P(x)."""
        return self._matrix(sequence, backwards=True)

    def viterbi(self, sequence: object) -> Path:
        """The most probable path's emitting state for each residue. Raises InputError if there is no path."""
        codes = self.alphabet.codes(sequence)
        path, (log_p,) = by_model.viterbi_engine(self).paths(codes, all_of(codes), SERIAL)
        self._require_possible(log_p)
        return Path(path, self.emitting_states, float(log_p))

    def posterior(self, sequence: object, threads: int | None = 1) -> Posterior:
        """P(state | x) as positions by emitting states, at 8 bytes each. Raises InputError if x is impossible."""
        codes = self.alphabet.codes(sequence)
        if len(codes) * len(self.emitting) > 2 * MAX_MATRIX_CELLS:
            raise InputError(f"the posterior would pass the limit of {2 * MAX_MATRIX_CELLS:,} cells; use `decode`")
        values = aligned_zeros((len(codes), by_model.posterior_engine(self).width))
        with Workers(threads) as workers:
            (log_p,) = by_model.posterior_engine(self).run(codes, all_of(codes), values, None, workers)
        self._require_possible(log_p)
        return Posterior(values[:, : len(self.emitting)], self.emitting_states, float(log_p))

    def _require_possible(self, log_p: float) -> None:
        if log_p == -np.inf:
            raise InputError(f"the sequence is impossible under {self.name!r}: no path emits it")

    def save(self, path: PathLike, format: str | None = None) -> None:
        """Write a model file that loads back to the same scores: TOML, or binary if the suffix or `format` is npz."""
        choose_output(path, Content.MODEL, name=format).write([self])
