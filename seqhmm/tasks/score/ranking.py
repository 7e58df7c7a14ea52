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
