"""Long sequences in pieces that run side by side.

Most models forget where they started. So each piece begins a little early from a guess, and is kept if its vector has
by then become a multiple of the one that the piece before ends with, entry by entry. Forward is linear with no negative
terms, so P(x) then errs by no more than the entries do. A piece that has not met its predecessor is run again.
"""

from collections.abc import Callable

import numpy as np

from seqhmm.kernels.general.forward import LN2, STREAMS
from seqhmm.sequences.spans import cut, lengths, tasks
from seqhmm.support.parallel import Workers

AGREEMENT = 1e-11  # relative, at each cut
LONGEST_PIECE = 1 << 16
_LONGEST_WARM_UP = 2048

Advance = Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray], object]


class StateSupport:
    """The states that transitions allow after any number of residues. A periodic model needs this in its guess."""

    def __init__(self, begin: np.ndarray, a: np.ndarray, width: int) -> None:
        self.width = width
        seen: dict[bytes, int] = {}
        rows: list[np.ndarray] = []
        alive = begin
        while alive.tobytes() not in seen:
            seen[alive.tobytes()] = len(rows)
            rows.append(alive)
            alive = a[alive].any(axis=0) | (len(rows) > 256)  # a very long period is not worth finding
        self._cycle_start = seen[alive.tobytes()]
        self._rows = np.pad(np.array(rows, float), [(0, 0), (0, width - len(begin))])

    def after(self, residues: np.ndarray) -> np.ndarray:
        in_cycle = self._cycle_start + (residues - 1 - self._cycle_start) % (len(self._rows) - self._cycle_start)
        return self._rows[np.minimum(residues - 1, in_cycle)]


class Chunks:
    def __init__(
        self, advance: Advance, cost: float, codes: np.ndarray, whole: np.ndarray, at_once: int, support: StateSupport
    ) -> None:
        """`at_once` is the most residues of a piece for one kernel call."""
        self._advance, self._cost, self._codes, self._at_once = advance, cost, codes, at_once
        length, shortest = lengths(whole), max(at_once // 8, 4 * support.width)
        # Whole rounds of chains, where the pieces are long enough for that.
        counts = np.clip(length // shortest, 1, -(-length // (LONGEST_PIECE * 2 * STREAMS)) * 2 * STREAMS)
        self._stretches, self._bounds = cut(whole, counts)
        origin, start, stop = self._stretches.T
        self._later = np.flatnonzero(start > origin)

        early = start - np.minimum((stop - start) // 12 + 1, _LONGEST_WARM_UP)
        self._warm_ups = np.stack([origin, early, start], axis=1)
        self._before = support.after(np.maximum(early - origin, 1))
        self._after = np.zeros_like(self._before)
        self._exponents, self._log_p = np.zeros(len(start), np.int64), np.zeros(len(start))

    def _run(self, pieces: np.ndarray, spans: np.ndarray, workers: Workers) -> None:
        def run(task: slice) -> None:
            chosen = pieces[task]
            self._after[chosen], self._exponents[chosen] = self._before[chosen], 0
            rest = spans[chosen]
            while len(chosen):
                workers.raise_if_cancelled()
                now = rest.copy()
                now[:, 2] = rest[:, 1] = np.minimum(rest[:, 2], rest[:, 1] + self._at_once)
                log_p, vectors, exponents = np.empty(len(now)), self._after[chosen], np.empty(len(now), np.int64)
                self._advance(self._codes, now, log_p, vectors, exponents)
                self._log_p[chosen], self._after[chosen] = log_p + self._exponents[chosen] * LN2, vectors
                self._exponents[chosen] += exponents
                unfinished = (lengths(rest) > 0) & ~np.isnan(log_p)
                chosen, rest = chosen[unfinished], rest[unfinished]

        workers.each(run, tasks(spans[pieces], self._cost, STREAMS))

    def _run_again(self, pieces: np.ndarray, workers: Workers) -> None:
        self._before[pieces] = self._after[pieces - 1]
        self._run(pieces, self._stretches, workers)

    def _ratios(self, pieces: np.ndarray) -> np.ndarray:
        """By what factor each piece's first vector differs from its predecessor's last; NaN if by no one factor."""
        true, assumed = self._after[pieces - 1], self._before[pieces]
        with np.errstate(all="ignore"):
            ratios = np.where(true.any(axis=1), true.sum(axis=1) / assumed.sum(axis=1), 0)
            met = (np.abs(true - ratios[:, None] * assumed) <= AGREEMENT * true).all(axis=1)
        return np.where(met, ratios, np.nan)

    def _mend(self, sequence: int, workers: Workers) -> None:
        for piece in np.arange(self._bounds[sequence] + 1, self._bounds[sequence + 1])[:, None]:
            if np.isnan(self._log_p[piece - 1]).all():
                return
            if np.isnan(self._ratios(piece)).all():
                self._run_again(piece, workers)

    def log_probs(self, workers: Workers) -> np.ndarray:
        """ln P of each sequence; NaN where the underflow guard tripped."""
        later = self._later
        self._run(later, self._warm_ups, workers)
        self._before[later] = self._after[later]
        self._run(np.arange(len(self._log_p)), self._stretches, workers)
        # A whole piece is a far longer warm-up, so a second round side by side settles most slow-mixing models.
        self._run_again(later[np.isnan(self._ratios(later)) & ~np.isnan(self._log_p[later - 1])], workers)
        unmet = np.searchsorted(self._bounds, later[np.isnan(self._ratios(later))], "right") - 1
        workers.each(lambda sequence: self._mend(sequence, workers), np.unique(unmet).tolist())

        terms = self._log_p.copy()  # the last piece of a sequence brings the end state; the others, their scale
        with np.errstate(divide="ignore"):
            scales = self._exponents[later - 1] * LN2 + np.log(self._ratios(later))
        terms[later - 1] = np.where(np.isnan(terms[later - 1]), np.nan, scales)
        return np.add.reduceat(terms, self._bounds[:-1])
