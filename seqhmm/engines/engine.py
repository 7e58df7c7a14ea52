"""What every way of running Forward has in common."""

import math
from abc import ABC, abstractmethod

import numpy as np

from seqhmm.sequences.spans import all_of, lengths, tasks
from seqhmm.support.parallel import SERIAL, Workers


class Engine(ABC):
    """Gives ln P of spans that are whole sequences. It depends on nothing but the model and that sequence."""

    cost: float  # a rough guess at the nanoseconds per residue. It must not depend on anything measured.
    longest_uncut: float = math.inf  # residues; a longer sequence takes several kernel calls
    side_by_side = 1  # sequences that the kernel likes to get together
    shape: tuple[int, ...] = ()  # of one sequence's result

    @abstractmethod
    def _uncut(self, codes: np.ndarray, spans: np.ndarray) -> np.ndarray:
        """Short sequences, in this thread. With `log_prob` in a loop, every microsecond here counts."""

    def _cut(self, codes: np.ndarray, spans: np.ndarray, workers: Workers) -> np.ndarray:
        """Sequences above `longest_uncut`."""
        raise NotImplementedError

    def release(self) -> None:  # noqa: B027
        """Free what is large and quick to make again. Other threads may be running the engine."""

    def log_prob(self, codes: np.ndarray) -> float:
        if len(codes) <= self.longest_uncut:
            return self._uncut(codes, all_of(codes)).item()
        return self._cut(codes, all_of(codes), SERIAL).item()

    def log_probs(self, codes: np.ndarray, spans: np.ndarray, workers: Workers) -> np.ndarray:
        log_p = np.empty((len(spans), *self.shape))
        if (is_long := lengths(spans) > self.longest_uncut).any():
            log_p[is_long] = self._cut(codes, spans[is_long], workers)
            log_p[~is_long] = self.log_probs(codes, spans[~is_long], workers)
            return log_p

        def run(task: slice) -> None:
            log_p[task] = self._uncut(codes, spans[task])

        workers.each(run, tasks(spans, self.cost, self.side_by_side))
        return log_p
