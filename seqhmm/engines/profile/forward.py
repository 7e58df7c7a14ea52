"""HMMER3 profiles. In a group they are laid out for each task, which takes microseconds and keeps libraries small."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from math import inf

import numpy as np

from seqhmm.engines.iid import IndependentLetters
from seqhmm.kernels.compiler.extended_float import ABSENT
from seqhmm.kernels.compiler.simd import REGISTER_BYTES, aligned_zeros
from seqhmm.kernels.profile import forward as striped
from seqhmm.kernels.profile import forward_extended
from seqhmm.kernels.profile.forward import DD, DM, MD, MM, W
from seqhmm.models.profile import ProfileDefinition
from seqhmm.sequences.spans import TASK_NANOSECONDS, lengths
from seqhmm.support.parallel import SERIAL, ScratchPool, Workers

_WIDE_LANES = REGISTER_BYTES // 8
_LONG = 50_000  # residues; a longer sequence runs alone, since others of its length are rare
SMALLEST_TRANSITION = 1e-12  # the striped kernel divides by MM and MD
_TASK_CELLS = 20 * TASK_NANOSECONDS
CALL_CELLS = 1 << 26  # in one kernel call on a long sequence

Advance = Callable[[np.ndarray, np.ndarray, np.ndarray, tuple[int, int], np.ndarray], None]


def _slots(nodes: int) -> int:
    """Sequences in flight. More of them hide the wait at the end of a row, while the rows fit the nearest cache."""
    choices, cache_bytes = ((4, 2, 1), 44_000) if W > 8 else ((2,), 0)
    return next((slots for slots in choices if 4 * nodes * (striped.WEIGHTS + 3 * slots) <= cache_bytes), choices[0])


def local_ends(profile: ProfileDefinition) -> np.ndarray:
    """(2, M): the weights of entering and of leaving at each match state."""
    ends = np.empty((2, profile.nodes))
    striped.local_ends(profile.transitions, ends[0], ends[1])
    return ends


def lay_out(transitions: np.ndarray, ends: np.ndarray, odds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weights and the odds of `kernels.striped`."""
    q, codes = -(-len(odds) // W), odds.shape[1]
    vectors = aligned_zeros(((q + 1) * striped.WEIGHTS + codes * q, W), np.float32)
    weights, striped_odds = vectors[: -codes * q].reshape(q + 1, -1, W), vectors[-codes * q :].reshape(codes, q, W)
    striped.lay_out(transitions, ends, odds, weights, striped_odds)
    return weights, striped_odds


def _striped(profile: ProfileDefinition, mode: str, alone: bool) -> tuple[Advance, int]:
    slots = 1 if alone else _slots(profile.nodes)
    weights, odds = lay_out(profile.transitions, local_ends(profile), profile.odds)
    model = weights, odds, mode == "local", (0,) * slots, (0,) * (W * slots)
    scratch = aligned_zeros((len(weights) * 2 * slots, W), np.float32), np.empty((4, slots))
    return partial(striped.forward, *model, *scratch, None, None), slots


def _wide(profile: ProfileDefinition, mode: str) -> tuple[Advance, int]:
    local = "glocal" not in mode
    with np.errstate(divide="ignore"):
        log2_t = np.log2(profile.transitions, dtype=float)
        if local:
            entry = np.log2(local_ends(profile)[0])
        else:  # the leading deletions are folded into the entry
            deletions = log2_t[0, MD] + np.cumsum([0, *log2_t[1:-2, DD]])[: profile.nodes - 1]
            entry = np.append(np.log2(1 - float(profile.transitions[0, MD])), deletions + log2_t[1:-1, DM])
    log2_t[[0, -1]] = -np.inf
    logs = np.column_stack([log2_t, np.append(-np.inf, entry)])
    exponents = np.maximum(np.floor(logs), ABSENT)
    model = (np.exp2(logs - exponents), exponents.astype(np.int64)), profile.odds, local, "unihit" not in mode
    shape = profile.nodes + 1, 3, _WIDE_LANES
    scratch = (aligned_zeros(shape), aligned_zeros(shape, np.int64)), np.empty(_WIDE_LANES)
    lanes = (0,) * _WIDE_LANES
    return partial(forward_extended.forward, *model, lanes, *scratch), _WIDE_LANES


class ProfileForward:
    """One profile in one mode, with the scratch space of one thread. `alone` suits it to a single sequence."""

    def __init__(self, profile: ProfileDefinition, mode: str, alone: bool) -> None:
        self._profile, self._mode = profile, mode
        smallest = profile.transitions[1:-1, [MM, MD]].min(initial=1)
        is_striped = "glocal" not in mode and smallest >= SMALLEST_TRANSITION
        self._kernel = _striped(profile, mode, alone) if is_striped else _wide(profile, mode)
        self._has_ceiling = is_striped and mode == "unihit"

    def log_odds(self, codes: np.ndarray, starts: np.ndarray, sizes: np.ndarray, workers: Workers) -> np.ndarray:
        """ln of P over the letters' background, for sequences sorted by length."""
        log_odds = self._run(*self._kernel, codes, starts, sizes, workers)
        if self._has_ceiling and (high := ~(log_odds <= striped.unihit_ceiling(self._profile.nodes, sizes))).any():
            log_odds[high] = self._run(*_wide(self._profile, self._mode), codes, starts[high], sizes[high], workers)
        return log_odds

    def _run(
        self, advance: Advance, group: int, codes: np.ndarray, starts: np.ndarray, sizes: np.ndarray, workers: Workers
    ) -> np.ndarray:
        if spare := -len(starts) % group:  # empty sequences fill the first group
            starts, sizes = (np.concatenate([np.zeros(spare, np.int64), column]) for column in (starts, sizes))
        log_odds, longest, at_once = np.empty(len(starts)), sizes.item(-1), CALL_CELLS // self._profile.nodes
        if longest <= at_once:
            advance(codes, starts, sizes, (0, longest), log_odds)
            return log_odds[spare:]
        for first in range(0, len(starts), group):
            part, found = slice(first, first + group), np.empty(group)
            for row in range(0, sizes[part][-1] + 1, at_once):
                workers.raise_if_cancelled()
                advance(codes, starts[part], sizes[part], (row, row + at_once), found)
                np.copyto(log_odds[part], found, where=sizes[part] >= row)
        return log_odds[spare:]


class SingleSequenceScorer:
    """A profile that stays laid out, for sequences that come singly."""

    def __init__(self, profile: ProfileDefinition, mode: str) -> None:
        self._forward = ScratchPool(lambda: ProfileForward(profile, mode, alone=True))
        self._letters, self._start = IndependentLetters(profile.alphabet.background), np.zeros(1, np.int64)

    def log_prob(self, codes: np.ndarray) -> float:
        forward = self._forward.acquire()
        log_odds = forward.log_odds(codes, self._start, np.array([len(codes)]), SERIAL).item()
        self._forward.release(forward)
        return log_odds + self._letters.log_prob(codes)


class ProfileGroup:
    """Profiles of one alphabet, in one mode."""

    def __init__(self, profiles: Sequence[ProfileDefinition], mode: str) -> None:
        self._profiles, self._mode = profiles, mode
        self._letters = IndependentLetters(profiles[0].alphabet.background)

    def log_probs(self, codes: np.ndarray, spans: np.ndarray, workers: Workers) -> np.ndarray:
        """(spans, profiles)."""
        log_odds, letters = workers.map(
            lambda run: run(codes, spans, workers), [self.log_odds, self._letters.log_probs]
        )
        return np.add(log_odds, letters, out=log_odds).T

    def log_odds(self, codes: np.ndarray, spans: np.ndarray, workers: Workers) -> np.ndarray:
        """(profiles, spans): ln of P over the letters' background."""
        order = np.argsort(lengths(spans), kind="stable")
        starts, sizes = spans[order, 1], lengths(spans)[order]
        short, spent = int(np.searchsorted(sizes, _LONG)), np.cumsum(sizes + 10)
        log_odds = np.empty((len(self._profiles), len(order)))

        row_cells = [(profile.nodes + 50) * (10 if "glocal" in self._mode else 1) for profile in self._profiles]
        # A small job is cut finer, so that the threads end together.
        share = (
            sum(row_cells) * float(spent[-1]) / (12 * workers.threads) if len(order) and workers.threads > 1 else inf
        )
        task_cells = min(_TASK_CELLS, max(share, _TASK_CELLS / 16))

        def parts(cells: int) -> list[slice]:
            cuts = [0, *range(short, len(order) + 1)]
            if short and spent[short - 1] * cells > task_cells:
                marks = np.searchsorted(spent, np.arange(0, spent[short - 1], task_cells / cells))
                cuts += (short - (short - marks) // 8 * 8).tolist()  # whole groups, counted from the longest
            return [slice(*bounds) for bounds in pairwise(sorted(set(cuts)))][::-1]

        def run(item: tuple[int, slice]) -> None:
            column, part = item
            forward = ProfileForward(self._profiles[column], self._mode, alone=part.stop - part.start == 1)
            log_odds[column, order[part]] = forward.log_odds(codes, starts[part], sizes[part], workers)

        workers.each(run, [(column, part) for column, cells in enumerate(row_cells) for part in parts(cells)])
        return log_odds
