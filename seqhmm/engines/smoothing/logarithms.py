"""Forward-Backward in logarithms on the edges of any model, one sequence at a time."""

import math

import numpy as np

from seqhmm.engines.edges import WideEdges
from seqhmm.engines.emissions import Supervision
from seqhmm.engines.smoothing.counts import BLOCK_CELLS, Counts, Tally, Use, in_shares
from seqhmm.kernels import tallies
from seqhmm.models.definition import Definition
from seqhmm.parallel import Workers


class InLogarithms:
    def __init__(self, model: Definition, supervision: Supervision | None) -> None:
        self._model, self._engine, self._tally = model, WideEdges(model, supervision), Tally(model)
        graph = model.graph
        self._block = max(min(2 * BLOCK_CELLS // graph.end, int(1e7 / self._engine.cost)), 32)
        # Counts belong to the model's own edges, not to those of the unrolled graph.
        holders = np.append(graph.node_of_state, [graph.end, graph.begin])
        entries = np.append(graph.entry_of_state, [graph.end, graph.begin])
        self._edges = holders[model.moves.sources], entries[model.moves.targets], np.log(model.moves.weights)

    def run(
        self, codes: np.ndarray, start: int, stop: int, use: Use | None, counts: Counts | None, workers: Workers
    ) -> float:
        block = max(self._block, math.isqrt(stop - start))  # or the checkpoints of a large model would fill the memory
        engine, graph, bounds = (
            self._engine,
            self._model.graph,
            [*range(start, max(stop, start + 1), block), stop],
        )
        columns: dict[bool, list] = {}
        workers.each(
            lambda side: columns.update({side: engine.checkpoints(side, codes, bounds, workers)}), [False, True]
        )
        log_p = engine.trace(False, columns[False][-1], codes, [start, *bounds[-2:]])[-1, -1]
        if log_p == -np.inf:
            return log_p

        def run_share(blocks: range, own: Counts | None) -> None:
            for i in blocks:
                workers.checkpoint()
                stretch = [start, bounds[i], bounds[i + 1]]
                log_f, backward = (engine.trace(side, columns[side][i], codes, stretch) for side in (False, True))
                log_ahead = engine.entering(backward) - log_p
                posterior = np.exp(log_f[:-1, graph.end : -1] + log_ahead[:-1, : graph.emitting])
                posterior /= posterior.sum(axis=1, keepdims=True)  # the logarithms of a long sequence are coarse
                if use:
                    use(bounds[i], posterior)
                if own:
                    self._tally.add(codes, np.array([[*stretch, stop]]), posterior, own)
                    log_f[:, graph.begin], log_ahead[-1, graph.end] = -np.inf, -log_p
                    log_f[0, graph.begin] = -np.inf if i else 0
                    rows = slice(None if bounds[i + 1] == stop else -1)  # the last position is the next block's first
                    tallies.count_edges(log_f[rows], log_ahead[rows], *self._edges, own.moves)

        in_shares(run_share, len(bounds) - 1, self._model, counts, workers)
        return log_p
