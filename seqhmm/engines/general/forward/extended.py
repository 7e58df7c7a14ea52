"""Engines that cannot underflow. They run one sequence at a time, a long one from both ends."""

from abc import abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from seqhmm.engines.engine import Engine
from seqhmm.engines.general.forward.steps import Words
from seqhmm.kernels.general import forward as scaled
from seqhmm.kernels.general import forward_words_extended
from seqhmm.kernels.general.coarse_float import Column
from seqhmm.models.general import GeneralModel
from seqhmm.sequences.spans import TASK_NANOSECONDS
from seqhmm.support.parallel import Workers


class ExtendedForward(Engine):
    def __init__(self, cost: float) -> None:
        self.cost = cost
        self._slice = int(TASK_NANOSECONDS / cost) + 1  # residues of a long sequence in one kernel call
        self.longest_uncut = 4 * self._slice

    @abstractmethod
    def _go_on(self, backwards: bool, column: Column | None, codes: np.ndarray, span: list[int]) -> Column:
        """Carry a column, or at first None, across a span in either direction."""

    @abstractmethod
    def _join(self, forward: Column, backward: Column) -> float:
        """ln P from the columns of two neighbouring residues."""

    def _cut(self, codes: np.ndarray, spans: np.ndarray, workers: Workers) -> np.ndarray:
        return np.array(
            workers.map(lambda row: self._from_both_ends(codes, row[0], row[1], workers), spans[:, 1:].tolist())
        )

    def _from_both_ends(self, codes: np.ndarray, start: int, stop: int, workers: Workers) -> float:
        """Forward up to the middle and Backward down to it: two threads' work, even if the model never forgets."""
        middle = (start + stop) // 2

        def run(backwards: bool) -> Any:
            low, high = (middle, stop) if backwards else (start, middle)
            column = None
            for position in range(low, high, self._slice)[:: -1 if backwards else 1]:
                workers.raise_if_cancelled()
                column = self._go_on(backwards, column, codes, [start, position, min(position + self._slice, high)])
            return column

        return self._join(*workers.map(run, [False, True]))


def logs(mantissas: np.ndarray, log_scales: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return np.log(mantissas) + log_scales


class ExtendedWordForward(ExtendedForward):
    """For a model with a word table."""

    def __init__(self, model: GeneralModel, log_a: np.ndarray, words: Words) -> None:
        super().__init__(8 * words.cost)
        self._model, self._log_a, self._forward = model, log_a, words

    @cached_property
    def _backward(self) -> Words:
        return Words(self._model, self._log_a.T, self._forward.residues_per_step)

    def _advance(self, words: Words, column: Column | None, codes: np.ndarray, spans: np.ndarray) -> tuple:
        column = column or Column(np.empty(words.width), np.empty(words.width, np.int64))
        log_p, steps = np.empty(len(spans)), np.empty(scaled.SLOTS, np.int32)
        forward_words_extended.forward(words.for_kernel(), words.ends, codes, spans, log_p, column[0], column[1], steps)
        return log_p, column

    def _uncut(self, codes: np.ndarray, spans: np.ndarray) -> np.ndarray:
        return self._advance(self._forward, None, codes, spans)[0]

    def _go_on(self, backwards: bool, column: Column | None, codes: np.ndarray, span: list[int]) -> Column:
        part = codes[span[1] : span[2]]
        words, part = (self._backward, part[::-1].copy()) if backwards else (self._forward, part)
        return self._advance(words, column, part, np.array([[-1 if column else 0, 0, len(part)]]))[1]

    def _join(self, forward: Column, backward: Column) -> float:
        log_a = self._log_a[:-1, :-1]
        f, b = (logs(mantissas, exponents * scaled.LN2)[: len(log_a)] for mantissas, exponents in (forward, backward))
        return np.logaddexp.reduce((f[:, None] + log_a + b).ravel())
