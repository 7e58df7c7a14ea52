"""The two ways to take a step of scaled Forward: a word of residues from a table, or one residue with a dense matrix.

`log_a` is always `Graph.without_silent_states`: the emitting states, then a last row for begin and column for end.
Costs are rough nanoseconds per residue.
"""

import math

import numpy as np

from seqhmm.engines.general.emissions import Lookup, without_context
from seqhmm.kernels.compiler.aligned import aligned_zeros
from seqhmm.kernels.general import forward
from seqhmm.kernels.general.emissions import FIRST_ROW
from seqhmm.kernels.general.forward_dense import STRIP, DenseMatrix
from seqhmm.kernels.general.forward_words import (
    BYTE_BITS,
    FIRST_PREFIX,
    IDENTITY,
    MAX_LETTERS,
    MAX_NUMBER,
    MAX_PREFIX,
    NUMBER_SHIFT,
    UNKNOWN_RUN,
    WordTable,
)
from seqhmm.models.general import GeneralModel

WIDTHS = (2, 4, 8, 12, 16, 24, 32)  # state counts are padded to these, since each is compiled separately
TABLE_BYTES = 600_000  # a word table should stay in the second-level cache
TABLE_MATRICES = 8000  # and take less than a millisecond to build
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


def longest_word(model: GeneralModel, width: int, limit: int = MAX_PREFIX + 1) -> int:
    """The most residues, up to `limit`, that one step of a word table can take; 0 if the model cannot have one."""
    letters = model.alphabet.size
    if model.order or letters > MAX_LETTERS:
        return 0
    matrix_bytes = width**2 * np.dtype(np.float64).itemsize
    most_matrices = max(min(TABLE_BYTES // matrix_bytes, TABLE_MATRICES), 1)

    def fits(prefix: int) -> bool:
        in_whole_pairs = prefix + prefix % 2
        return letters**prefix <= most_matrices and letters**in_whole_pairs <= MAX_NUMBER

    return 1 + max(filter(fits, range(min(MAX_PREFIX + 1, limit))))


def prefix_bounds(letters: int, length: int) -> np.ndarray:
    """Where the matrices for prefixes of 0 to length - 1 letters start in a word table, and where it ends."""
    return np.cumsum([FIRST_PREFIX, *(letters**n for n in range(length))])


def word_table(matrices: np.ndarray, rows: np.ndarray, states: int, letters: int, length: int) -> WordTable:
    """Make the kernels' table for words of up to `length` residues, from matrices laid out by `prefix_bounds`."""
    pair_weights = sum(letters**digit << (NUMBER_SHIFT - BYTE_BITS * digit) for digit in range(0, length - 1, 2))
    return WordTable(
        matrices=matrices,
        rows=rows,
        first=prefix_bounds(letters, length)[:-1],
        letters=letters,
        pair_weights=pair_weights,
        states=states,
        lanes=(0,) * rows.shape[1],
    )


class Words:
    """Steps of up to `length` residues. The table is made when it is first needed."""

    def __init__(self, model: GeneralModel, log_a: np.ndarray, length: int) -> None:
        self._states = states = len(log_a) - 1
        self._letters = model.alphabet.size
        self.width = width = word_width(states)
        self.residues_per_step = length
        self.cost = (2 + width**2 / 20) / length
        self.ends = _ends(model, log_a, width)
        self._a = np.zeros((width, width))
        self._a[:states, :states] = np.exp(log_a[:-1, :-1])
        self._rows = Lookup(model, width).new_rows()
        self._table: WordTable | None = None

    def _new_table(self) -> WordTable:
        a = self._a
        width = self.width
        letters = self._letters
        first = prefix_bounds(letters, self.residues_per_step).tolist()
        matrices = aligned_zeros((first[-1], width, width))
        matrices[IDENTITY] = np.eye(width)
        matrices[UNKNOWN_RUN] = matrices[FIRST_PREFIX] = a
        e = self._rows[FIRST_ROW : FIRST_ROW + letters]
        emit_then_move = (e[:, :, None] * a)[:, None]  # E(x) A for each letter x
        stacked = 1  # matrices that go into one product, one above the other
        for n in range(1, self.residues_per_step):
            shorter = matrices[first[n - 1] : first[n]].reshape(-1, stacked * width, width)
            longer = matrices[first[n] : first[n + 1]].reshape(letters, *shorter.shape)
            np.matmul(shorter, emit_then_move, out=longer)
            matrices[UNKNOWN_RUN] = matrices[UNKNOWN_RUN] @ a
            if stacked * letters * width**3 <= _LARGEST_PRODUCT:
                stacked *= letters
        return word_table(matrices, self._rows, self._states, letters, self.residues_per_step)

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
