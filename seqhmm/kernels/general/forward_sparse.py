"""Forward with an exponent for every state, along the edges of the model only. It cannot underflow.

A wide number is mantissa * UNIT ** -depth, with a mantissa that is 0 or at least 1 / UNIT. The unit is so coarse that
most sums meet only one depth, and cost little more than plain arithmetic.
"""

import math
from typing import NamedTuple

import numpy as np

from seqhmm.kernels.compiler.jit import inline, kernel
from seqhmm.kernels.compiler.simd import fma, get, lane_bits, load, put, signed, splat, store, total
from seqhmm.kernels.general.coarse_float import LOG_UNIT, UNIT, Column, add, have_one_exponent, normalised
from seqhmm.kernels.general.emissions import SLACK, Emissions, find_rows

BLOCK = 64  # residues whose emissions are looked up at a time
SLOTS = BLOCK + SLACK


class SparseTransitions(NamedTuple):
    """One Forward step, as sums that are evaluated in order. A column holds one wide number per node.

    Nodes are: the N emitting states; the silent states, each after all that feed it; the inflow sum_k f_k * a_kl of
    each emitting state for the next residue; the end state. Node j sums the edges from bounds[j] to bounds[j + 1].
    """

    emitting: int
    bounds: np.ndarray
    sources: np.ndarray
    mantissas: np.ndarray  # of the edges' weights
    exponents: np.ndarray
    in_vectors: np.ndarray | None  # per node, how many of its first edges come from neighbouring nodes at depth 0


class Scratch(NamedTuple):
    """Working space for one kernel call at a time."""

    rows: np.ndarray  # as `find_rows` wants them
    steps: np.ndarray  # (SLOTS,)
    mantissas: np.ndarray  # of the current column
    exponents: np.ndarray


@inline
def _run_of(in_vectors: np.ndarray | None, node: int) -> int:
    # As an argument, None is known when compiling, and sparse models pay nothing.
    if in_vectors is None:
        return 0
    return signed(get(in_vectors, node))


@inline
def _sum_nodes(circuit: SparseTransitions, first: int, stop: int, mantissas: np.ndarray, exponents: np.ndarray) -> None:
    edge = get(circuit.bounds, first)
    for node in range(first, stop):
        source = get(circuit.sources, edge)  # every node has an edge, if only one of weight 0
        value = get(mantissas, source) * get(circuit.mantissas, edge)
        depth = get(exponents, source) + get(circuit.exponents, edge)
        last = get(circuit.bounds, node + 1)
        run = _run_of(circuit.in_vectors, node)
        if run and have_one_exponent(exponents, source, run):
            sums = splat(0.0, 8)
            for i in range(0, run, 8):
                sums = fma(load(mantissas, source + i, 8), load(circuit.mantissas, edge + i, 8), sums)
            value, edge = total(sums), edge + run
        else:
            edge += 1
        while edge < last:
            source = get(circuit.sources, edge)
            term = get(mantissas, source) * get(circuit.mantissas, edge)
            term_depth = get(exponents, source) + get(circuit.exponents, edge)
            value, depth = add(value, depth, term, term_depth)
            edge += 1
        value, depth = normalised(value, depth)
        put(mantissas, node, value)
        put(exponents, node, depth)


@inline
def _emit(rows: np.ndarray, e_x: int, states: int, inflow: int, mantissas: np.ndarray, exponents: np.ndarray) -> None:
    """f_l = e_l(x) * inflow_l: eight states at a time, unless one of them needs a new depth."""
    zero = splat(0.0, 8)
    for first in range(0, states, 8):
        if first + 8 <= states:
            e, m = load(rows, e_x + first, 8), load(mantissas, inflow + first, 8)
            if not lane_bits((e * m < splat(1 / UNIT, 8)) & (e > zero) & (m > zero)):
                store(mantissas, first, e * m)
                store(exponents, first, load(exponents, inflow + first, 8))
                continue
        for l in range(first, min(first + 8, states)):
            e_l, depth = normalised(get(rows, e_x + l), get(exponents, inflow + l))
            value, depth = normalised(e_l * get(mantissas, inflow + l), depth)
            put(mantissas, l, value)
            put(exponents, l, depth)


@inline
def _note(column: Column, trace: Column, row: int) -> None:
    for node in range(len(column[0])):
        put(trace[0], row * trace[0].shape[1] + node, get(column[0], node))
        put(trace[1], row * trace[1].shape[1] + node, get(column[1], node))


@inline
def carry(
    circuit: SparseTransitions,
    emissions: Emissions | None,
    scratch: Scratch,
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
    rows, steps, mantissas, exponents = scratch
    origin, start, stop, end = span[0], span[1], span[2], len(mantissas) - 1
    for node in range(end + 1):
        mantissas[node], exponents[node] = before[0][node], before[1][node]
    if trace is not None:
        _note(Column(mantissas, exponents), trace, 0)
    for done in range(0, stop - start, BLOCK):
        count = min(BLOCK, stop - start - done)
        find_rows(emissions, codes, origin, stop - done - count if backwards else start + done, count, steps, 0, rows)
        for j in range(count):
            e_x = get(steps, count - 1 - j if backwards else j) * rows.shape[1]
            _emit(rows, e_x, circuit.emitting, end - circuit.emitting, mantissas, exponents)
            needs_end = trace is not None or start + done + j + 1 == stop
            _sum_nodes(circuit, circuit.emitting, end + needs_end, mantissas, exponents)
            if trace is not None:
                _note(Column(mantissas, exponents), trace, done + j + 1)


@kernel
def forward(
    circuit: SparseTransitions,
    emissions: Emissions | None,
    scratch: Scratch,
    codes: np.ndarray,
    spans: np.ndarray,
    backwards: bool,
    before: Column,
    trace: Column | None,
    log_p: np.ndarray,
) -> None:
    """`carry` the same column across each span, and note the logarithm of the end state's value."""
    mantissas, exponents = scratch[2], scratch[3]
    for i in range(len(spans)):
        carry(circuit, emissions, scratch, codes, spans[i], backwards, before, trace)
        log_p[i] = math.log(mantissas[-1]) - exponents[-1] * LOG_UNIT
