"""An envelope as one domain: unihit Forward, posteriors, null2 and the optimal-accuracy alignment.

A matrix that is too large is held one block of rows at a time, and computed again from checkpoints: Forward four times.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from seqhmm.kernels.compiler.jit import inline, kernel
from seqhmm.kernels.compiler.simd import fma, get, load, signed, splat, store
from seqhmm.kernels.compiler.subnormals import FLUSH_SUBNORMALS, set_subnormal_flags
from seqhmm.kernels.profile import accuracy, checkpoints
from seqhmm.kernels.profile.accuracy import SUM_C, SUM_N, Sums
from seqhmm.kernels.profile.backward import BackwardRow, backward, start_backward
from seqhmm.kernels.profile.forward import N_AND_J, C, Matrix, Row, forward_matrix
from seqhmm.kernels.profile.null2 import LETTERS, Emissions, null2_odds
from seqhmm.kernels.profile.striping import StripedProfile, StripedProfiles, W, select_profile

FORWARD, BACKWARD, SUMS = range(3)  # the checkpoints of a block: the rows from which each pass enters it
PASSES = 3
_TOLERANCE = 0.01  # by which Backward's P(x) may differ from Forward's


class Decoding(NamedTuple):
    """The scratch space of `align_envelopes`."""

    forward_row: Row
    backward_row: BackwardRow
    matrix: Matrix  # for one block of rows
    sums: Sums  # likewise
    checkpoints: np.ndarray  # (blocks, PASSES, a Row); empty if every envelope is one block
    usage: np.ndarray  # (Q, W)
    emitted: np.ndarray  # (LETTERS,)
    code_odds: np.ndarray  # (codes,)
    odds: np.ndarray  # of a StripedProfile, against another background


@inline
def _against(
    profile: StripedProfile, emissions: Emissions, background: np.ndarray, residues: np.ndarray, work: Decoding
) -> StripedProfile:
    """Give the profile with its odds against another background, for the codes among these residues."""
    size = (len(profile.weights) - 1) * W
    letters = len(background)
    for x in range(letters):
        factor = splat(np.float32(emissions.frequencies[x] / background[x]), W)
        for cell in range(x * size, (x + 1) * size, W):
            store(work.odds, cell, load(profile.odds, cell, W) * factor)
    is_done = work.code_odds
    is_done[:] = 0
    for code in residues:
        if code < letters or is_done[code]:
            continue
        is_done[code] = 1
        for cell in range(size):
            covered = log_odds = 0.0
            for x in range(letters):
                if emissions.members[code, x]:
                    covered += background[x]
                    log_odds += background[x] * math.log(work.odds[x * size + cell])
            work.odds[code * size + cell] = math.exp(log_odds / covered) if covered else 0.0
    return StripedProfile(profile.weights, work.odds, profile.transitions, profile.entry, profile.exits)


@inline
def _forward(profile: StripedProfile, codes: np.ndarray, pair: np.ndarray, block: int, work: Decoding) -> float:
    row = work.forward_row
    if block:
        checkpoints.restore(work.checkpoints[block, FORWARD], row.cells, row.specials)
    rows = checkpoints.rows_of_block(block, len(work.matrix.specials), pair[0].length)
    log_odds = forward_matrix(profile, False, codes, pair, rows, row, work.matrix)
    if rows[1] < pair[0].length:
        checkpoints.save(row.cells, row.specials, work.checkpoints[block + 1, FORWARD])
    return log_odds


@inline
def _backward(profile: StripedProfile, codes: np.ndarray, pair: np.ndarray, block: int, work: Decoding) -> None:
    row = work.backward_row
    rows = checkpoints.rows_of_block(block, len(work.matrix.specials), pair[0].length)
    if rows[1] == pair[0].length:
        start_backward(profile, work.forward_row.specials[C], row)
    else:
        checkpoints.restore(work.checkpoints[block, BACKWARD], row.cells, row.specials)
    backward(profile, False, codes, pair, rows, row, work.matrix)
    if block:
        checkpoints.save(row.cells, row.specials, work.checkpoints[block - 1, BACKWARD])


@inline
def _sum(vectors: int, length: int, block: int, work: Decoding) -> float:
    """Fill a block's sums of posteriors, and return its last C."""
    sums = work.sums
    size = vectors * 2 * W
    first, stop = checkpoints.rows_of_block(block, len(work.matrix.specials), length)
    rows = stop - first
    if block:
        checkpoints.restore(work.checkpoints[block, SUMS], sums.cells[:size], sums.specials[0])
    else:
        sums.cells[:size] = 0
        sums.specials[0, SUM_N] = 0
        sums.specials[0, SUM_C] = -np.inf
    accuracy.sum_posteriors(work.matrix, vectors, rows, sums, work.usage)
    if stop < length:
        last_row = sums.cells[rows * size : (rows + 1) * size]
        checkpoints.save(last_row, sums.specials[rows], work.checkpoints[block + 1, SUMS])
    return sums.specials[rows, SUM_C]


@inline
def _null2(
    profile: StripedProfile, emissions: Emissions, first_node: int, residues: np.ndarray, work: Decoding
) -> float:
    """Compute ln of the residues' odds under the emissions of the states, weighted by their usage."""
    nodes = len(profile.exits)
    vectors = len(profile.weights) - 1
    emitted = splat(np.float32(0), LETTERS)
    matches = 0.0
    for v in range(vectors):
        for lane, k in enumerate(range(v, nodes, vectors)):
            usage = get(work.usage, v * W + lane)
            row = load(emissions.rows, (first_node + k) * len(emissions.frequencies), LETTERS)
            emitted = fma(splat(usage, LETTERS), row, emitted)
            matches += usage
    store(work.emitted, 0, emitted)
    null2_odds(emissions, work.emitted, matches, len(residues), work.code_odds)
    for code in range(len(work.code_odds)):
        work.code_odds[code] = math.log(work.code_odds[code])
    total = 0.0
    for code in residues:
        total += work.code_odds[code]
    return total


@inline
def _note_ends(steps: np.ndarray, start: int, alignment: Any) -> None:
    first, last = 0, len(steps) - 1
    while steps[first].node <= 0:
        first += 1
    while steps[last].node <= 0:
        last -= 1
    alignment.align_start, alignment.align_end = start + first, start + last + 1
    alignment.model_start, alignment.model_end = steps[first].node - 1, steps[last].node


@kernel
def align_envelopes(
    group: StripedProfiles,
    emissions: Emissions,
    codes: np.ndarray,
    envelopes: np.ndarray,
    backgrounds: np.ndarray,
    work: Decoding,
    alignments: np.ndarray,
    steps: np.ndarray,
) -> None:
    """Fill an ALIGNMENT for each of some pairs, none of them empty, and a STEP for each of their residues.

    `backgrounds` has no rows, or for each envelope the letters' frequencies that its odds are to be against.
    """
    flags = set_subnormal_flags(FLUSH_SUBNORMALS)
    block_rows = len(work.matrix.specials)
    first_step = 0
    for number in range(len(envelopes)):
        pair = envelopes[number : number + 1]
        start, length = pair[0].start, pair[0].length
        residues = codes[start : start + length]
        own_steps = steps[first_step : first_step + length]
        first_step += length
        alignment = alignments[number]
        profile = select_profile(group, pair[0].profile)
        if len(backgrounds):
            profile = _against(profile, emissions, backgrounds[number], residues, work)
        vectors = len(profile.weights) - 1
        last = (length - 1) // block_rows

        # Each sweep starts with the block that the one before has left in the matrix.
        for block in range(last + 1):
            alignment.log_odds = _forward(profile, codes, pair, block, work)
        for block in range(last, -1, -1):
            if block < last:
                _forward(profile, codes, pair, block, work)
            _backward(profile, codes, pair, block, work)
        if not abs(work.backward_row.specials[N_AND_J] - 1) < _TOLERANCE:
            alignment.log_odds = np.nan
            continue

        work.usage[:] = 0
        for block in range(last + 1):
            if block > 0:
                _forward(profile, codes, pair, block, work)
                _backward(profile, codes, pair, block, work)
            alignment.accuracy = _sum(vectors, length, block, work) / length
        alignment.null2 = _null2(profile, emissions, group.first_node[pair[0].profile], residues, work)

        at = signed(accuracy.IN_FLANK_C), signed(0)
        for block in range(last, -1, -1):
            if block < last:
                _forward(profile, codes, pair, block, work)
                _backward(profile, codes, pair, block, work)
                _sum(vectors, length, block, work)
            block_steps = own_steps[block * block_rows : (block + 1) * block_rows]
            at = accuracy.trace_back(work.matrix, work.sums, len(profile.exits), vectors, block == 0, at, block_steps)
        _note_ends(own_steps, start, alignment)
    set_subnormal_flags(flags)
