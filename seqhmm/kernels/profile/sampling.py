"""Paths sampled backwards through a multihit Forward matrix (Durbin et al., section 4.3).

The random numbers, and the order of the options at each step, are those of HMMER 3, so the paths are its paths. That
holds while the matrix is one block. Past that size, all paths cross one block before any enters the next, which deals
the same numbers out in another order.
"""

from typing import NamedTuple

import numpy as np

from seqhmm.kernels.compiler.jit import inline, kernel
from seqhmm.kernels.compiler.simd import get, load, splat, store
from seqhmm.kernels.constants import DD, MD
from seqhmm.kernels.profile import checkpoints
from seqhmm.kernels.profile.forward import N_AND_J, SCALE, C, E, Matrix, Row, forward_matrix, move_probability
from seqhmm.kernels.profile.null2 import LETTERS, Emissions, null2_odds
from seqhmm.kernels.profile.striping import ENTRY, FROM_I, I_LOOP, WEIGHTS, StripedProfile, W

PATHS = 200
_HMMER_LANES = 4  # HMMER's vectors fix the order in which it offers the ways into E

# Where a path stands as it comes to a row: what follows that row is known.
_IN_FLANK, _BEFORE_MATCH, _BEFORE_INSERT, _FINISHED = range(4)

PATH = np.dtype(
    [
        ("state", np.int64),
        ("node", np.int64),  # of the match or insert state that follows, from 0
        ("weight", np.float64),  # what remains of the draw that chooses the state before a match
        ("end", np.int64),  # of the domain that the path is in; 0 until it has met a match state
        ("model_end", np.int64),
    ],
    align=True,
)
SEGMENT = np.dtype(
    [(name, np.int32) for name in ("path", "start", "end", "model_start", "model_end")],
    align=True,
)
"""A sampled domain, from its first match state to its last. Its places count from the start of the region."""


class Sampling(NamedTuple):
    """The scratch space of `sample_segments`, and its results."""

    row: Row
    matrix: Matrix  # for one block of rows
    checkpoints: np.ndarray  # (blocks, a Row)
    cell_of_node: np.ndarray  # (M,): the position among the Q * W striped ones
    deletes: np.ndarray  # (block rows, M): the plain D_k, for the rows that paths have needed
    exits: np.ndarray  # (block rows, M / 4 + 2): the cumulative weights of the ways into E, likewise
    is_known: np.ndarray  # (block rows, 2): whether a row has its `deletes`, and its `exits`
    paths: np.ndarray  # (PATHS,) of PATH
    emitted: np.ndarray  # (PATHS, LETTERS): the emissions summed over each path's present domain
    code_odds: np.ndarray  # (codes,)
    random: np.ndarray  # (1,): the generator's state
    segments: np.ndarray  # receives the domains; needs room for PATHS for each residue
    null2: np.ndarray  # receives each residue's odds under the domain that it is in, summed over the paths


@inline
def _draw(state: int) -> tuple[int, float]:
    """Step Knuth's generator, and give its new state with a number in [0, 1)."""
    state = (69069 * state + 1) & 0xFFFFFFFF
    return state, state / 2.0**32


@inline
def _in_row(cell: int) -> int:
    """Give the position of a striped node's m in a row of the matrix. Its i is W further on."""
    return 2 * cell - (cell & (W - 1))


@inline
def _weight(profile: StripedProfile, cell: int, which: int) -> float:
    lane = cell & (W - 1)
    return get(profile.weights, (cell - lane) * WEIGHTS + which * W + lane)


@inline
def _plain_match(profile: StripedProfile, work: Sampling, row: int, k: int) -> float:
    row_size = (len(profile.weights) - 1) * 2 * W
    return get(work.matrix.cells, row * row_size + _in_row(get(work.cell_of_node, k))) / get(profile.exits, k)


@kernel
def _fill_deletes(profile: StripedProfile, work: Sampling, row: int) -> None:
    t = profile.transitions
    delete = 0.0
    for k in range(len(profile.exits)):
        work.deletes[row, k] = delete
        delete = _plain_match(profile, work, row, k) * t[k + 1, MD] + delete * t[k + 1, DD]
    work.is_known[row, 0] = True


@kernel
def _choose_exit(profile: StripedProfile, work: Sampling, row: int, u: float) -> tuple[int, bool]:
    """Choose the node that leads into E, and whether it is by its delete state."""
    nodes = len(profile.exits)
    stripes = max(2, -(-nodes // _HMMER_LANES))
    cumulative = work.exits[row]
    if not work.is_known[row, 1]:
        if not work.is_known[row, 0]:
            _fill_deletes(profile, work, row)
        total = 0.0
        for q in range(stripes):
            for k in range(q, nodes, stripes):
                total += _plain_match(profile, work, row, k) + work.deletes[row, k]
            cumulative[q] = total
        work.is_known[row, 1] = True

    weight = u * cumulative[stripes - 1]
    q = 0
    while q < min(stripes, nodes) - 1 and cumulative[q] <= weight:
        q += 1
    if q:
        weight -= cumulative[q - 1]
    for k in range(q, nodes, stripes):
        weight -= _plain_match(profile, work, row, k)
        if weight < 0:
            return k, False
    for k in range(q, nodes, stripes):
        weight -= work.deletes[row, k]
        if weight < 0:
            return k, True
    return q, False  # rounding left a little over


@kernel
def _cross_deletes(profile: StripedProfile, work: Sampling, row: int, k: int, random: int) -> tuple[int, int]:
    """Go back from D_k to the match state that the deletion started from. Return its node, and the generator."""
    if not work.is_known[row, 0]:
        _fill_deletes(profile, work, row)
    while k > 0:
        k -= 1
        from_match = _plain_match(profile, work, row, k) * profile.transitions[k + 1, MD]
        from_delete = work.deletes[row, k] * profile.transitions[k + 1, DD]
        random, u = _draw(random)
        if u * (from_match + from_delete) <= from_match:
            break
    return k, random


@kernel
def _add_null2(emissions: Emissions, residues: np.ndarray, number: int, start: int, end: int, work: Sampling) -> None:
    """Add a domain's odds to all its residues but the first, in place of the 1 that they had from this path."""
    null2_odds(emissions, work.emitted[number], float(end - start), end - start, work.code_odds)
    for position in range(start + 1, end):
        work.null2[position] += get(work.code_odds, get(residues, position)) - 1


@inline
def _cross_block(
    profile: StripedProfile,
    emissions: Emissions,
    residues: np.ndarray,
    move: float,
    rows: tuple[int, int],
    number: int,
    work: Sampling,
    count: int,
) -> int:
    """Take one path back through the rows in the matrix. Return the number of segments, which was `count`."""
    path = work.paths[number]
    state, k, weight = path.state, path.node, path.weight
    random = work.random[0]
    emitted = load(work.emitted, number * LETTERS, LETTERS)
    cells = work.matrix.cells
    stripe_size = (len(profile.weights) - 1) * W

    for position in range(rows[1] - 1, rows[0] - 1, -1):
        if state == _FINISHED:
            break
        row = position - rows[0]
        specials = work.matrix.specials[row]
        first_cell = row * 2 * stripe_size

        # Choose the state that emits this row's residue.
        is_match = True
        if state == _BEFORE_MATCH:
            k -= 1
            cell = get(work.cell_of_node, k)
            weight = weight / specials[SCALE] - get(cells, first_cell + _in_row(cell))
            if weight >= 0:
                if weight < get(cells, first_cell + _in_row(cell) + W) * _weight(profile, cell, FROM_I):
                    is_match = False
                else:
                    k, random = _cross_deletes(profile, work, row, k, random)
        elif state == _BEFORE_INSERT:
            cell = get(work.cell_of_node, k)
            from_match = get(cells, first_cell + _in_row(cell))
            from_insert = get(cells, first_cell + _in_row(cell) + W) * _weight(profile, cell, I_LOOP)
            random, u = _draw(random)
            is_match = u * (from_match + from_insert) <= from_match
        else:
            stays = specials[C] * (1 - move)
            random, u = _draw(random)
            if u * (stays + specials[E] / 2) < stays:
                continue
            random, u = _draw(random)
            k, is_delete = _choose_exit(profile, work, row, u)
            if is_delete:
                k, random = _cross_deletes(profile, work, row, k, random)
            path.end, path.model_end = position + 1, k + 1
            emitted = splat(np.float32(0), LETTERS)

        # As in HMMER, an insert state counts with the emissions of its node's match state.
        emitted = emitted + load(emissions.rows, k * len(emissions.background), LETTERS)
        if not is_match:
            state = _BEFORE_INSERT
            continue

        # One draw chooses among B and the three states of the node before.
        cell = get(work.cell_of_node, k)
        odds = get(profile.odds, get(residues, position) * stripe_size + cell)
        random, u = _draw(random)
        weight = u * (get(cells, first_cell + _in_row(cell)) / odds)
        weight -= specials[N_AND_J] * move * _weight(profile, cell, ENTRY)
        if weight >= 0 and k > 0 and position > 0:
            state = _BEFORE_MATCH
            continue

        segment = work.segments[count]
        segment.path = number
        segment.start, segment.end = position, path.end
        segment.model_start, segment.model_end = k, path.model_end
        count += 1
        store(work.emitted, number * LETTERS, emitted)
        _add_null2(emissions, residues, number, position, path.end, work)
        random, u = _draw(random)
        from_n = specials[N_AND_J] - specials[C]
        state = _FINISHED if u * specials[N_AND_J] < from_n else _IN_FLANK

    path.state, path.node, path.weight = state, k, weight
    work.random[0] = random
    store(work.emitted, number * LETTERS, emitted)
    return count


@kernel
def sample_segments(
    profile: StripedProfile, emissions: Emissions, codes: np.ndarray, pair: np.ndarray, seed: int, work: Sampling
) -> int:
    """Sample PATHS paths of a table of one pair. Fill `work.segments` and `work.null2`; return the segments' number.

    The rows of `emissions` start with this profile's, and `seed` is the generator's first state.
    """
    length = pair[0].length
    residues = codes[pair[0].start : pair[0].start + length]
    multihit = np.bool_(True)
    move = move_probability(pair[0].model_length, multihit)
    block_rows = len(work.matrix.specials)
    blocks = -(-length // block_rows)
    for k in range(len(profile.exits)):
        lane, v = divmod(k, len(profile.weights) - 1)
        work.cell_of_node[k] = v * W + lane
    work.paths.state[:] = _IN_FLANK
    work.null2[:length] = PATHS
    work.random[0] = seed

    for block in range(blocks - 1):
        rows = checkpoints.rows_of_block(block, block_rows, length)
        forward_matrix(profile, multihit, codes, pair, rows, work.row, work.matrix)
        checkpoints.save(work.row.cells, work.row.specials, work.checkpoints[block])
    count = 0
    for block in range(blocks - 1, -1, -1):
        if block:
            checkpoints.restore(work.checkpoints[block - 1], work.row.cells, work.row.specials)
        rows = checkpoints.rows_of_block(block, block_rows, length)
        forward_matrix(profile, multihit, codes, pair, rows, work.row, work.matrix)
        work.is_known[: rows[1] - rows[0]] = False
        for number in range(PATHS):
            count = _cross_block(profile, emissions, residues, move, rows, number, work, count)
    return count
