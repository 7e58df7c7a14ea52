"""Forward-Backward on the edges of any model. It cannot underflow."""

import numpy as np

from seqhmm.engines.general.emissions import Supervision
from seqhmm.engines.general.forward.sparse import SparseForward, in_vectors, to_coarse
from seqhmm.engines.general.posterior.blocks import BLOCK_CELLS, Blocks, Use
from seqhmm.engines.general.posterior.counts import Counts, EmissionCounter, in_shares
from seqhmm.kernels.constants import ORIGIN, STOP
from seqhmm.kernels.general.coarse_float import Column
from seqhmm.kernels.general.posterior import BACKWARD, FORWARD
from seqhmm.kernels.general.posterior_sparse import CountedTransitions, forward_backward
from seqhmm.models.general import GeneralModel, graph_of
from seqhmm.sequences.spans import lengths
from seqhmm.support.arrays import indices_by_key
from seqhmm.support.parallel import Workers

_CELLS_AT_CUTS = 1 << 22  # of the sequences that are taken together
_READ = 1024  # residues; cutting costs a second pass, so up to this it is left to the largest models
_BLOCK_NANOSECONDS = 1e8  # of Forward alone; Ctrl-C waits for a block
_SHORTEST_BLOCK = 16


def _block_size(nodes: int, cost: float) -> int:
    """Choose the residues of a block: few enough for the cache, or else a whole read if the memory allows."""
    in_cache = BLOCK_CELLS // 8 // nodes
    in_memory = 4 * BLOCK_CELLS // nodes
    size = max(in_cache, min(_READ, in_memory))
    return max(min(size, int(_BLOCK_NANOSECONDS / cost)), _SHORTEST_BLOCK)


class SparsePosterior:
    """Runs Forward-Backward along a model's edges, for the sequences and models that the scaled engine leaves."""

    def __init__(self, model: GeneralModel, supervision: Supervision | None) -> None:
        self._model = model
        self._engine = SparseForward(model, supervision)
        self._forward = self._engine.layout(backwards=False)
        self._backward = self._engine.layout(backwards=True)
        self._nodes = len(self._forward.first_logs)
        self._block = _block_size(self._nodes, self._engine.cost)
        self._counted = self._counted_transitions()
        self._counter = EmissionCounter(model)

    def _counted_transitions(self) -> CountedTransitions:
        """Lay out the model's own edges, since counts belong to them and not to those of the unrolled graph."""
        graph = graph_of(self._model)
        edges = self._model.edges
        outer = self._nodes  # stands for begin and for end
        sources = np.append(graph.node_of_state, [outer, outer])
        bounds = np.searchsorted(edges.sources, np.arange(len(sources) + 1))
        targets = np.append(self._engine.node_ahead[graph.entry_of_state], outer)[edges.targets]
        mantissas, exponents = to_coarse(np.log(edges.weights))
        vectors = in_vectors(bounds, targets, exponents)
        return CountedTransitions(sources, bounds, targets, mantissas, exponents, vectors)

    def _boundaries(self, codes: np.ndarray, blocks: Blocks, workers: Workers) -> tuple[Column, np.ndarray]:
        """Find the columns at the cuts, and with which of them a pass in each direction comes to each block."""
        columns = [self._forward.first, self._backward.first]
        arriving = np.tile([FORWARD, BACKWARD], (len(blocks.rows), 1))
        passes = [
            (slice(blocks.bounds[i], blocks.bounds[i + 1]), direction)
            for i in np.flatnonzero(np.diff(blocks.bounds) > 1)
            for direction in (FORWARD, BACKWARD)
        ]

        def run(item: tuple[slice, int]) -> list[Column]:
            rows, direction = item
            cuts = [blocks.rows[rows.start, ORIGIN], *blocks.rows[rows, STOP]]
            return self._engine.checkpoints(backwards=direction == BACKWARD, codes=codes, bounds=cuts, workers=workers)

        for (rows, direction), found in zip(passes, workers.map(run, passes), strict=True):
            arriving[rows, direction] = range(len(columns), len(columns) + len(found))
            columns += found
        mantissas = np.array([column.mantissas for column in columns])
        exponents = np.array([column.exponents for column in columns])
        return Column(mantissas, exponents), arriving

    def run(
        self, codes: np.ndarray, whole: np.ndarray, use: Use | None, counts: Counts | None, workers: Workers
    ) -> np.ndarray:
        """Do as `PosteriorEngine.run`, for sequences that need not lie end to end."""
        # Longer sequences get longer blocks, or the columns at the cuts of a large model would fill the memory.
        sizes = np.maximum(self._block, np.sqrt(lengths(whole)).astype(int))
        cells_at_cuts = np.cumsum(lengths(whole) // sizes) * self._nodes
        log_p = np.empty(len(whole))
        for group in indices_by_key(cells_at_cuts // _CELLS_AT_CUTS):
            log_p[group] = self._run_blocks(codes, Blocks(whole[group], sizes[group]), use, counts, workers)
        return log_p

    def _run_blocks(
        self, codes: np.ndarray, blocks: Blocks, use: Use | None, counts: Counts | None, workers: Workers
    ) -> np.ndarray:
        log_p = np.empty(len(blocks.rows))
        columns, arriving = self._boundaries(codes, blocks, workers)

        def run_share(share: range, own: Counts | None) -> None:
            shape = lengths(blocks.rows[blocks.of_share(share)]).max() + 1, self._nodes + 1
            f = Column(np.zeros(shape), np.zeros(shape, np.int64))
            b = Column(np.zeros(shape), np.zeros(shape, np.int64))
            scratch = self._engine.scratch.acquire()
            for task in blocks.tasks[share.start : share.stop]:
                workers.raise_if_cancelled()
                residues = blocks.residues(task)
                posterior = np.empty((residues.stop - residues.start, len(self._model.emitting_states)))
                forward_backward(
                    forward=self._forward.transitions,
                    backward=self._backward.transitions,
                    emissions=self._engine.lookup.tables,
                    counted=self._counted,
                    scratch=scratch,
                    f=f,
                    b=b,
                    codes=codes,
                    blocks=blocks.rows[task],
                    columns=columns,
                    arriving=arriving[task],
                    log_p=log_p[task],
                    posterior=posterior,
                    counts=own.edges if own else np.empty(0),
                )
                if use:
                    use(residues.start, posterior)
                if own:
                    self._counter.add(codes, blocks.rows[task], posterior, own)
            self._engine.scratch.release(scratch)

        in_shares(run_share, len(blocks.tasks), self._model, counts, workers)
        return log_p[blocks.bounds[:-1]]
