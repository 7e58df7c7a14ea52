"""Which scores become rows: `--strand best`, `--best` and `--min-bits`."""

from typing import NamedTuple

import numpy as np

_STRAND_AXIS = 1
_MODEL_AXIS = 2


class Best(NamedTuple):
    """The winner of each group of scores."""

    rows: np.ndarray  # positions among all the scores; the first on a tie
    margins: np.ndarray  # bits ahead of the runner-up; NaN in a group of one


def best_with_margin(bits: np.ndarray, firsts: np.ndarray) -> Best:
    """Find the highest score in each group of consecutive scores. `firsts` says where each group starts."""
    sizes = np.diff(firsts, append=len(bits))
    highest = np.maximum.reduceat(bits, firsts)
    tied = np.flatnonzero(bits == highest.repeat(sizes))
    rows = tied[np.searchsorted(tied, firsts)]
    others = bits.copy()
    others[rows] = -np.inf
    runner_up = np.maximum.reduceat(others, firsts)
    with np.errstate(invalid="ignore"):
        margins = np.where(highest == runner_up, 0, highest - runner_up)  # infinite scores can tie too
    margins[sizes == 1] = np.nan
    return Best(rows, margins)


def _taken(cells: dict[str, np.ndarray], positions: np.ndarray, axis: int) -> dict[str, np.ndarray]:
    return {name: np.take_along_axis(values, positions, axis) for name, values in cells.items()}


def kept_rows(
    cells: dict[str, np.ndarray], *, best_strand: bool, best_model: bool, min_bits: float | None
) -> dict[str, np.ndarray]:
    """Turn arrays that broadcast to (targets, strands, models), `bits` among them, into the columns of the kept rows.

    With `best_model`, a column `margin` is added.
    """
    cells = dict(zip(cells, np.broadcast_arrays(*cells.values()), strict=True))
    if best_strand:
        cells = _taken(cells, cells["bits"].argmax(_STRAND_AXIS, keepdims=True), _STRAND_AXIS)
    if best_model:
        bits = cells["bits"]
        firsts = np.arange(0, bits.size, bits.shape[_MODEL_AXIS])
        best = best_with_margin(bits.ravel(), firsts)
        shape = *bits.shape[:_MODEL_AXIS], 1
        cells = _taken(cells, (best.rows - firsts).reshape(shape), _MODEL_AXIS)
        cells["margin"] = best.margins.reshape(shape)
    is_kept = slice(None) if min_bits is None else cells["bits"] >= min_bits
    return {name: values[is_kept].ravel() for name, values in cells.items()}


def _winners(hits: np.ndarray, rows: np.ndarray, keys: list[str]) -> Best:
    """Find among `rows` the highest score of each group that agrees in the `keys`, and give the groups in order."""
    rows = rows[np.lexsort([hits[key][rows] for key in reversed(keys)])]
    firsts = np.flatnonzero(np.diff([hits[key][rows] for key in keys], prepend=-1).any(axis=0))
    best = best_with_margin(hits["score"][rows], firsts)
    return Best(rows[best.rows], best.margins)


def _on_the_better_strand(hits: np.ndarray) -> np.ndarray:
    """Find the hits on the strand where their profile has its best hit in their target."""
    _, pair = np.unique(np.column_stack([hits["target"], hits["profile"]]), axis=0, return_inverse=True)
    best = _winners(hits, np.arange(len(hits)), ["target", "profile"]).rows
    return np.flatnonzero(hits["minus"] == hits["minus"][best][pair.ravel()])


def ranked_rows(hits: np.ndarray, strand: str | None, best: bool, min_bits: float | None) -> Best:
    """Find the kept rows of a table that has only some pairs, with the columns target, minus, profile and score."""
    rows = _on_the_better_strand(hits) if strand == "best" else np.arange(len(hits))
    margins = np.full(len(rows), np.nan)
    if best:
        contest = ["target", "minus"] if strand == "both" else ["target"]
        rows, margins = _winners(hits, _winners(hits, rows, [*contest, "profile"]).rows, contest)
    is_kept = slice(None) if min_bits is None else hits["score"][rows] >= min_bits
    return Best(rows[is_kept], margins[is_kept])
