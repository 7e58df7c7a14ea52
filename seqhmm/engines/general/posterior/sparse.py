"""Forward-Backward on the edges of any model. It cannot underflow."""

import numpy as np

from seqhmm.engines.general.emissions import Supervision
from seqhmm.engines.general.forward.sparse import SparseForward, in_vectors, to_coarse
from seqhmm.engines.general.posterior.blocks import BLOCK_CELLS, Blocks, Use
from seqhmm.engines.general.posterior.counts import CountAccumulator, Counts, in_shares
from seqhmm.kernels.general import posterior_sparse
from seqhmm.kernels.general.coarse_float import Column
from seqhmm.models.general import GeneralModel, graph_of
from seqhmm.sequences.spans import lengths
from seqhmm.support.arrays import indices_by_key
from seqhmm.support.parallel import Workers

_CELLS_AT_CUTS = 1 << 22  # of the sequences that are taken together
_READ = 1024  # residues; cutting costs a second pass, so up to this it is left to the largest models


class SparsePosterior:
    def __init__(self, model: GeneralModel, supervision: Supervision | None) -> None:
        self._model, self._engine, self._tally = model, SparseForward(model, supervision), CountAccumulator(model)
        graph, self._layouts = graph_of(model), (self._engine.layout(False), self._engine.layout(True))
        self._nodes = nodes = len(self._layouts[0].first_logs)
        block = max(BLOCK_CELLS // 8 // nodes, min(_READ, 4 * BLOCK_CELLS // nodes))
        self._block = max(min(block, int(1e8 / self._engine.cost)), 16)
        # Counts belong to the model's own edges, not to those of the unrolled graph.
        holders = np.append(graph.node_of_state, [nodes, nodes])
        entries = np.append(self._engine.node_ahead[graph.entry_of_state], nodes)
        bounds = np.searchsorted(model.edges.sources, np.arange(len(holders) + 1))
        targets, (mantissas, depths) = entries[model.edges.targets], to_coarse(np.log(model.edges.weights))
        self._moves = posterior_sparse.Moves(
            holders, bounds, targets, mantissas, depths, in_vectors(bounds, targets, depths)
        )

    def _arriving(self, codes: np.ndarray, blocks: Blocks, workers: Workers) -> tuple[Column, np.ndarray]:
        """Columns, and which of them come to each piece from the left and from the right."""
        columns, arriving = [layout.first for layout in self._layouts], np.tile([0, 1], (len(blocks.pieces), 1))
        cut = np.flatnonzero(np.diff(blocks.bounds) > 1)
        passes = [(slice(*blocks.bounds[i : i + 2]), backwards) for i in cut for backwards in (False, True)]

        def run(item: tuple[slice, bool]) -> list[Column]:
            own = blocks.pieces[item[0]]
            return self._engine.checkpoints(item[1], codes, [own[0, 0], *own[:, 2]], workers)

        for (pieces, backwards), found in zip(passes, workers.map(run, passes), strict=True):
            arriving[pieces, int(backwards)] = range(len(columns), len(columns) + len(found))
            columns += found
        mantissas, depths = map(np.array, zip(*columns, strict=True))
        return Column(mantissas, depths), arriving

    def run(
        self, codes: np.ndarray, whole: np.ndarray, use: Use | None, counts: Counts | None, workers: Workers
    ) -> np.ndarray:
        # Longer sequences get longer blocks, or the columns at the cuts of a large model would fill the memory.
        sizes, log_p = np.maximum(self._block, np.sqrt(lengths(whole)).astype(int)), np.empty(len(whole))
        cells_at_cuts = np.cumsum(lengths(whole) // sizes) * self._nodes
        for group in indices_by_key(cells_at_cuts // _CELLS_AT_CUTS):
            log_p[group] = self._smooth(codes, Blocks(whole[group], sizes[group]), use, counts, workers)
        return log_p

    def _smooth(
        self, codes: np.ndarray, blocks: Blocks, use: Use | None, counts: Counts | None, workers: Workers
    ) -> np.ndarray:
        engine, log_p = self._engine, np.empty(len(blocks.pieces))
        model = self._layouts[0].transitions, self._layouts[1].transitions, engine.lookup.tables, self._moves
        columns, arriving = self._arriving(codes, blocks, workers)

        def run_share(share: range, own: Counts | None) -> None:
            tasks = blocks.tasks[share.start : share.stop]
            shape = lengths(blocks.pieces[tasks[0].start : tasks[-1].stop]).max() + 1, self._nodes + 1
            f, b = (Column(np.zeros(shape), np.zeros(shape, np.int64)) for _ in range(2))
            scratch = engine.scratch.acquire()
            for task in tasks:
                workers.raise_if_cancelled()
                pieces, span = blocks.pieces[task], blocks.span(task)
                posterior = np.empty((span.stop - span.start, len(self._model.emitting)))
                results = log_p[task], posterior, own.edges if own else np.empty(0)
                posterior_sparse.smooth(*model, scratch, f, b, codes, pieces, columns, arriving[task], *results)
                if use:
                    use(span.start, posterior)
                if own:
                    self._tally.add(codes, pieces, posterior, own)
            engine.scratch.release(scratch)

        in_shares(run_share, len(blocks.tasks), self._model, counts, workers)
        return log_p[blocks.bounds[:-1]]
