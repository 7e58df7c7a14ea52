"""Scaled Forward-Backward for dense models, with a guard against underflow."""

import numpy as np

from seqhmm.engines.general.emissions import Lookup, Supervision
from seqhmm.engines.general.posterior.blocks import BLOCK_CELLS, Blocks, Use
from seqhmm.engines.general.posterior.counts import PADDED_WIDTHS, Counts, EmissionCounter, in_shares
from seqhmm.kernels.compiler.aligned import aligned_zeros
from seqhmm.kernels.constants import ORIGIN, START, STOP
from seqhmm.kernels.general.emissions import SLACK
from seqhmm.kernels.general.posterior import (
    BACKWARD,
    END,
    FORWARD,
    KNOWN,
    UNKNOWN,
    UNSAFE,
    Boundaries,
    DenseModel,
    Scratch,
    TransitionSums,
    find_boundaries,
    forward_backward,
)
from seqhmm.models.general import GeneralModel
from seqhmm.sequences.spans import lengths
from seqhmm.support.parallel import ScratchPool, Workers

_DIRECTIONS = len((FORWARD, BACKWARD))
_SHORTEST_BLOCK = 2048
_LONGEST_BLOCK_WIDTH = 4  # narrower vectors get no longer blocks
_TRIED_AT_ONCE = 16  # blocks in one kernel call
_CARRIED_AT_ONCE = 8
_TRIAL_BUDGET = 3  # a trial may take this many times a block's residues, over the square of the number of states
_FEWEST_TRIAL_STATES = 8  # fewer states get no longer trials
_POSTERIOR_BLOCKS = 2  # the scratch posterior holds a task's residues, which are fewer than so many blocks


def _dense_model(log_a: np.ndarray, width: int, period: int) -> DenseModel:
    """Pad a matrix whose last row is for begin, and whose last column is for end."""
    a = np.exp(log_a)
    states = len(a) - 1
    transitions = aligned_zeros((_DIRECTIONS, width, width))
    transitions[FORWARD, :states, :states] = a[:-1, :-1]
    transitions[BACKWARD] = transitions[FORWARD].T
    first = aligned_zeros((_DIRECTIONS, width))
    first[FORWARD, :states] = a[-1, :-1]
    first[BACKWARD, :states] = a[:-1, -1]
    return DenseModel(transitions, first, float(log_a[-1, -1]), period, states, lanes=(0,) * width)


class ScaledPosterior:
    """Runs Forward-Backward in float64, scaling every `period` steps. `log_a` is the model without silent states."""

    def __init__(self, model: GeneralModel, log_a: np.ndarray, period: int, supervision: Supervision | None) -> None:
        self._model = model
        self.width = min(width for width in PADDED_WIDTHS if width >= len(model.emitting_states))
        self._dense = _dense_model(log_a, self.width, period)
        self._block = max(BLOCK_CELLS // max(self.width, _LONGEST_BLOCK_WIDTH), _SHORTEST_BLOCK)
        # Trying a boundary costs a pass for each state, so with many states it pays only if a few residues decide.
        self._reach = _TRIAL_BUDGET * self._block // max(len(model.emitting_states), _FEWEST_TRIAL_STATES) ** 2
        self._lookup = Lookup(model, self.width, supervision)
        self._counter = EmissionCounter(model)
        self._scratch = ScratchPool(self._new_scratch)

    def _new_scratch(self) -> Scratch:
        return Scratch(
            rows=self._lookup.new_rows(self._block),
            steps=np.empty(self._block + SLACK, np.int32),
            trial=aligned_zeros((len(self._model.emitting_states), self.width)),
            b=aligned_zeros((self._block, self.width)),
            ahead=aligned_zeros((self._block, self.width)),
            posterior=aligned_zeros((_POSTERIOR_BLOCKS * self._block, self.width)),
        )

    def _boundaries(self, codes: np.ndarray, blocks: np.ndarray, workers: Workers) -> tuple[np.ndarray, np.ndarray]:
        """Find the vectors (directions, blocks, width) that come to each block, and the blocks where that is unsafe."""
        vectors = aligned_zeros((_DIRECTIONS, len(blocks), self.width))
        is_first = blocks[:, START] == blocks[:, ORIGIN]
        if is_first.all():
            return vectors, np.zeros(len(blocks), bool)
        status = np.where([is_first, blocks[:, STOP] == blocks[:, END]], KNOWN, UNKNOWN)

        def find(direction: int, chosen: np.ndarray, reach: int) -> None:
            scratch = self._scratch.acquire()
            found = Boundaries(vectors[direction], status[direction])
            find_boundaries(self._dense, self._lookup.tables, scratch, codes, blocks, chosen, direction, reach, found)
            self._scratch.release(scratch)

        def try_from_nearby(item: tuple[int, np.ndarray]) -> None:
            direction, chosen = item
            find(direction, chosen, self._reach)

        def carry_across(item: tuple[int, np.ndarray]) -> None:
            direction, neighbours = item
            if direction == BACKWARD:
                neighbours = neighbours[::-1]
            for first in range(0, len(neighbours), _CARRIED_AT_ONCE):
                workers.raise_if_cancelled()
                chosen = neighbours[first : first + _CARRIED_AT_ONCE].copy()
                find(direction, chosen, reach=0)
                if UNSAFE in status[direction, chosen]:
                    return

        def unknown() -> list[tuple[int, np.ndarray]]:
            return [(direction, np.flatnonzero(status[direction] == UNKNOWN)) for direction in (FORWARD, BACKWARD)]

        if self._reach:
            tries = [
                (direction, chosen[first : first + _TRIED_AT_ONCE])
                for direction, chosen in unknown()
                for first in range(0, len(chosen), _TRIED_AT_ONCE)
            ]
            workers.each(try_from_nearby, tries)
        carries = [
            (direction, neighbours)
            for direction, chosen in unknown()
            for neighbours in np.split(chosen, np.flatnonzero(np.diff(chosen) > 1) + 1)
        ]
        workers.each(carry_across, carries)
        return vectors, (status != KNOWN).any(axis=0)

    def _transition_counts(self, sums: TransitionSums, empty_sequences: int) -> np.ndarray:
        """Work out the expected uses of each of the model's edges."""
        states = len(self._model.states)
        end = states
        begin = states + 1
        counts = np.zeros((states + 2, states + 2))
        counts[:states, :states] = (sums.inner * self._dense.transitions[FORWARD])[:states, :states]
        counts[begin, :states] = sums.outer[FORWARD, :states]
        counts[:states, end] = sums.outer[BACKWARD, :states]
        counts[begin, end] = empty_sequences
        return counts[self._model.edges.sources, self._model.edges.targets]

    def _run_blocks(
        self,
        codes: np.ndarray,
        blocks: Blocks,
        boundaries: np.ndarray,
        skipped: np.ndarray,
        use: Use | np.ndarray | None,
        counts: Counts | None,
        workers: Workers,
    ) -> np.ndarray:
        """Run the blocks of the sequences that are not `skipped`. Return ln P of each sequence, or NaN."""
        log_p = np.repeat(np.where(skipped, np.nan, 0), np.diff(blocks.bounds))

        def run_share(share: range, own: Counts | None) -> None:
            scratch = self._scratch.acquire()
            room = aligned_zeros((self.width + _DIRECTIONS if own else 0, self.width))
            sums = TransitionSums(inner=room[: self.width], outer=room[self.width :])
            for task in blocks.tasks[share.start : share.stop]:
                workers.raise_if_cancelled()
                residues = blocks.residues(task)
                if isinstance(use, np.ndarray):
                    posterior = use[residues]
                else:
                    posterior = scratch.posterior[: residues.stop - residues.start]
                forward_backward(
                    model=self._dense,
                    emissions=self._lookup.tables,
                    scratch=scratch,
                    codes=codes,
                    blocks=blocks.rows[task],
                    from_left=boundaries[FORWARD, task],
                    from_right=boundaries[BACKWARD, task],
                    log_p=log_p[task],
                    posterior=posterior,
                    sums=sums,
                )
                if callable(use):
                    use(residues.start, posterior)
                if own:
                    self._counter.add(codes, blocks.rows[task], posterior, own)
            self._scratch.release(scratch)
            if own:
                mine = blocks.of_share(share)
                empty_sequences = np.sum((lengths(blocks.rows[mine]) == 0) & (log_p[mine] > -np.inf))
                own.edges += self._transition_counts(sums, empty_sequences)

        in_shares(run_share, len(blocks.tasks), self._model, counts, workers)
        return np.add.reduceat(log_p, blocks.bounds[:-1])

    def run(
        self,
        codes: np.ndarray,
        whole: np.ndarray,
        use: Use | np.ndarray | None,
        counts: Counts | None,
        workers: Workers,
    ) -> np.ndarray:
        """Do as `PosteriorEngine.run`, but give NaN for a sequence that is unsafe; those add no counts."""
        blocks = Blocks(whole, self._block)
        boundaries, unsafe = self._boundaries(codes, blocks.rows, workers)
        skipped = np.logical_or.reduceat(unsafe, blocks.bounds[:-1])
        if counts is None:
            return self._run_blocks(codes, blocks, boundaries, skipped, use, None, workers)
        # A sequence may prove unsafe after some of its blocks were counted. Then all are counted again without it.
        while True:
            found = Counts.zero(self._model)
            log_p = self._run_blocks(codes, blocks, boundaries, skipped, use, found, workers)
            partly_counted = np.isnan(log_p) & ~skipped & (np.diff(blocks.bounds) > 1)
            if not partly_counted.any():
                counts.add(found)
                return log_p
            skipped = np.isnan(log_p)
