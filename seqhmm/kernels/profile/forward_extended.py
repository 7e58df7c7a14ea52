"""Profile Forward in any mode, with an exponent for every cell. Each lane runs a sequence of its own."""

import math
from typing import Any

import numpy as np

from seqhmm.kernels.compiler.extended_float import ABSENT, ExtendedFloat, normalised, plus, times
from seqhmm.kernels.compiler.jit import inline, kernel
from seqhmm.kernels.compiler.simd import convert, gather, get, load, minimum, pick, splat, store
from seqhmm.kernels.constants import LN2
from seqhmm.kernels.profile.forward import DD, DM, II, IM, MD, MI, MM

ENTRY = 7  # the column after the transitions
WEIGHTS = 8
MATCH, INSERT, DELETE = range(3)
N, J, C = range(3)  # in the cells of node 0, which has none of its own

Arrays = tuple[np.ndarray, np.ndarray]  # mantissas and exponents


@inline
def _cell(cells: Arrays, k: int, state: int, lanes: tuple) -> ExtendedFloat:
    offset = (3 * k + state) * len(lanes)
    return load(cells[0], offset, lanes), load(cells[1], offset, lanes)


@inline
def _keep(cells: Arrays, k: int, state: int, value: ExtendedFloat, lanes: tuple) -> ExtendedFloat:
    value = normalised(value, lanes)
    store(cells[0], (3 * k + state) * len(lanes), value[0])
    store(cells[1], (3 * k + state) * len(lanes), value[1])
    return value


@inline
def _via(value: ExtendedFloat, weights: Arrays, k: int, which: int, lanes: tuple) -> ExtendedFloat:
    offset = k * WEIGHTS + which
    return times(value, (splat(get(weights[0], offset), lanes), splat(get(weights[1], offset), lanes)))


@inline
def _by(value: ExtendedFloat, factor: Any) -> ExtendedFloat:
    return value[0] * factor, value[1]


@inline
def _row(
    weights: Arrays, odds: np.ndarray, local: bool, x: Any, begin: ExtendedFloat, cells: Arrays, lanes: tuple
) -> ExtendedFloat:
    """Update the cells for the residues x, and return E."""
    incoming = match = delete = end = splat(0.0, lanes), splat(ABSENT, lanes)
    for k in range(1, len(odds) + 1):
        m, i, d = _cell(cells, k, MATCH, lanes), _cell(cells, k, INSERT, lanes), _cell(cells, k, DELETE, lanes)
        delete = plus(_via(match, weights, k - 1, MD, lanes), _via(delete, weights, k - 1, DD, lanes), lanes)
        delete = _keep(cells, k, DELETE, delete, lanes)
        r_k = convert(gather(odds, x + splat((k - 1) * odds.shape[1], lanes), 1), cells[0])
        match = _keep(cells, k, MATCH, _by(plus(incoming, _via(begin, weights, k, ENTRY, lanes), lanes), r_k), lanes)
        _keep(cells, k, INSERT, plus(_via(m, weights, k, MI, lanes), _via(i, weights, k, II, lanes), lanes), lanes)
        incoming = plus(_via(m, weights, k, MM, lanes), _via(i, weights, k, IM, lanes), lanes)
        incoming = plus(incoming, _via(d, weights, k, DM, lanes), lanes)
        if local or k == len(odds):
            end = plus(end, plus(match, delete, lanes), lanes)
    return end


@kernel
def forward(
    weights: Arrays,
    odds: np.ndarray,
    local: bool,
    multihit: bool,
    lanes: tuple,
    cells: Arrays,
    moves: np.ndarray,
    codes: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
    rows: tuple[int, int],
    log_odds: np.ndarray,
) -> None:
    """As `striped.forward`, with weights (M + 1, WEIGHTS), odds (M, codes), cells (M + 1, 3, lanes), moves (lanes,)."""
    zero, one = (splat(0.0, lanes), splat(ABSENT, lanes)), (splat(1.0, lanes), splat(0, lanes))
    for group in range(0, len(starts), len(lanes)):
        for cell in range(3 * (len(odds) + 1) if rows[0] == 0 else 0):
            _keep(cells, cell // 3, cell % 3, one if cell == N else zero, lanes)
        for lane in range(len(lanes)):
            moves[lane] = (2 + multihit) / (lengths[group + lane] + 2 + multihit)
        move = load(moves, 0, lanes)
        loop, row = splat(1.0, lanes) - move, rows[0]
        n, j, c = _cell(cells, 0, N, lanes), _cell(cells, 0, J, lanes), _cell(cells, 0, C, lanes)
        for lane in range(len(lanes)):
            while row < min(lengths[group + lane], rows[1]):
                positions = minimum(load(starts, group, lanes) + splat(row, lanes), splat(len(codes) - 1, lanes))
                x = convert(gather(codes, positions, 1), starts)
                end = _row(weights, odds, local, x, _by(plus(n, j, lanes), move), cells, lanes)
                n = _keep(cells, 0, N, _by(n, loop), lanes)
                c = _keep(
                    cells, 0, C, plus(_by(c, loop), _by(end, splat(0.5 if multihit else 1.0, lanes)), lanes), lanes
                )
                j = _keep(cells, 0, J, c if multihit else zero, lanes)
                row += 1
            log_odds[group + lane] = math.log(pick(c[0], lane) * moves[lane]) + pick(c[1], lane) * LN2
