"""Forward with silent states (Durbin et al., sections 3.2 and 3.4), along the non-zero transitions only.

Every value is a coarse float, so nothing can underflow. On the transitions of the reversed model it is Backward.
Plain twins: `seqhmm.reference.general.forward` and `.backward`.
"""

import math
from typing import NamedTuple

import numpy as np

from seqhmm.kernels.compiler.jit import inline, kernel
from seqhmm.kernels.compiler.simd import fma, get, lane_bits, load, put, signed, splat, store, total
from seqhmm.kernels.constants import ORIGIN, START, STOP
from seqhmm.kernels.general.coarse_float import LANES, LOG_UNIT, UNIT, Column, add, have_one_exponent, normalised
from seqhmm.kernels.general.emissions import SLACK, Emissions, find_rows

BLOCK = 64  # residues whose emissions are looked up at a time
SLOTS = BLOCK + SLACK


class SparseTransitions(NamedTuple):
    """One Forward step, as sums that are evaluated in order. A column holds one coarse float per node.

    Nodes are: the N emitting states; the silent states, each after all that feed it; the inflow sum_k f_k * a_kl of
    each emitting state for the next residue; the end state.
    """

    emitting: int  # N
    bounds: np.ndarray  # node j sums the transitions from bounds[j] to bounds[j + 1]
    sources: np.ndarray  # the node that each transition comes from
    mantissas: np.ndarray  # of the transitions' probabilities
    exponents: np.ndarray
    in_vectors: np.ndarray | None  # per node, how many of its first transitions have adjacent sources and exponent 0


class Scratch(NamedTuple):
    """Working space for one kernel call at a time."""

    rows: np.ndarray  # as `find_rows` wants them
    steps: np.ndarray  # (SLOTS,)
    mantissas: np.ndarray  # of the current column
    exponents: np.ndarray


@inline
def _count_in_vectors(in_vectors: np.ndarray | None, node: int) -> int:
    # As an argument, None is known when compiling, and models with few transitions per state pay nothing.
    if in_vectors is None:
        return 0
    return signed(get(in_vectors, node))


@inline
def _sum_nodes(a: SparseTransitions, first: int, stop: int, mantissas: np.ndarray, exponents: np.ndarray) -> None:
    """f_l = sum_k f_k * a_kl for the nodes l from `first` to `stop`."""
    t = get(a.bounds, first)  # the next transition
    for l in range(first, stop):
        k = get(a.sources, t)  # every node has a transition, if only one of probability 0
        value = get(mantissas, k) * get(a.mantissas, t)
        exponent = get(exponents, k) + get(a.exponents, t)
        last = get(a.bounds, l + 1)
        run = _count_in_vectors(a.in_vectors, l)
        if run and have_one_exponent(exponents, k, run):
            sums = splat(0.0, LANES)
            for i in range(0, run, LANES):
                sums = fma(load(mantissas, k + i, LANES), load(a.mantissas, t + i, LANES), sums)
            value = total(sums)
            t += run
        else:
            t += 1
        while t < last:
            k = get(a.sources, t)
            term = get(mantissas, k) * get(a.mantissas, t)
            term_exponent = get(exponents, k) + get(a.exponents, t)
            value, exponent = add(value, exponent, term, term_exponent)
            t += 1
        value, exponent = normalised(value, exponent)
        put(mantissas, l, value)
        put(exponents, l, exponent)


@inline
def _emit(rows: np.ndarray, e_x: int, states: int, inflow: int, mantissas: np.ndarray, exponents: np.ndarray) -> None:
    """f_l = e_l(x) * inflow_l: a vector of states at a time, unless one of them needs a new exponent."""
    zero = splat(0.0, LANES)
    for first in range(0, states, LANES):
        if first + LANES <= states:
            e = load(rows, e_x + first, LANES)
            sums = load(mantissas, inflow + first, LANES)
            too_small = (e * sums < splat(1 / UNIT, LANES)) & (e > zero) & (sums > zero)
            if not lane_bits(too_small):
                store(mantissas, first, e * sums)
                store(exponents, first, load(exponents, inflow + first, LANES))
                continue
        for l in range(first, min(first + LANES, states)):
            e_l, exponent = normalised(get(rows, e_x + l), get(exponents, inflow + l))
            value, exponent = normalised(e_l * get(mantissas, inflow + l), exponent)
            put(mantissas, l, value)
            put(exponents, l, exponent)


@inline
def _note(mantissas: np.ndarray, exponents: np.ndarray, trace: Column, row: int) -> None:
    for node in range(len(mantissas)):
        put(trace.mantissas, row * trace.mantissas.shape[1] + node, get(mantissas, node))
        put(trace.exponents, row * trace.exponents.shape[1] + node, get(exponents, node))


@inline
def carry(
    transitions: SparseTransitions,
    emissions: Emissions | None,
    scratch: Scratch,
    codes: np.ndarray,
    span: np.ndarray,
    backwards: bool,
    before: Column,
    trace: Column | None,
) -> None:
    """Carry the column `before` across a span, into the scratch column.

    backwards  take the residues from last to first, for the transitions of the reversed model
    trace      has a row that receives `before`, then one for the column after each residue
    """
    rows, steps, mantissas, exponents = scratch
    origin, start, stop = span[ORIGIN], span[START], span[STOP]
    states = transitions.emitting
    end = len(mantissas) - 1
    inflow = end - states
    for node in range(end + 1):
        mantissas[node] = before.mantissas[node]
        exponents[node] = before.exponents[node]
    if trace is not None:
        _note(mantissas, exponents, trace, 0)
    for done in range(0, stop - start, BLOCK):
        count = min(BLOCK, stop - start - done)
        block_start = stop - done - count if backwards else start + done
        find_rows(emissions, codes, origin, block_start, count, steps, 0, rows)
        for j in range(count):
            e_x = get(steps, count - 1 - j if backwards else j) * rows.shape[1]
            _emit(rows, e_x, states, inflow, mantissas, exponents)
            needs_end = trace is not None or start + done + j + 1 == stop
            _sum_nodes(transitions, states, end + 1 if needs_end else end, mantissas, exponents)
            if trace is not None:
                _note(mantissas, exponents, trace, done + j + 1)


@kernel
def forward(
    transitions: SparseTransitions,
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
    for i in range(len(spans)):
        carry(transitions, emissions, scratch, codes, spans[i], backwards, before, trace)
        log_p[i] = math.log(scratch.mantissas[-1]) - scratch.exponents[-1] * LOG_UNIT
