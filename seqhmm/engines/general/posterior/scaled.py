"""Scaled Forward-Backward for dense models, with a guard against underflow."""

import numpy as np

from seqhmm.engines.general.emissions import Lookup, Supervision
from seqhmm.engines.general.posterior.blocks import BLOCK_CELLS, Blocks, Use
from seqhmm.engines.general.posterior.counts import PADDED_WIDTHS, CountAccumulator, Counts, in_shares
from seqhmm.kernels.compiler.simd import aligned_zeros
from seqhmm.kernels.general import posterior as forward_backward
from seqhmm.kernels.general.emissions import SLACK
from seqhmm.kernels.general.posterior import KNOWN, UNKNOWN, UNSAFE
from seqhmm.models.general import GeneralModel
from seqhmm.sequences.spans import lengths
from seqhmm.support.parallel import ScratchPool, Workers

_SHORTEST_BLOCK = 2048


class ScaledPosterior:
    def __init__(self, model: GeneralModel, log_a: np.ndarray, period: int, supervision: Supervision | None) -> None:
        self._model, self._tally, states = model, CountAccumulator(model), len(model.emitting)
        self.width = width = min(width for width in PADDED_WIDTHS if width >= states)
        self._block = max(BLOCK_CELLS // max(width, 4), _SHORTEST_BLOCK)
        a, moves, ends = np.exp(log_a), aligned_zeros((2, width, width)), aligned_zeros((2, width))
        moves[:, :states, :states], ends[:, :states] = (a[:-1, :-1], a[:-1, :-1].T), (a[-1, :-1], a[:-1, -1])
        self._dense = forward_backward.DenseModel(moves, ends, float(log_a[-1, -1]), period, states, (0,) * width)
        self._lookup, self._scratch = Lookup(model, width, supervision), ScratchPool(self._new_scratch)

    def _new_scratch(self) -> forward_backward.Scratch:
        vectors = aligned_zeros((4 * self._block, self.width))
        return forward_backward.Scratch(
            self._lookup.new_rows(self._block),
            np.empty(self._block + SLACK, np.int32),
            aligned_zeros((len(self._model.emitting), self.width)),
            *np.split(vectors, [self._block, 2 * self._block]),
        )

    def _boundaries(self, codes: np.ndarray, pieces: np.ndarray, workers: Workers) -> tuple[np.ndarray, np.ndarray]:
        """The vectors that come to each piece from either side, and the pieces where that was unsafe."""
        vectors = aligned_zeros((2, len(pieces), self.width))
        if (pieces[:, 0] == pieces[:, 1]).all():
            return vectors, np.zeros(len(pieces), bool)
        status = np.where([pieces[:, 0] == pieces[:, 1], pieces[:, 2] == pieces[:, 3]], KNOWN, UNKNOWN)

        def find(side: int, chosen: np.ndarray, reach: int) -> None:
            scratch, results = self._scratch.acquire(), (vectors[side], status[side])
            model = self._dense, self._lookup.tables, scratch
            forward_backward.find_boundaries(*model, side, reach, codes, pieces, chosen, *results)
            self._scratch.release(scratch)

        def carry(item: tuple[int, np.ndarray]) -> None:
            side, chosen = item
            for first in range(0, len(chosen), 8):
                workers.raise_if_cancelled()
                find(side, chosen[first : first + 8].copy(), 0)
                if UNSAFE in status[side, chosen[first : first + 8]]:
                    return

        # Trying costs a pass for each state, so with many states it pays only if a few residues decide.
        reach = 3 * self._block // max(len(self._model.emitting), 8) ** 2
        unknown = [(side, np.flatnonzero(status[side] == UNKNOWN)) for side in (0, 1)]
        tries = [(side, chosen[i : i + 16]) for side, chosen in unknown for i in range(0, len(chosen), 16)]
        workers.each(lambda item: find(*item, reach), tries if reach else [])
        runs = []
        for side in 0, 1:
            chosen = np.flatnonzero(status[side] == UNKNOWN)
            runs += [
                (side, run[:: -1 if side else 1]) for run in np.split(chosen, np.flatnonzero(np.diff(chosen) > 1) + 1)
            ]
        workers.each(carry, runs)
        return vectors, (status != KNOWN).any(axis=0)

    def _edge_counts(self, sums: np.ndarray, empty: int) -> np.ndarray:
        moves, states, width = self._model.edges, len(self._model.states), self.width
        counts = np.zeros((states + 2, states + 2))
        counts[:states, :states] = (sums[:width] * self._dense.edges[0])[:states, :states]
        counts[-1, :states], counts[:states, -2], counts[-1, -2] = sums[-2, :states], sums[-1, :states], empty
        return counts[moves.sources, moves.targets]

    def run(
        self,
        codes: np.ndarray,
        whole: np.ndarray,
        use: Use | np.ndarray | None,
        counts: Counts | None,
        workers: Workers,
    ) -> np.ndarray:
        """ln P of each sequence, or NaN where it is unsafe; those add no counts."""
        blocks = Blocks(whole, self._block)
        pieces, bounds, tasks = blocks.pieces, blocks.bounds, blocks.tasks
        vectors, unsafe = self._boundaries(codes, pieces, workers)

        def run_share(share: range, own: Counts | None) -> None:
            scratch, sums = self._scratch.acquire(), aligned_zeros((self.width + 2 if counts else 0, self.width))
            for task in tasks[share.start : share.stop]:
                workers.raise_if_cancelled()
                span, sides = blocks.span(task), (vectors[0, task], vectors[1, task])
                posterior = use[span] if isinstance(use, np.ndarray) else scratch.posterior[: span.stop - span.start]
                model = self._dense, self._lookup.tables, scratch
                forward_backward.smooth(*model, codes, pieces[task], *sides, log_p[task], posterior, sums)
                if callable(use):
                    use(span.start, posterior)
                if own:
                    self._tally.add(codes, pieces[task], posterior, own)
            self._scratch.release(scratch)
            if own:
                mine = slice(tasks[share.start].start, tasks[share.stop - 1].stop)
                own.edges += self._edge_counts(sums, np.sum((lengths(pieces[mine]) == 0) & (log_p[mine] > -np.inf)))

        skipped = np.logical_or.reduceat(unsafe, bounds[:-1])
        while True:
            log_p = np.repeat(np.where(skipped, np.nan, 0), np.diff(bounds))
            found = Counts.zero(self._model) if counts else None
            in_shares(run_share, len(tasks), self._model, found, workers)
            totals = np.add.reduceat(log_p, bounds[:-1])
            partly_counted = np.isnan(totals) & ~skipped & (np.diff(bounds) > 1)
            if not (counts and partly_counted.any()):
                break
            skipped = np.isnan(totals)
        if counts and found:
            counts.add(found)
        return totals
