"""The MSV score of a window around seeds, from the few diagonals that reach a seed's score.

A match adds to the others only if it repays the way from E back to a match state. As long as a seed scores less than
that, no other diagonal can change the result. Plain twin: that of `msv`.
"""

from typing import Any

import numpy as np

from seqhmm.kernels.compiler.jit import inline
from seqhmm.kernels.profile.diagonals import score_at
from seqhmm.kernels.profile.msv import BASE, CEILING, E_TO_J_COST


@inline
def _best_match(scores: np.ndarray, residues: np.ndarray, diagonal: Any, start: int, stop: int) -> int:
    best = score = 0
    for i in range(max(start, diagonal.start), min(stop, diagonal.stop)):
        score = max(score + score_at(scores, residues, diagonal.offset, i), 0)
        best = max(best, score)
    return best


@inline
def _best_chain(
    scores: np.ndarray, residues: np.ndarray, diagonals: np.ndarray, start: int, stop: int, cost: int, overflow: int
) -> int:
    """Give E after the last row of MSV over some diagonals, or as soon as it reaches `overflow`."""
    e = spent = entered = 0
    i = start
    while i < stop and spent < len(diagonals) and e < overflow:
        i = max(i, diagonals[spent].offset)
        while entered < len(diagonals) and diagonals[entered].offset <= i:
            diagonals[entered].cell = 0
            entered += 1
        begin = max(BASE, e - E_TO_J_COST) - cost
        for number in range(spent, entered):
            diagonal = diagonals[number]
            if diagonal.start <= i < diagonal.stop:
                diagonal.cell = max(diagonal.cell, begin) + score_at(scores, residues, diagonal.offset, i)
                e = max(e, diagonal.cell)
        i += 1
        while spent < entered and diagonals[spent].stop <= i:
            spent += 1
    return e


@inline
def window_gain(
    scores: np.ndarray,
    highest: int,
    residues: np.ndarray,
    diagonals: np.ndarray,
    start: int,
    stop: int,
    cost: int,
    repaying: np.ndarray,
) -> float:
    """Give the last J less BASE for residues `start` to `stop`, or inf if it overflows, as `msv` does.

    `diagonals` are those that cross the window, in order, and `repaying` has room for as many.
    """
    overflow = CEILING - highest
    e = count = 0
    for number in range(len(diagonals)):
        score = _best_match(scores, residues, diagonals[number], start, stop)
        e = max(e, BASE - cost + score)
        if e >= overflow:
            return np.inf
        if score > cost + E_TO_J_COST:
            repaying[count] = diagonals[number]
            count += 1
    e = max(e, _best_chain(scores, residues, repaying[:count], start, stop, cost, overflow))
    return np.inf if e >= overflow else float(e - E_TO_J_COST - BASE)
