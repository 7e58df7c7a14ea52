"""Forward for profiles, in any mode.

| Mode | Kernel |
|---|---|
| `local` | Striped float32 |
| `unihit` | The same, and extended floats again for the scores above its ceiling |
| `glocal`, `glocal-unihit`; a profile with a zero for an inner M->M or M->D | Extended floats |
"""

from collections.abc import Callable, Sequence

import numpy as np

from seqhmm.engines.iid import IndependentLetters
from seqhmm.engines.profile.tables import FORWARD_CELLS, ProfileTables, make_pairs, new_row, profile_groups
from seqhmm.kernels.compiler.aligned import aligned_zeros
from seqhmm.kernels.compiler.extended_float import ABSENT
from seqhmm.kernels.constants import DD, DM, MD, MM, START
from seqhmm.kernels.profile import forward, forward_extended
from seqhmm.kernels.profile.forward_extended import ExtendedProfile, ExtendedRow
from seqhmm.kernels.profile.striping import SMALLEST_TRANSITION, WEIGHTS, W
from seqhmm.models.profile import ProfileDefinition
from seqhmm.sequences.spans import lengths
from seqhmm.support.parallel import SERIAL, ScratchPool, Workers

CALL_CELLS = 1 << 26  # in one kernel call on a long sequence, so that Ctrl-C is noticed
_EXTENDED_SLOWDOWN = 10
_PAIRS_AT_ONCE = 1 << 16
_NEAREST_CACHE_BYTES = 44_000
_VECTORS_PER_SLOT = 3  # the two of its row, and its odds
_ALL_ROWS = 0, 1 << 62

# Takes the codes, pairs, a range of rows and the array for the log-odds.
Kernel = Callable[[np.ndarray, np.ndarray, tuple[int, int], np.ndarray], None]


def _slots(nodes: int, pairs: int) -> int:
    """Choose the sequences in flight. More hide the wait at the end of a row, while the rows fit the nearest cache."""
    if pairs == 1:
        return 1
    if W <= 8:
        return 2
    fitting = (
        slots for slots in (4, 2, 1) if 4 * nodes * (WEIGHTS + _VECTORS_PER_SLOT * slots) <= _NEAREST_CACHE_BYTES
    )
    return next(fitting, 4)


def _striped_kernel(tables: ProfileTables, is_multihit: bool, slots: int) -> Kernel:
    width = forward.width(slots)
    row = new_row(int(tables.vectors.max()), slots)

    def run(codes: np.ndarray, pairs: np.ndarray, rows: tuple[int, int], log_odds: np.ndarray) -> None:
        forward.forward_pairs(tables.striped, is_multihit, codes, pairs, rows, width, row, log_odds)

    return run


def _extended_profile(tables: ProfileTables, number: int, mode: str) -> ExtendedProfile:
    profile = tables.profiles[number]
    is_local = "glocal" not in mode
    with np.errstate(divide="ignore"):
        log2_t = np.log2(profile.transitions, dtype=float)
        if is_local:
            entry = np.log2(tables.striped.entry[tables.first_node[number] : tables.first_node[number + 1]])
        else:  # the leading deletions are folded into the entry
            deletions = log2_t[0, MD] + np.cumsum([0, *log2_t[1:-2, DD]])[: profile.nodes - 1]
            entry = np.append(np.log2(1 - float(profile.transitions[0, MD])), deletions + log2_t[1:-1, DM])
    log2_t[[0, -1]] = -np.inf
    log2_weights = np.column_stack([log2_t, np.append(-np.inf, entry)])
    exponents = np.maximum(np.floor(log2_weights), ABSENT)
    return ExtendedProfile(
        mantissas=np.exp2(log2_weights - exponents),
        exponents=exponents.astype(np.int64),
        odds=profile.odds,
        is_local=is_local,
        is_multihit="unihit" not in mode,
    )


def _extended_kernel(profile: ExtendedProfile) -> Kernel:
    lanes = forward_extended.LANES
    shape = len(profile.mantissas), forward_extended.STATES, lanes
    row = ExtendedRow(aligned_zeros(shape), aligned_zeros(shape, np.int64), np.empty(lanes, np.int64), np.empty(lanes))

    def run(codes: np.ndarray, pairs: np.ndarray, rows: tuple[int, int], log_odds: np.ndarray) -> None:
        forward_extended.forward_pairs(profile, codes, pairs, rows, row, log_odds)

    return run


def _run(kernel: Kernel, nodes: int, codes: np.ndarray, pairs: np.ndarray, out: np.ndarray, workers: Workers) -> None:
    """Run a task. One that is a single long sequence takes several calls."""
    if len(pairs) > 1:
        kernel(codes, pairs, _ALL_ROWS, out)
        return
    rows_at_once = CALL_CELLS // nodes
    for row in range(0, pairs["length"].item() + 1, rows_at_once):
        workers.raise_if_cancelled()
        kernel(codes, pairs, (row, row + rows_at_once), out)


def striped_log_odds(
    tables: ProfileTables, is_multihit: bool, codes: np.ndarray, pairs: np.ndarray, workers: Workers
) -> np.ndarray:
    """Compute ln P over the letters' background in float32, for pairs that are sorted by profile and length."""
    log_odds = np.empty(len(pairs))

    def run(task: slice) -> None:
        nodes = int(tables.nodes[pairs["profile"][task.start]])
        kernel = _striped_kernel(tables, is_multihit, _slots(nodes, task.stop - task.start))
        _run(kernel, nodes, codes, pairs[task], log_odds[task], workers)

    workers.each(run, tables.tasks(pairs, FORWARD_CELLS, workers.threads)[::-1])
    return log_odds


def local_log_odds(
    profiles: Sequence[ProfileDefinition],
    numbers: np.ndarray,
    codes: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
    workers: Workers,
) -> np.ndarray:
    """Compute the same in local mode for some stretches of codes, each under the profile whose number is beside it."""
    order = np.lexsort((lengths, numbers))
    used, ranks = np.unique(numbers[order], return_inverse=True)
    chosen = [profiles[number] for number in used.tolist()]
    log_odds = np.empty(len(numbers))

    def run(group: slice) -> None:
        part = slice(*np.searchsorted(ranks, [group.start, group.stop]))
        pairs = make_pairs(ranks[part] - group.start, 0, starts[order[part]], lengths[order[part]])
        log_odds[order[part]] = striped_log_odds(ProfileTables(chosen[group]), True, codes, pairs, workers)

    workers.each(run, profile_groups(chosen))
    return log_odds


def _extended_log_odds(
    tables: ProfileTables, mode: str, codes: np.ndarray, pairs: np.ndarray, workers: Workers
) -> np.ndarray:
    """Compute the log-odds with extended floats, for pairs of one profile."""
    profile = _extended_profile(tables, pairs["profile"][0], mode)
    log_odds = np.empty(len(pairs))

    def run(task: slice) -> None:
        _run(_extended_kernel(profile), len(profile.odds), codes, pairs[task], log_odds[task], workers)

    task_cells = max(FORWARD_CELLS / _EXTENDED_SLOWDOWN, min(len(profile.odds) * _PAIRS_AT_ONCE, CALL_CELLS))
    workers.each(run, tables.tasks(pairs, task_cells, workers.threads)[::-1])
    return log_odds


def can_be_striped(profile: ProfileDefinition, mode: str) -> bool:
    """Tell whether float32 serves this profile in this mode."""
    inner = profile.transitions[1:-1]
    return "glocal" not in mode and min(inner[:, MM].min(initial=1), inner[:, MD].min(initial=1)) >= SMALLEST_TRANSITION


class _SinglePair:
    """A kernel with a table of one pair to use again, since making that takes longer than scoring a short sequence."""

    def __init__(self, kernel: Kernel, nodes: int) -> None:
        self._kernel = kernel
        self._nodes = nodes
        self._pair = make_pairs(0, 0, np.zeros(1, np.int64), np.zeros(1, np.int64))
        self._length = self._pair["length"]
        self._model_length = self._pair["model_length"]
        self._log_odds = np.empty(1)

    def log_odds(self, codes: np.ndarray) -> float:
        """Compute ln P over the letters' background."""
        self._length[0] = self._model_length[0] = len(codes)
        if len(codes) * self._nodes < CALL_CELLS:
            self._kernel(codes, self._pair, _ALL_ROWS, self._log_odds)
        else:
            _run(self._kernel, self._nodes, codes, self._pair, self._log_odds, SERIAL)
        return self._log_odds.item()


class SingleSequenceScorer:
    """A profile that stays laid out, for sequences that come singly."""

    def __init__(self, profile: ProfileDefinition, mode: str) -> None:
        self._nodes = profile.nodes
        self._letters = IndependentLetters(profile.alphabet.background)
        tables = ProfileTables([profile])
        self._is_striped = can_be_striped(profile, mode)
        self._has_ceiling = mode == "unihit"
        self._striped = ScratchPool(lambda: _SinglePair(_striped_kernel(tables, mode == "local", 1), profile.nodes))
        self._extended = ScratchPool(
            lambda: _SinglePair(_extended_kernel(_extended_profile(tables, 0, mode)), profile.nodes)
        )

    def _log_odds(self, pool: ScratchPool[_SinglePair], codes: np.ndarray) -> float:
        pair = pool.acquire()
        log_odds = pair.log_odds(codes)
        pool.release(pair)
        return log_odds

    def log_prob(self, codes: np.ndarray) -> float:
        """Compute ln P(x)."""
        log_odds = self._log_odds(self._striped if self._is_striped else self._extended, codes)
        if self._is_striped and self._has_ceiling and not log_odds <= forward.unihit_ceiling(self._nodes, len(codes)):
            log_odds = self._log_odds(self._extended, codes)
        return log_odds + self._letters.log_prob(codes)


class ProfileGroup:
    """Profiles of one alphabet, in one mode."""

    def __init__(self, profiles: Sequence[ProfileDefinition], mode: str) -> None:
        self._profiles = profiles
        self._mode = mode
        self._letters = IndependentLetters(profiles[0].alphabet.background)
        self._is_striped = np.array([can_be_striped(profile, mode) for profile in profiles])

    def log_probs(self, codes: np.ndarray, spans: np.ndarray, workers: Workers) -> np.ndarray:
        """Compute ln P(x) as (spans, profiles)."""
        log_odds, letters = workers.map(
            lambda run: run(codes, spans, workers), [self.log_odds, self._letters.log_probs]
        )
        return np.add(log_odds, letters, out=log_odds).T

    def log_odds(self, codes: np.ndarray, spans: np.ndarray, workers: Workers) -> np.ndarray:
        """Compute ln P over the letters' background as (profiles, spans)."""
        order = np.argsort(lengths(spans), kind="stable")
        starts, sizes = spans[order, START], lengths(spans)[order]
        log_odds = np.empty((len(self._profiles), len(spans)))

        def run(group: slice) -> None:
            tables = ProfileTables(self._profiles[group])
            numbers = np.arange(len(tables.profiles))
            pairs = make_pairs(numbers[:, None], order, starts, sizes).reshape(len(numbers), -1)
            log_odds[group, order] = self._of_pairs(tables, self._is_striped[group], codes, pairs, workers)

        if len(spans):
            workers.each(run, profile_groups(self._profiles, _PAIRS_AT_ONCE // len(spans)))
        return log_odds

    def _of_pairs(
        self, tables: ProfileTables, is_striped: np.ndarray, codes: np.ndarray, pairs: np.ndarray, workers: Workers
    ) -> np.ndarray:
        """Score pairs (profiles, spans), each by the kernel that suits it."""
        log_odds = np.full(pairs.shape, np.nan)
        striped_pairs = pairs.ravel() if is_striped.all() else pairs[is_striped].ravel()
        found = striped_log_odds(tables, self._mode == "local", codes, striped_pairs, workers)
        log_odds[is_striped] = found.reshape(-1, pairs.shape[1])
        needs_extended = np.isnan(log_odds)
        if self._mode == "unihit":
            needs_extended |= log_odds > forward.unihit_ceiling(tables.nodes[:, None], pairs["length"])

        def run(number: int) -> None:
            chosen = needs_extended[number]
            log_odds[number, chosen] = _extended_log_odds(tables, self._mode, codes, pairs[number, chosen], workers)

        workers.each(run, np.flatnonzero(needs_extended.any(axis=1)).tolist())
        return log_odds
