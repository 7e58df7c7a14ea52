"""The two ways to take a rescaled Forward step, and which of them suits a model."""

import math

import numpy as np

from seqhmm.engines.general.emissions import Lookup, without_context
from seqhmm.kernels.compiler.simd import aligned_zeros
from seqhmm.kernels.general import forward, forward_dense, forward_words
from seqhmm.models.general import GeneralModel

WIDTHS = (2, 4, 8, 12, 16, 24, 32)  # state counts are padded to these, since each is compiled separately
TABLE_BYTES = 600_000  # a word table should stay in the second-level cache
TABLE_MATRICES = 8000  # and take less than a millisecond to build
_LARGEST_PRODUCT = 1 << 16  # multiplications; more could start BLAS's threads, whose number can change the rounding


def _padded(states: int, multiple: int) -> int:
    return -(-states // multiple) * multiple


def word_width(states: int) -> int:
    return min(width for width in WIDTHS if width >= states)


def longest_word(model: GeneralModel, width: int, limit: int = forward_words.MAX_PREFIX + 1) -> int:
    """The most residues that one step of a word table can take; 0 if the model cannot have one."""
    letters = model.alphabet.size
    if model.order or letters > forward_words.MAX_LETTERS:
        return 0
    fitting = max(min(TABLE_BYTES // (8 * width**2), TABLE_MATRICES), 1)
    prefixes = range(min(forward_words.MAX_PREFIX + 1, limit))
    return 1 + max(n for n in prefixes if letters**n <= fitting and letters ** (n + n % 2) <= forward_words.MAX_NUMBER)


def word_length(model: GeneralModel, safe_steps: int) -> int:
    """Residues per step of Forward's word table, or 0 if sharing one matrix among the chains is faster."""
    states = len(model.emitting)
    length = longest_word(model, word_width(states), safe_steps) if states <= WIDTHS[-1] else 0
    return length if length > (2 if states > 24 else 1) else 0


def dense_cost(states: int) -> float:
    return 3 + states * _padded(states, forward_dense.STRIP) / 50


def _ends(model: GeneralModel, log_a: np.ndarray, width: int) -> forward.Ends:
    states = len(log_a) - 1
    first, end = aligned_zeros((len(model.alphabet.members), width)), aligned_zeros(width)
    first[:, :states], end[:states] = np.exp(log_a[-1, :-1]) * without_context(model), np.exp(log_a[:-1, -1])
    return forward.Ends(first, end, float(log_a[-1, -1]))


def prefix_bounds(letters: int, length: int) -> np.ndarray:
    """Where the matrices for prefixes of 0 to length - 1 letters start in a word table, and where it ends."""
    return np.cumsum([2, *(letters**n for n in range(length))])


def word_table(
    matrices: np.ndarray, rows: np.ndarray, states: int, letters: int, length: int
) -> forward_words.WordTable:
    pair_weights = sum(letters**digit << 48 - 8 * digit for digit in range(0, length - 1, 2))
    first = prefix_bounds(letters, length)[:-1]
    return forward_words.WordTable(matrices, rows, first, letters, pair_weights, states, (0,) * rows.shape[1])


class Words:
    def __init__(self, model: GeneralModel, log_a: np.ndarray, length: int) -> None:
        self._states = states = len(log_a) - 1
        self.width = width = word_width(states)
        self.residues_per_step, self._letters = length, model.alphabet.size
        self.cost = (2 + width**2 / 20) / length
        self.ends = _ends(model, log_a, width)
        self._a, self._rows = np.zeros((width, width)), Lookup(model, width).new_rows()
        self._a[:states, :states] = np.exp(log_a[:-1, :-1])
        self._table: forward_words.WordTable | None = None

    def _new_table(self) -> forward_words.WordTable:
        a, width, letters, length = self._a, self.width, self._letters, self.residues_per_step
        first = prefix_bounds(letters, length).tolist()
        matrices = aligned_zeros((first[-1], width, width))
        matrices[0], matrices[forward_words.UNKNOWN_RUN], matrices[first[0]] = np.eye(width), a, a
        emit_then_move, stacked = (self._rows[1 : letters + 1, :, None] * a)[:, None], 1
        for n in range(1, length):
            shorter = matrices[first[n - 1] : first[n]].reshape(-1, stacked * width, width)
            np.matmul(shorter, emit_then_move, out=matrices[first[n] : first[n + 1]].reshape(letters, *shorter.shape))
            matrices[forward_words.UNKNOWN_RUN] = matrices[forward_words.UNKNOWN_RUN] @ a
            stacked *= letters if stacked * letters * width**3 <= _LARGEST_PRODUCT else 1
        return word_table(matrices, self._rows, self._states, letters, length)

    def for_kernel(self) -> forward_words.WordTable:
        self._table = table = self._table or self._new_table()
        return table

    def release(self) -> None:
        self._table = None


class Dense:
    residues_per_step = 1

    def __init__(self, model: GeneralModel, log_a: np.ndarray) -> None:
        states = len(log_a) - 1
        self.width = _padded(states, forward_dense.STRIP)
        self.cost = dense_cost(states)
        self.ends = _ends(model, log_a, self.width)
        a = np.pad(np.exp(log_a[:-1, :-1]), [(0, 0), (0, self.width - states)])
        self._strips = aligned_zeros((self.width // forward_dense.STRIP, states, forward_dense.STRIP))
        self._strips[:] = a.reshape(states, -1, forward_dense.STRIP).swapaxes(0, 1)
        self._lookup = Lookup(model, self.width)

    def for_kernel(self) -> forward_dense.DenseMatrix:
        rows = self._lookup.new_rows(forward.STREAMS * forward.SLOTS)
        return forward_dense.DenseMatrix(self._strips, self._lookup.tables, rows, (0,) * forward_dense.STRIP)

    def release(self) -> None:
        """The matrix is no larger than the model itself."""


def safe_steps(log_a: np.ndarray, smallest_emission: float, floor: float = forward.FLOOR) -> int:
    """How many residues can pass before a term may have shrunk by `floor`."""
    log_smallest = log_a.min(where=log_a > -np.inf, initial=0) + math.log(smallest_emission)
    return int(math.log(floor) / min(log_smallest, -1))
