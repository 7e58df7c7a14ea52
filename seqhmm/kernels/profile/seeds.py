"""nhmmer's first filter: windows around the ungapped matches that reach a score.

nhmmer fills row after row, takes the first cell that reaches the score, and goes on after that match with a cleared
row. Here only the few diagonals that can reach it are followed. Plain twin: `seqhmm.reference.windows.seeds`.
"""

from typing import Any, NamedTuple

import numpy as np

from seqhmm.kernels.compiler.jit import inline, kernel
from seqhmm.kernels.compiler.simd import get, signed
from seqhmm.kernels.profile.diagonals import ENTRIES, Copies, ShuffledScores, find_diagonals
from seqhmm.kernels.profile.windows import FULL, Reaches, add_window, tie_rank

_HMMER_LANES = 16
_PATIENCE = 5  # the steps without a new best after which a seed stops growing
_NEVER = 1 << 62

MATCH = np.dtype([("start", np.int64), ("last", np.int64), ("score", np.int64)], align=True)
"""The next match on a diagonal, up to the residue at which it reaches the score."""


class Seeding(NamedTuple):
    """The scratch space of `seed_windows`."""

    copies: Copies
    diagonals: np.ndarray  # (longest + most nodes + TILE,)
    matches: np.ndarray  # of MATCH, for each of them


@inline
def _follow(scores: np.ndarray, residues: np.ndarray, diagonal: int, resume: int, least: int, match: Any) -> None:
    """Find a diagonal's first match that starts at or after `resume`."""
    start = max(resume, diagonal)
    score = 0
    for i in range(start, min(diagonal + len(scores), len(residues))):
        score += get(scores, (i - diagonal) * ENTRIES + signed(get(residues, i)))
        start = start if score > 0 else i + 1
        score = max(score, 0)
        if score >= least:
            match.start, match.last, match.score = start, i, score
            return
    match.start = match.last = _NEVER


@inline
def _extended(scores: np.ndarray, residues: np.ndarray, diagonal: int, last: int) -> int:
    """Give the last residue of a seed that grows forwards, though never into the last node."""
    score = 0  # since the best point
    for i in range(last + 1, min(diagonal + len(scores) - 1, len(residues))):
        score += get(scores, (i - diagonal) * ENTRIES + signed(get(residues, i)))
        if score >= 0:
            score, last = 0, i
        elif i - last == _PATIENCE:
            break
    return last


@inline
def _precedence(work: Seeding, number: int, nodes: int) -> tuple[int, int]:
    """Give the key that orders the matches of one row."""
    match = work.matches[number]
    return -match.score, tie_rank(match.last - work.diagonals[number], nodes, _HMMER_LANES)


@inline
def _next_seed(scores: np.ndarray, residues: np.ndarray, live: range, resume: int, least: int, work: Seeding) -> int:
    """Choose among some diagonals the one whose match reaches `least` first, or give -1."""
    chosen, row = -1, _NEVER - 1
    for number in live:
        if work.diagonals[number] > row:
            break
        match = work.matches[number]
        if match.start < resume:
            _follow(scores, residues, work.diagonals[number], resume, least, match)
        if match.last < row or (
            match.last == row and _precedence(work, number, len(scores)) < _precedence(work, chosen, len(scores))
        ):
            chosen, row = number, match.last
    return chosen


@kernel
def seed_windows(
    group: ShuffledScores,
    first_node: np.ndarray,
    highest: np.ndarray,
    reaches: Reaches,
    codes: np.ndarray,
    pairs: np.ndarray,
    least: np.ndarray,
    work: Seeding,
    windows: np.ndarray,
) -> int:
    """Fill `windows` with the parts of some pairs that lie around seeds, and return their count or FULL.

    highest (profiles,)  the best score of one match
    least (pairs,)       the score of a seed, at least 1
    """
    count = 0
    for number in range(len(pairs)):
        pair = pairs[number]
        first, stop = first_node[pair.profile], first_node[pair.profile + 1]
        scores = ShuffledScores(group.singles[first:stop], group.doubles[first:stop])
        residues = codes[pair.start : pair.start + pair.length]
        listed = find_diagonals(scores, highest[pair.profile], residues, least[number], work.copies, work.diagonals)
        for match in work.matches[:listed]:
            match.start = -1
        first_window = count
        spent = resume = 0
        while spent < listed:
            seed = _next_seed(scores.singles, residues, range(spent, listed), resume, least[number], work)
            if seed < 0:
                break
            diagonal, match = work.diagonals[seed], work.matches[seed]
            last = _extended(scores.singles, residues, diagonal, match.last)
            resume = last + 1
            start = pair.start + match.start - reaches.left[first + match.start - diagonal]
            end = pair.start + resume + reaches.right[first + last - diagonal]
            count = add_window(pair, start, end, 0.0, windows, first_window, count)
            if count == FULL:
                return FULL
            while spent < listed and work.diagonals[spent] + stop - first <= resume:
                spent += 1
    return count
