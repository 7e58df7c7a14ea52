"""Engines that cannot underflow. They run one sequence at a time, a long one from both ends."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from seqhmm.engines.steps import Words
from seqhmm.engines.stretches import TASK_NANOSECONDS, lengths, tasks
from seqhmm.kernels import scaled, wide_words
from seqhmm.models.definition import Definition
from seqhmm.parallel import Workers

Column = tuple[np.ndarray, np.ndarray]  # mantissas, and depths or exponents


class Wide(ABC):
    def __init__(self, cost: float) -> None:
        self.cost = cost
        self._slice = int(TASK_NANOSECONDS / cost) + 1  # residues of a long sequence in one kernel call

    @abstractmethod
    def _whole(self, codes: np.ndarray, stretches: np.ndarray) -> np.ndarray:
        """ln P of whole sequences, in one kernel call."""

    @abstractmethod
    def _go_on(self, backwards: bool, column: Column | None, codes: np.ndarray, stretch: list[int]) -> Column:
        """Carry a column, or at first None, across a stretch in either direction."""

    @abstractmethod
    def _join(self, forward: Column, backward: Column) -> float:
        """ln P from the columns of two neighbouring residues."""

    def log_probs(self, codes: np.ndarray, stretches: np.ndarray, workers: Workers) -> np.ndarray:
        log_p = np.empty(len(stretches))
        is_long = lengths(stretches) > 4 * self._slice
        short, long = np.flatnonzero(~is_long), np.flatnonzero(is_long)

        def run_short(task: slice) -> None:
            log_p[short[task]] = self._whole(codes, stretches[short[task]])

        def run_long(i: int) -> None:
            log_p[i] = self._from_both_ends(codes, stretches[i, 1], stretches[i, 2], workers)

        workers.each(run_short, tasks(stretches[short], self.cost))
        workers.each(run_long, long.tolist())
        return log_p

    def _from_both_ends(self, codes: np.ndarray, start: int, stop: int, workers: Workers) -> float:
        """Forward up to the middle and Backward down to it: two threads' work, even if the model never forgets."""
        middle = (start + stop) // 2
        columns: dict[bool, Column] = {}

        def run(backwards: bool) -> None:
            low, high = (middle, stop) if backwards else (start, middle)
            for position in range(low, high, self._slice)[:: -1 if backwards else 1]:
                workers.checkpoint()
                stretch = [start, position, min(position + self._slice, high)]
                columns[backwards] = self._go_on(backwards, columns.get(backwards), codes, stretch)

        workers.each(run, [False, True])
        return self._join(columns[False], columns[True])


def logs(mantissas: np.ndarray, log_scales: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return np.log(mantissas) + log_scales


class WideWords(Wide):
    """For a model with a word table."""

    def __init__(self, model: Definition, log_a: np.ndarray, words: Words) -> None:
        super().__init__(8 * words.cost)
        self._model, self._log_a, self._forward = model, log_a, words

    @cached_property
    def _backward(self) -> Words:
        return Words(self._model, self._log_a.T, self._forward.residues_per_step)

    def _advance(self, words: Words, column: Column | None, codes: np.ndarray, stretches: np.ndarray) -> tuple:
        column = column or (np.empty(words.width), np.empty(words.width, np.int64))
        log_p, steps = np.empty(len(stretches)), np.empty(scaled.SLOTS, np.int32)
        wide_words.advance(words.for_thread(), words.ends, codes, stretches, log_p, column[0], column[1], steps)
        return log_p, column

    def _whole(self, codes: np.ndarray, stretches: np.ndarray) -> np.ndarray:
        return self._advance(self._forward, None, codes, stretches)[0]

    def _go_on(self, backwards: bool, column: Column | None, codes: np.ndarray, stretch: list[int]) -> Column:
        part = codes[stretch[1] : stretch[2]]
        words, part = (self._backward, part[::-1].copy()) if backwards else (self._forward, part)
        return self._advance(words, column, part, np.array([[-1 if column else 0, 0, len(part)]]))[1]

    def _join(self, forward: Column, backward: Column) -> float:
        log_a = self._log_a[:-1, :-1]
        f, b = (logs(mantissas, exponents * scaled.LN2)[: len(log_a)] for mantissas, exponents in (forward, backward))
        return np.logaddexp.reduce((f[:, None] + log_a + b).ravel())
