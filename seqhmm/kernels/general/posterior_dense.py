"""Scaled Forward-Backward for more states than fit the registers. Several blocks share each load of the matrix.

Blocks, directions and the guard are those of `posterior`. Plain twin: `seqhmm.reference.general.posterior`.
"""

import math
from typing import NamedTuple

import numpy as np

from seqhmm.kernels.compiler.jit import inline, kernel, subroutine
from seqhmm.kernels.compiler.simd import fma, get, load, put, splat, store, total
from seqhmm.kernels.constants import LN2, ORIGIN, START, STOP
from seqhmm.kernels.general.emissions import Emissions, find_rows
from seqhmm.kernels.general.forward import rescale
from seqhmm.kernels.general.posterior import BACKWARD, END, FLOOR, FORWARD, DenseModel, TransitionSums
from seqhmm.kernels.general.strips import LANES, STRIP, multiply

STREAMS = 8  # blocks that run side by side
COUNTED_AT_ONCE = 128  # positions


class Streams(NamedTuple):
    """Working space for blocks that run side by side."""

    rows: np.ndarray  # as `find_rows` wants them, with a slot for each of `steps`
    steps: np.ndarray  # (STREAMS * slots,)
    slots: int  # the longest block, and the slack of `find_rows`
    vectors: np.ndarray  # (STREAMS, width) what each stream has just emitted
    inflow: np.ndarray  # (STREAMS, width) the same after the transitions
    running: np.ndarray  # (STREAMS,) the streams that have not come to the end of their blocks
    exponents: np.ndarray  # (STREAMS,) the power of two that has been taken out of each vector
    unsafe: np.ndarray  # (STREAMS,) non-zero once the guard has tripped


class Scratch(NamedTuple):
    """Working space for one thread."""

    streams: Streams
    b: np.ndarray  # (STREAMS * longest block, width) b_k(i)
    emitted: np.ndarray  # likewise e_k(x_i) b_k(i)
    posterior: np.ndarray  # for the caller
    f_by_state: np.ndarray  # (N, COUNTED_AT_ONCE) f_k(i)
    ahead: np.ndarray  # (width / STRIP, COUNTED_AT_ONCE, STRIP) e_l(x_i+1) b_l(i+1) / P(x), in strips
    product: np.ndarray  # (N, width) of those two
    states: np.ndarray  # 0 to N - 1


@inline
def _copy(source: np.ndarray, source_row: int, target: np.ndarray, target_row: int) -> None:
    width = source.shape[1]
    for l in range(0, width, STRIP):
        store(target, target_row * width + l, load(source, source_row * width + l, STRIP))


@inline
def _add(source: np.ndarray, source_row: int, target: np.ndarray, target_row: int) -> None:
    width = source.shape[1]
    for l in range(0, width, STRIP):
        cell = target_row * width + l
        store(target, cell, load(target, cell, STRIP) + load(source, source_row * width + l, STRIP))


@inline
def _dot(u: np.ndarray, u_row: int, v: np.ndarray, v_row: int) -> float:
    width = u.shape[1]
    sums = splat(0.0, STRIP)
    for l in range(0, width, STRIP):
        sums = fma(load(u, u_row * width + l, STRIP), load(v, v_row * width + l, STRIP), sums)
    return total(sums)


@inline
def _sum(vectors: np.ndarray, row: int) -> float:
    width = vectors.shape[1]
    sums = splat(0.0, STRIP)
    for l in range(0, width, STRIP):
        sums = sums + load(vectors, row * width + l, STRIP)
    return total(sums)


@subroutine
def _open_streams(emissions: Emissions | None, streams: Streams, codes: np.ndarray, blocks: np.ndarray) -> None:
    """Find the emissions of up to STREAMS blocks, and clear their guards."""
    for s in range(len(blocks)):
        origin, start, stop = blocks[s, ORIGIN], blocks[s, START], blocks[s, STOP]
        find_rows(emissions, codes, origin, start, stop - start, streams.steps, s * streams.slots, streams.rows)
        streams.unsafe[s] = 0


@subroutine
def _sweep(
    model: DenseModel,
    direction: int,
    streams: Streams,
    blocks: np.ndarray,
    arriving: np.ndarray,
    before: np.ndarray,
    after: np.ndarray,
) -> None:
    """Carry the `arriving` vectors across the blocks of the open streams, into `streams.vectors`.

    `before` and `after`, unless they have no rows, receive the vectors before and after each residue is emitted. The
    blocks must then lie end to end.
    """
    vectors, inflow, running = streams.vectors, streams.inflow, streams.running
    width = vectors.shape[1]
    longest = 0
    for s in range(len(blocks)):
        _copy(arriving, s, vectors, s)
        streams.exponents[s] = 0
        longest = max(longest, blocks[s, STOP] - blocks[s, START])
    for j in range(longest):
        active = 0
        for s in range(len(blocks)):
            running[active] = s
            active += j < blocks[s, STOP] - blocks[s, START]
        multiply(model.transitions[direction], vectors, running, active, inflow)
        for s in running[:active]:
            start, stop = blocks[s, START], blocks[s, STOP]
            if j == 0 and (start == blocks[s, ORIGIN] if direction == FORWARD else stop == blocks[s, END]):
                _copy(model.first, direction, inflow, s)
            residue = j if direction == FORWARD else stop - start - 1 - j
            e_x = get(streams.steps, s * streams.slots + residue) * width
            for l in range(0, width, STRIP):
                store(vectors, s * width + l, load(inflow, s * width + l, STRIP) * load(streams.rows, e_x + l, STRIP))
            if j & (model.period - 1) == 0 or j == stop - start - 1:
                exponent, unsafe = rescale(vectors, s * width, width, LANES, FLOOR)
                streams.exponents[s] += exponent
                streams.unsafe[s] |= unsafe
            row = start - blocks[0, START] + residue
            if len(before):
                _copy(inflow, s, before, row)
            if len(after):
                _copy(vectors, s, after, row)


@kernel
def carry(
    model: DenseModel,
    emissions: Emissions | None,
    streams: Streams,
    codes: np.ndarray,
    blocks: np.ndarray,
    direction: int,
    vectors: np.ndarray,
    unsafe: np.ndarray,
) -> None:
    """Carry each of `vectors` across its block, up to a factor. `unsafe` receives whether the guard tripped."""
    no_trace = vectors[:0]
    for first in range(0, len(blocks), STREAMS):
        group = blocks[first : first + STREAMS]
        _open_streams(emissions, streams, codes, group)
        _sweep(model, direction, streams, group, vectors[first:], no_trace, no_trace)
        for s in range(len(group)):
            _copy(streams.vectors, s, vectors, first + s)
            unsafe[first + s] = streams.unsafe[s] != 0


@inline
def _log_probability(
    model: DenseModel, scratch: Scratch, s: int, block: np.ndarray, last_row: int, from_left: np.ndarray
) -> float:
    """ln P(block | what came before) of a stream that has run both ways, Forward last; NaN if the guard tripped."""
    streams = scratch.streams
    if block[START] == block[STOP]:
        return model.log_empty
    if streams.unsafe[s]:
        return math.nan
    if _dot(streams.vectors, s, scratch.b, last_row) == 0:
        return -math.inf  # the block is impossible, or what follows cannot follow it
    sum_before = 1.0 if block[START] == block[ORIGIN] else _sum(from_left, s)
    is_last = block[STOP] == block[END]
    sum_after = _dot(streams.vectors, s, model.first, BACKWARD) if is_last else _sum(streams.vectors, s)
    return math.log(sum_after / sum_before) + streams.exponents[s] * LN2


@inline
def _add_inner_sums(scratch: Scratch, held: int, sums: np.ndarray) -> None:
    """Add f_k(i) * ahead_l(i) to sums[k, l], for the `held` positions that the scratch holds."""
    for k in scratch.states:
        for i in range(held, COUNTED_AT_ONCE):
            scratch.f_by_state[k, i] = 0
    multiply(scratch.ahead, scratch.f_by_state, scratch.states, len(scratch.states), scratch.product)
    for k in scratch.states:
        _add(scratch.product, k, sums, k)


@inline
def _hold(scratch: Scratch, held: int, f: np.ndarray, ahead: np.ndarray, over_p: float) -> None:
    """Put one position's vectors where `_add_inner_sums` finds them."""
    for k in range(len(scratch.states)):
        put(scratch.f_by_state, k * COUNTED_AT_ONCE + held, get(f, k))
    for l in range(0, len(ahead), STRIP):
        store(scratch.ahead, l * COUNTED_AT_ONCE + held * STRIP, load(ahead, l, STRIP) * splat(over_p, STRIP))


@kernel
def forward_backward(
    model: DenseModel,
    emissions: Emissions | None,
    scratch: Scratch,
    codes: np.ndarray,
    blocks: np.ndarray,
    from_left: np.ndarray,
    from_right: np.ndarray,
    log_p: np.ndarray,
    posterior: np.ndarray,
    sums: TransitionSums,
) -> None:
    """Do as `posterior.forward_backward`."""
    counting = len(sums.inner) > 0
    streams, b = scratch.streams, scratch.b
    width = b.shape[1]
    no_trace = b[:0]
    held = 0
    for first in range(0, len(blocks), STREAMS):
        group = blocks[first : first + STREAMS]
        f = posterior[group[0, START] - blocks[0, START] :]
        wanted = False
        for s in range(len(group)):
            wanted |= not math.isnan(log_p[first + s])
        if wanted:
            _open_streams(emissions, streams, codes, group)
            _sweep(model, BACKWARD, streams, group, from_right[first:], b, scratch.emitted if counting else no_trace)
            _sweep(model, FORWARD, streams, group, from_left[first:], no_trace, f)

        for s in range(len(group)):
            i = first + s
            block = group[s]
            rows = range(block[START] - group[0, START], block[STOP] - group[0, START])
            last_row = rows.stop - 1
            if not math.isnan(log_p[i]):
                log_p[i] = _log_probability(model, scratch, s, block, last_row, from_left[first:])
            if not math.isfinite(log_p[i]):
                for cell in range(rows.start * width, rows.stop * width, STRIP):
                    store(f, cell, splat(0.0, STRIP))
                continue
            for row in rows:
                over_p = 1 / _dot(f, row, b, row)  # each position has its own sum, so the scales need not be known
                ends_sequence = row == last_row and block[STOP] == block[END]
                if counting and not ends_sequence:
                    _hold(scratch, held, f[row], scratch.emitted[row + 1] if row < last_row else from_right[i], over_p)
                    held += 1
                    if held == COUNTED_AT_ONCE:
                        _add_inner_sums(scratch, held, sums.inner)
                        held = 0
                for cell in range(row * width, (row + 1) * width, STRIP):
                    store(f, cell, load(f, cell, STRIP) * load(b, cell, STRIP) * splat(over_p, STRIP))
                if counting and row == rows.start and block[START] == block[ORIGIN]:
                    _add(f, row, sums.outer, FORWARD)
                if counting and ends_sequence:
                    _add(f, row, sums.outer, BACKWARD)
    if held:
        _add_inner_sums(scratch, held, sums.inner)
