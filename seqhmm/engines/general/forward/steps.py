"""The two ways to take a step of scaled Forward: a word of residues from a table, or one residue with a dense matrix.

`log_a` is always `Graph.without_silent_states`: the emitting states, then a last row for begin and column for end.
Costs are rough nanoseconds per residue.
"""

import math

import numpy as np

from seqhmm.engines.general.emissions import Lookup, without_context
from seqhmm.engines.general.words import WordLayout
from seqhmm.kernels.compiler.aligned import aligned_zeros
from seqhmm.kernels.general import forward
from seqhmm.kernels.general.forward_dense import STRIP, DenseMatrix
from seqhmm.kernels.general.forward_words import FIRST_PREFIX, IDENTITY, UNKNOWN_RUN, WordTable
from seqhmm.models.general import GeneralModel

WIDTHS = (2, 4, 8, 12, 16, 24, 32)  # state counts are padded to these, since each is compiled separately
_LARGEST_PRODUCT = 1 << 16  # multiplications; more could start BLAS's threads, whose number can change the rounding


def safe_steps(log_a: np.ndarray, smallest_emission: float, floor: float = forward.FLOOR) -> int:
    """How many residues can pass before a term may have shrunk by `floor`."""
    log_smallest = log_a.min(where=log_a > -np.inf, initial=0) + math.log(smallest_emission)
    return int(math.log(floor) / min(log_smallest, -1))


def _ends(model: GeneralModel, log_a: np.ndarray, width: int) -> forward.Ends:
    states = len(log_a) - 1
    first = aligned_zeros((len(model.alphabet.members), width))
    first[:, :states] = np.exp(log_a[-1, :-1]) * without_context(model)
    end = aligned_zeros(width)
    end[:states] = np.exp(log_a[:-1, -1])
    return forward.Ends(first, end, log_empty=float(log_a[-1, -1]))


def word_width(states: int) -> int:
    """The padded number of states in a word table."""
    return min(width for width in WIDTHS if width >= states)


class Words:
    """Steps of up to `length` residues. The table is made when it is first needed."""

    def __init__(self, model: GeneralModel, log_a: np.ndarray, length: int) -> None:
        states = len(log_a) - 1
        self._model = model
        self.width = width = word_width(states)
        self.residues_per_step = length
        self.cost = (2 + width**2 / 20) / length
        self.ends = _ends(model, log_a, width)
        self._a = np.zeros((width, width))
        self._a[:states, :states] = np.exp(log_a[:-1, :-1])
        self._table: WordTable | None = None

    def _new_table(self) -> WordTable:
        a = self._a
        width = self.width
        states = len(self._model.emitting_states)
        layout = WordLayout(self._model, width, self.residues_per_step)
        letters, contexts, _ = layout.by_kmer.shape
        first = layout.bounds.tolist()
        matrices = aligned_zeros((first[-1], states, width))
        matrices[IDENTITY] = np.eye(states, width)
        matrices[UNKNOWN_RUN] = matrices[FIRST_PREFIX] = a[:states]
        emit_then_move = (layout.by_kmer[..., None] * a)[:, :, None]  # E(x) A for each letter x and context
        shorter = matrices[FIRST_PREFIX]
        stacked = 1  # matrices that go into one product, one above the other
        for n in range(1, self.residues_per_step):
            longer = matrices[first[n] : first[n + 1]]
            np.matmul(shorter, emit_then_move, out=longer.reshape(letters, contexts, -1, stacked * states, width))
            matrices[UNKNOWN_RUN] = matrices[UNKNOWN_RUN] @ a
            if stacked * letters * width**3 <= _LARGEST_PRODUCT:
                stacked *= letters
            shorter = longer.reshape(contexts, -1, stacked * states, width)
        return layout.table(matrices, layout.rows)

    def for_kernel(self) -> WordTable:
        """The table, which threads may share."""
        table = self._table or self._new_table()  # a local, since another thread may release it
        self._table = table
        return table

    def release(self) -> None:
        """Free the table."""
        self._table = None


def _dense_width(states: int) -> int:
    return math.ceil(states / STRIP) * STRIP


def dense_cost(states: int) -> float:
    """The cost of `Dense` for so many emitting states."""
    return 3 + states * _dense_width(states) / 50


class Dense:
    """Steps of one residue, for any number of states of any order."""

    residues_per_step = 1

    def __init__(self, model: GeneralModel, log_a: np.ndarray) -> None:
        states = len(log_a) - 1
        self.width = _dense_width(states)
        self.cost = dense_cost(states)
        self.ends = _ends(model, log_a, self.width)
        a = np.pad(np.exp(log_a[:-1, :-1]), [(0, 0), (0, self.width - states)])
        self._strips = aligned_zeros((self.width // STRIP, states, STRIP))
        self._strips[:] = a.reshape(states, -1, STRIP).swapaxes(0, 1)
        self._lookup = Lookup(model, self.width)

    def for_kernel(self) -> DenseMatrix:
        """The matrix, with scratch rows for one kernel call at a time."""
        rows = self._lookup.new_rows(forward.STREAMS * forward.SLOTS)
        return DenseMatrix(self._strips, self._lookup.tables, rows, lanes=(0,) * STRIP)

    def release(self) -> None:
        """Free nothing: the matrix is no larger than the model itself."""
