"""The stages of a nucleotide search on the processor: windows around seeds, and the places found in them."""

from collections.abc import Callable

import numpy as np

from seqhmm.engines.profile.filters import FLANK_LOOP_NATS, entry_cost, move_cost, new_word_profile
from seqhmm.engines.profile.tables import FORWARD_CELLS, ProfileTables
from seqhmm.kernels.compiler.simd import aligned_empty, aligned_zeros
from seqhmm.kernels.constants import II, MI
from seqhmm.kernels.profile import diagonals, msv, places, seeds, viterbi_seeds
from seqhmm.kernels.profile.diagonals import ENTRIES, LETTERS
from seqhmm.kernels.profile.records import PAIR
from seqhmm.kernels.profile.windows import FULL, Reaches
from seqhmm.models.profile import ProfileDefinition
from seqhmm.models.profile_annotation import TAIL_MASS
from seqhmm.support.parallel import Workers

_SEED_CELLS = 25 * FORWARD_CELLS
_SPARE_SHARE = 0.1  # of the window length, at each end of a window
_RESIDUES_PER_WINDOW = 64  # a guess, to size a table


def profile_reaches(profile: ProfileDefinition, window_length: int) -> Reaches:
    """Share the window length among the nodes by their longest likely insertions, and sum those around each node.

    The sums are nhmmer's: in float32, and with its choice of ends.
    """
    inner = profile.transitions[1:-1].astype(float)
    with np.errstate(divide="ignore", invalid="ignore"):
        inserted = np.trunc(np.log(TAIL_MASS / inner[:, MI]) / np.log(inner[:, II]))
    spans = (1 + np.where(np.isfinite(inserted), inserted, 0)).astype(np.float32)
    shares = spans / spans.sum()
    before = np.append(np.cumsum(shares), 0)
    after = np.cumsum(np.append(np.float32(0), shares)[::-1])[::-1]
    left, right = (window_length * (_SPARE_SHARE + share.astype(float)) for share in (before, after))
    return Reaches(np.ceil(left).astype(np.int64), np.floor(right).astype(np.int64) + 1)


def _reaches(tables: ProfileTables, window_lengths: np.ndarray) -> Reaches:
    left, right = zip(*map(profile_reaches, tables.profiles, window_lengths), strict=True)
    return Reaches(np.concatenate(left), np.concatenate(right))


def _shuffled_scores(tables: ProfileTables) -> diagonals.ShuffledScores:
    units = np.float32(msv.UNITS_PER_NAT) * tables.scores.T
    singles = np.zeros((len(units), ENTRIES))
    singles[:, : len(tables.scores)] = np.trunc(units + np.copysign(np.float32(0.5), units))
    doubles = singles[:, :LETTERS, None] + np.roll(singles, -1, axis=0)[:, None, :LETTERS]
    return diagonals.ShuffledScores(
        *(np.maximum(table, diagonals.ZERO).astype(np.int8).reshape(-1, ENTRIES) for table in (singles, doubles))
    )


def _filled(fill: Callable[[np.ndarray], int], pairs: np.ndarray) -> np.ndarray:
    """Have a kernel fill a table with the windows of some pairs, again with more room if it runs out."""
    room = len(pairs) + int(pairs["length"].sum()) // _RESIDUES_PER_WINDOW
    while (count := fill(windows := np.empty(room, PAIR))) == FULL:
        room *= 4
    return windows[:count].copy()


def seed_windows(
    tables: ProfileTables,
    codes: np.ndarray,
    pairs: np.ndarray,
    least_nats: np.ndarray,
    window_lengths: np.ndarray,
    workers: Workers,
) -> np.ndarray:
    """Run SSV along each pair, and widen its seeds."""
    scores = _shuffled_scores(tables)
    highest = np.maximum.reduceat(scores.singles.max(axis=1), tables.first_node[:-1]).astype(np.int64)
    reaches = _reaches(tables, window_lengths)
    costs = entry_cost(tables.nodes)[pairs["profile"]] + 2 * move_cost(pairs["model_length"]) + msv.E_TO_J_COST
    least = np.ceil((least_nats + FLANK_LOOP_NATS) * msv.UNITS_PER_NAT + costs).clip(1, msv.CEILING).astype(np.int64)

    def run(task: slice) -> np.ndarray:
        room = int(pairs["length"][task].max()) + 2 * diagonals.MARGIN
        most = room + int(tables.nodes.max())
        copies = diagonals.Copies(aligned_zeros(room, np.int8), aligned_zeros(room, np.int8))
        work = seeds.Seeding(copies, np.empty(most, np.int64), np.empty(most, seeds.MATCH))
        given = scores, tables.first_node, highest, reaches, codes, pairs[task], least[task], work
        return _filled(lambda windows: seeds.seed_windows(*given, windows), pairs[task])

    return np.concatenate([pairs[:0], *workers.map(run, tables.tasks(pairs, _SEED_CELLS, workers.threads))])


def viterbi_windows(
    tables: ProfileTables,
    codes: np.ndarray,
    pairs: np.ndarray,
    least_nats: np.ndarray,
    window_lengths: np.ndarray,
    workers: Workers,
) -> np.ndarray:
    """Run the Viterbi filter along each pair, and widen its seeds."""
    reaches = _reaches(tables, window_lengths)

    def run(task: slice) -> np.ndarray:
        words = new_word_profile(tables)
        matches = aligned_empty(words.weights[:, 0].size, np.int16)
        work = viterbi_seeds.ViterbiSeeding(words, matches, np.empty(tables.nodes.max(), np.int64))
        given = tables.striped, tables.scores, reaches, codes, pairs[task], least_nats[task] + FLANK_LOOP_NATS, work
        return _filled(lambda windows: viterbi_seeds.viterbi_windows(*given, windows), pairs[task])

    return np.concatenate([pairs[:0], *workers.map(run, tables.tasks(pairs, FORWARD_CELLS, workers.threads))])


def compositions(tables: ProfileTables, codes: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Compute the letters' frequencies (pairs, K). An ambiguity code is shared evenly among its letters."""
    members = tables.alphabet.members
    counts = np.zeros((len(pairs), len(members)))
    places.count_codes(codes, pairs, counts)
    return np.einsum("pc,cx->px", counts, members / members.sum(axis=1, keepdims=True)) / pairs["length"][:, None]


def are_distinct(groups: np.ndarray, domains: np.ndarray) -> np.ndarray:
    """Say which of some domains, sorted by group and place, are left when the worse of two duplicates goes."""
    is_kept = np.ones(len(domains), bool)
    places.mark_duplicates(groups, domains, is_kept)
    return is_kept
