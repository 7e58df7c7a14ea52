"""Forward with an exponent for every state, along the edges of the model only. It cannot underflow.

A wide number is mantissa * UNIT ** -depth, with a mantissa that is 0 or at least 1 / UNIT. The unit is so coarse that
most sums meet only one depth, and cost little more than plain arithmetic.
"""

import math
from typing import NamedTuple

import numpy as np

from seqhmm.kernels.compiler.jit import inline, kernel
from seqhmm.kernels.compiler.simd import float_bits, fma, get, lane_bits, load, put, signed, splat, store, total
from seqhmm.kernels.general.emissions import SLACK, Emissions, find_rows

UNIT_BITS = 256
UNIT = 2.0**UNIT_BITS
LOG_UNIT = math.log(UNIT)
BLOCK = 64  # residues whose emissions are looked up at a time
SLOTS = BLOCK + SLACK

Column = tuple[np.ndarray, np.ndarray]  # mantissas, and depths or powers of two


class SparseTransitions(NamedTuple):
    """One Forward step, as sums that are evaluated in order. A column holds one wide number per node.

    Nodes are: the N emitting states; the silent states, each after all that feed it; the inflow sum_k f_k * a_kl of
    each emitting state for the next residue; the end state. Node j sums the edges from bounds[j] to bounds[j + 1].
    """

    emitting: int
    bounds: np.ndarray
    sources: np.ndarray
    mantissas: np.ndarray  # of the edges' weights
    depths: np.ndarray
    in_vectors: np.ndarray | None  # per node, how many of its first edges come from neighbouring nodes at depth 0


@inline
def _too_small(mantissa: float) -> bool:
    # 0 < mantissa < 1 / UNIT in one comparison: zeros come and go with the letters, and would defeat prediction.
    return bool(np.uint64(float_bits(mantissa) - 1) < np.uint64(float_bits(1 / UNIT) - 1))


@inline
def normalised(mantissa: float, depth: int) -> tuple[float, int]:
    while _too_small(mantissa):
        mantissa, depth = mantissa * UNIT, depth + 1
    return mantissa, depth


@inline
def _add_unlike(a: float, a_depth: int, b: float, b_depth: int) -> tuple[float, int]:
    if a == 0 or (b != 0 and b_depth < a_depth):
        a, a_depth, b, b_depth = b, b_depth, a, a_depth
    # Products of two mantissas are at least UNIT ** -2, so a term three depths down is beyond all precision.
    gap = b_depth - a_depth
    return a + b * (1 / UNIT if gap == 1 else 1 / UNIT**2 if gap == 2 else 0.0), a_depth


@inline
def add(a: float, a_depth: int, b: float, b_depth: int) -> tuple[float, int]:
    return (a + b, a_depth) if a_depth == b_depth else _add_unlike(a, a_depth, b, b_depth)


@inline
def have_one_depth(depths: np.ndarray, first: int, count: int) -> bool:
    others = 0
    for node in range(first, first + count, 8):
        others |= lane_bits(load(depths, node, 8) != splat(get(depths, first), 8))
    return others == 0


@inline
def _run_of(in_vectors: np.ndarray | None, node: int) -> int:
    # As an argument, None is known when compiling, and sparse models pay nothing.
    if in_vectors is None:
        return 0
    return signed(get(in_vectors, node))


@inline
def _sum_nodes(circuit: SparseTransitions, first: int, stop: int, mantissas: np.ndarray, depths: np.ndarray) -> None:
    edge = get(circuit.bounds, first)
    for node in range(first, stop):
        source = get(circuit.sources, edge)  # every node has an edge, if only one of weight 0
        value = get(mantissas, source) * get(circuit.mantissas, edge)
        depth = get(depths, source) + get(circuit.depths, edge)
        last = get(circuit.bounds, node + 1)
        run = _run_of(circuit.in_vectors, node)
        if run and have_one_depth(depths, source, run):
            sums = splat(0.0, 8)
            for i in range(0, run, 8):
                sums = fma(load(mantissas, source + i, 8), load(circuit.mantissas, edge + i, 8), sums)
            value, edge = total(sums), edge + run
        else:
            edge += 1
        while edge < last:
            source = get(circuit.sources, edge)
            term = get(mantissas, source) * get(circuit.mantissas, edge)
            term_depth = get(depths, source) + get(circuit.depths, edge)
            value, depth = add(value, depth, term, term_depth)
            edge += 1
        value, depth = normalised(value, depth)
        put(mantissas, node, value)
        put(depths, node, depth)


@inline
def _emit(rows: np.ndarray, e_x: int, states: int, inflow: int, mantissas: np.ndarray, depths: np.ndarray) -> None:
    """f_l = e_l(x) * inflow_l: eight states at a time, unless one of them needs a new depth."""
    zero = splat(0.0, 8)
    for first in range(0, states, 8):
        if first + 8 <= states:
            e, m = load(rows, e_x + first, 8), load(mantissas, inflow + first, 8)
            if not lane_bits((e * m < splat(1 / UNIT, 8)) & (e > zero) & (m > zero)):
                store(mantissas, first, e * m)
                store(depths, first, load(depths, inflow + first, 8))
                continue
        for l in range(first, min(first + 8, states)):
            e_l, depth = normalised(get(rows, e_x + l), get(depths, inflow + l))
            value, depth = normalised(e_l * get(mantissas, inflow + l), depth)
            put(mantissas, l, value)
            put(depths, l, depth)


@inline
def _note(column: Column, trace: Column, row: int) -> None:
    for node in range(len(column[0])):
        put(trace[0], row * trace[0].shape[1] + node, get(column[0], node))
        put(trace[1], row * trace[1].shape[1] + node, get(column[1], node))


@inline
def carry(
    circuit: SparseTransitions,
    emissions: Emissions | None,
    scratch: tuple,
    codes: np.ndarray,
    span: np.ndarray,
    backwards: bool,
    before: Column,
    trace: Column | None,
) -> None:
    """Carry the column `before` across a span (origin, start, stop), into the scratch column.

    scratch    the rows and the steps (SLOTS,) of `find_rows`, and a column
    backwards  take the residues from last to first, for a circuit of the reversed model
    trace      has a row that receives `before`, then one for the column after each residue
    """
    rows, steps, mantissas, depths = scratch
    origin, start, stop, end = span[0], span[1], span[2], len(mantissas) - 1
    for node in range(end + 1):
        mantissas[node], depths[node] = before[0][node], before[1][node]
    if trace is not None:
        _note((mantissas, depths), trace, 0)
    for done in range(0, stop - start, BLOCK):
        count = min(BLOCK, stop - start - done)
        find_rows(emissions, codes, origin, stop - done - count if backwards else start + done, count, steps, 0, rows)
        for j in range(count):
            e_x = get(steps, count - 1 - j if backwards else j) * rows.shape[1]
            _emit(rows, e_x, circuit.emitting, end - circuit.emitting, mantissas, depths)
            needs_end = trace is not None or start + done + j + 1 == stop
            _sum_nodes(circuit, circuit.emitting, end + needs_end, mantissas, depths)
            if trace is not None:
                _note((mantissas, depths), trace, done + j + 1)


@kernel
def forward(
    circuit: SparseTransitions,
    emissions: Emissions | None,
    scratch: tuple,
    codes: np.ndarray,
    spans: np.ndarray,
    backwards: bool,
    before: Column,
    trace: Column | None,
    log_p: np.ndarray,
) -> None:
    """`carry` the same column across each span, and note the logarithm of the end state's value."""
    mantissas, depths = scratch[2], scratch[3]
    for i in range(len(spans)):
        carry(circuit, emissions, scratch, codes, spans[i], backwards, before, trace)
        log_p[i] = math.log(mantissas[-1]) - depths[-1] * LOG_UNIT
