"""As `ranking`, where only some pairs of target and profile have a score: a search's hits, or a GPU's shortlist."""

import numpy as np

from seqhmm.support.arrays import ranks_in_runs
from seqhmm.tasks.score.ranking import Best, best_with_margin


def _firsts(hits: np.ndarray, rows: np.ndarray, keys: list[str]) -> np.ndarray:
    """Find where among `rows` each run that agrees in the `keys` starts."""
    return np.flatnonzero(np.diff([hits[key][rows] for key in keys], prepend=-1).any(axis=0))


def _winners(hits: np.ndarray, rows: np.ndarray, keys: list[str]) -> Best:
    """Find among `rows` the highest score of each group that agrees in the `keys`, and give the groups in order."""
    rows = rows[np.lexsort([hits[key][rows] for key in reversed(keys)])]
    best = best_with_margin(hits["score"][rows], _firsts(hits, rows, keys))
    return Best(rows[best.rows], best.margins)


def _on_the_better_strand(hits: np.ndarray) -> np.ndarray:
    """Find the hits on the strand where their profile has its best hit in their target."""
    _, pair = np.unique(np.column_stack([hits["target"], hits["profile"]]), axis=0, return_inverse=True)
    best = _winners(hits, np.arange(len(hits)), ["target", "profile"]).rows
    return np.flatnonzero(hits["minus"] == hits["minus"][best][pair.ravel()])


def _contest(strand: str | None) -> list[str]:
    """Name the columns in which the hits of rival profiles agree."""
    return ["target", "minus"] if strand == "both" else ["target"]


def _best_profiles(hits: np.ndarray, rows: np.ndarray, contest: list[str]) -> Best:
    """Find among `rows` the best hit of each contest, and its margin over the next profile's best."""
    return _winners(hits, _winners(hits, rows, [*contest, "profile"]).rows, contest)


def _ranked_profiles(hits: np.ndarray, contest: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Find each profile's best hit in each contest, the best first, and their ranks from 1."""
    rows = _winners(hits, np.arange(len(hits)), [*contest, "profile"]).rows
    rows = rows[np.lexsort([-hits["score"][rows], *(hits[key][rows] for key in reversed(contest))])]
    return rows, ranks_in_runs(np.diff(_firsts(hits, rows, contest), append=len(rows))) + 1


def kept_pairs(
    hits: np.ndarray, *, strand: str | None, best: bool, min_bits: float | None, top: int | None = None
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Find the kept rows of a table with the columns target, minus, profile and score.

    Also give the column that the ranking adds: `margin` with `best`, `rank` with `top`.
    """
    added = {}
    if top:
        rows, ranks = _ranked_profiles(hits, _contest(strand))
        rows = rows[ranks <= top]
        added["rank"] = ranks[ranks <= top]
    else:
        rows = _on_the_better_strand(hits) if strand == "best" else np.arange(len(hits))
        if best:
            rows, added["margin"] = _best_profiles(hits, rows, _contest(strand))
    if min_bits is None:
        return rows, added
    is_kept = hits["score"][rows] >= min_bits
    return rows[is_kept], {name: column[is_kept] for name, column in added.items()}
