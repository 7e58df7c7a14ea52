"""Engines that cannot underflow. They run one sequence at a time, a long one from both ends."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from seqhmm.engines.engine import Engine
from seqhmm.engines.general.forward.steps import Words
from seqhmm.kernels.constants import LN2, START, STOP
from seqhmm.kernels.general import forward_words_extended
from seqhmm.kernels.general.coarse_float import Column
from seqhmm.kernels.general.forward import SLOTS
from seqhmm.models.general import GeneralModel
from seqhmm.sequences.spans import TASK_NANOSECONDS
from seqhmm.support.parallel import Workers

_MOST_BLOCKS_UNCUT = 4
_COST_OVER_SCALED = 8  # of a word with an exponent for every state


def logs(mantissas: np.ndarray, log_scales: np.ndarray) -> np.ndarray:
    """The logarithms of mantissas * exp(log_scales)."""
    with np.errstate(divide="ignore"):
        return np.log(mantissas) + log_scales


class ExtendedForward(Engine):
    """Forward with an exponent for every state. A subclass decides what the exponents of its columns count."""

    def __init__(self, cost: float) -> None:
        self.cost = cost
        self._at_once = int(TASK_NANOSECONDS / cost) + 1  # a block: residues of a long sequence in one kernel call
        self.longest_uncut = _MOST_BLOCKS_UNCUT * self._at_once

    @abstractmethod
    def _go_on(self, backwards: bool, column: Column | None, codes: np.ndarray, span: Sequence[int]) -> Column:
        """Carry a column, or at first None, across a span in either direction."""

    @abstractmethod
    def _join(self, forward: Column, backward: Column) -> float:
        """ln P from the columns of two neighbouring residues."""

    def _cut(self, codes: np.ndarray, spans: np.ndarray, workers: Workers) -> np.ndarray:
        def run(span: list[int]) -> float:
            return self._from_both_ends(codes, span[START], span[STOP], workers)

        return np.array(workers.map(run, spans.tolist()))

    def _from_both_ends(self, codes: np.ndarray, origin: int, end: int, workers: Workers) -> float:
        """Forward up to the middle and Backward down to it: two threads' work, even if the model never forgets."""
        middle = (origin + end) // 2

        def run_half(backwards: bool) -> Column:
            start, stop = (middle, end) if backwards else (origin, middle)
            column = None
            for block_start, block_stop in blocks(start, stop, self._at_once, backwards):
                workers.raise_if_cancelled()
                column = self._go_on(backwards, column, codes, (origin, block_start, block_stop))
            assert column is not None
            return column

        forward, backward = workers.map(run_half, [False, True])
        return self._join(forward, backward)


def blocks(start: int, stop: int, size: int, backwards: bool) -> Iterator[tuple[int, int]]:
    """Yield the start and stop of each block of `size` residues, in the order in which a pass meets them."""
    starts = range(start, stop, size)
    for first in reversed(starts) if backwards else starts:
        yield first, min(first + size, stop)


class ExtendedWordForward(ExtendedForward):
    """The fallback for a model with a word table. Its exponents are powers of two."""

    def __init__(self, model: GeneralModel, log_a: np.ndarray, words: Words) -> None:
        super().__init__(_COST_OVER_SCALED * words.cost)
        self._model = model
        self._log_a = log_a
        self._words = words

    @cached_property
    def _reversed_words(self) -> Words:
        return Words(self._model, self._log_a.T, self._words.residues_per_step)

    def _new_column(self) -> Column:
        return Column(np.empty(self._words.width), np.empty(self._words.width, np.int64))

    def _forward(self, words: Words, column: Column, codes: np.ndarray, spans: np.ndarray) -> np.ndarray:
        """Return ln P of each span, and leave the last one's f in `column`."""
        log_p = np.empty(len(spans))
        steps = np.empty(SLOTS, np.int32)
        table = words.for_kernel()
        forward_words_extended.forward(
            table, words.ends, codes, spans, log_p, column.mantissas, column.exponents, steps
        )
        return log_p

    def _uncut(self, codes: np.ndarray, spans: np.ndarray) -> np.ndarray:
        return self._forward(self._words, self._new_column(), codes, spans)

    def _go_on(self, backwards: bool, column: Column | None, codes: np.ndarray, span: Sequence[int]) -> Column:
        words = self._words
        block = codes[span[START] : span[STOP]]
        if backwards:
            words = self._reversed_words
            block = block[::-1].copy()
        origin = 0 if column is None else -1  # an origin before the block makes the kernel go on from the column
        column = column or self._new_column()
        self._forward(words, column, block, np.array([[origin, 0, len(block)]]))
        return column

    def _join(self, forward: Column, backward: Column) -> float:
        log_a = self._log_a[:-1, :-1]
        states = len(log_a)
        f = logs(forward.mantissas, forward.exponents * LN2)[:states]
        b = logs(backward.mantissas, backward.exponents * LN2)[:states]  # with the state's own emission
        return np.logaddexp.reduce((f[:, None] + log_a + b).ravel())
