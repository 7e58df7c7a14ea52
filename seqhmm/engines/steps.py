"""The two ways to take a rescaled Forward step, and which of them suits a model."""

import math

import numpy as np

from seqhmm.engines.emissions import emission_rows, with_context, without_context
from seqhmm.kernels import dense, scaled, words
from seqhmm.kernels.simd import aligned_zeros
from seqhmm.models.definition import Definition

WIDTHS = (2, 4, 8, 12, 16, 24, 32)  # state counts are padded to these, since each is compiled separately
TABLE_BYTES = 600_000  # a word table should stay in the second-level cache


def _padded(states: int, multiple: int) -> int:
    return -(-states // multiple) * multiple


def word_length(model: Definition, safe_steps: int) -> int:
    """Residues per step of a word table, or 0 if sharing one matrix among the chains is faster."""
    states, letters = len(model.emitting), model.alphabet.size
    if model.order or states > WIDTHS[-1] or letters > words.MAX_LETTERS:
        return 0
    width = min(width for width in WIDTHS if width >= states)
    fitting = TABLE_BYTES // (8 * width**2)
    length = max(n for n in range(min(words.MAX_WORD, safe_steps) + 1) if letters**n <= fitting)
    return length if length > 1 or width <= 8 else 0


def dense_cost(states: int) -> float:
    return 3 + states * _padded(states, dense.STRIP) / 40


class Words:
    def __init__(self, model: Definition, a: np.ndarray, length: int) -> None:
        states, letters = len(a), model.alphabet.size
        self.width = width = min(width for width in WIDTHS if width >= states)
        self.residues_per_step = length
        self.cost = (2 + width**2 / 30) / length

        singles = a * without_context(model)[:, None, :]
        first = np.cumsum([0, 2, len(singles), *(letters**n for n in range(2, length + 1))])
        matrices = aligned_zeros((first[-1], width, width))
        used = matrices[:, :states, :states]
        used[0], used[1] = np.eye(states), np.eye(states)
        used[first[1] : first[2]] = singles
        for n in range(1, length + 1):
            # einsum, since a threaded BLAS would ignore the thread count and may round differently with it.
            used[1] = np.einsum("ik,kl->il", used[1], a)
            if n < length:
                moved = np.einsum("wik,kl->wil", used[first[n] : first[n] + letters**n], a)
                longer = moved * without_context(model)[:letters, None, None, :]
                used[first[n + 1] : first[n + 2]] = longer.reshape(-1, states, states)
        self._table = words.WordTable(matrices, first[:-1], letters, (0,) * width)

    def for_thread(self) -> words.WordTable:
        return self._table


class Dense:
    residues_per_step = 1

    def __init__(self, model: Definition, a: np.ndarray) -> None:
        self._model, states = model, len(a)
        self.width = _padded(states, dense.STRIP)
        self.cost = dense_cost(states)
        self._strips = aligned_zeros((self.width // dense.STRIP, states, dense.STRIP))
        self._strips[:] = np.pad(a, [(0, 0), (0, self.width - states)]).reshape(states, -1, dense.STRIP).swapaxes(0, 1)
        self._emissions = with_context(model)

    def for_thread(self) -> dense.DenseMatrix:
        rows = emission_rows(self._model, self.width, scaled.CHAINS * scaled.BLOCK)
        return dense.DenseMatrix(self._strips, self._emissions, rows, (0,) * dense.STRIP)


def safe_steps(log_a: np.ndarray, smallest_emission: float) -> int:
    """How many residues can pass before a term may have shrunk by the guard's FLOOR."""
    log_smallest = log_a.min(where=log_a > -np.inf, initial=0) + math.log(smallest_emission)
    return int(math.log(scaled.FLOOR) / min(log_smallest, -1))
