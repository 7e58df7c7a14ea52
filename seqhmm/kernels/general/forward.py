"""Scaled Forward (Durbin et al., sections 3.2 and 3.6) on several spans at once, with a guard against underflow.

Plain twin: `seqhmm.reference.general.forward`.

One recurrence waits on its own last result, so several streams take turns. How a step is taken is left to the model:
`WordTable` and `DenseMatrix` each bring the methods `width`, `plan` and `step`.

The guard: after each rescaling every f_k is 0 or at least FLOOR, or the span is marked unsafe. The caller chooses
`period` so that that many steps cannot shrink a term by more than FLOOR again. So nothing underflows unnoticed.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import overload_method

from seqhmm.kernels.compiler.extended_float import EXPONENT_BIAS, FRACTION_BITS
from seqhmm.kernels.compiler.jit import INLINE_OPTIONS, inline, kernel
from seqhmm.kernels.compiler.simd import float_bits, fma, get, lane_bits, load, power_of_two, put, splat, store, total
from seqhmm.kernels.constants import LN2, ORIGIN, START, STOP
from seqhmm.kernels.general.emissions import IDLE, SLACK

BLOCK = 256  # steps planned at a time for one stream; a multiple of every period
SLOTS = BLOCK + SLACK  # a plan may write a vector past its last step
FLOOR = 2.0**-500

# The rows of the array `streams`, which has a column for each stream.
SPAN = 0  # which span it runs
POSITION = 1  # its first residue that is not yet planned
SLOT = 2  # where its share of `steps` starts
CURSOR = 3  # its next step in `steps`
PLANNED = 4  # where its plan ends in `steps`
EXPONENT = 5  # the power of two that has been taken out of its f
UNSAFE = 6  # non-zero once the guard has tripped
STREAM_ROWS = 7


class Ends(NamedTuple):
    """The begin and end states."""

    first: np.ndarray  # (codes, width) f_l(1) = a_0l * e_l(x_1)
    end: np.ndarray  # (width,) a_k0
    log_empty: float  # ln P of the empty sequence


# numba does not see the methods of a NamedTuple unless it is told of each.


@overload_method(types.BaseNamedTuple, "width", jit_options=INLINE_OPTIONS, strict=False)
def _width(self: Any) -> Any:
    return self.instance_class.width


@overload_method(types.BaseNamedTuple, "plan", jit_options=INLINE_OPTIONS, strict=False)
def _plan(self: Any, codes: Any, origin: Any, position: Any, stop: Any, steps: Any, slot: Any) -> Any:
    return self.instance_class.plan


@overload_method(types.BaseNamedTuple, "step", jit_options=INLINE_OPTIONS, strict=False)
def _step(self: Any, f: Any, active: Any, steps: Any, cursors: Any, offset: Any) -> Any:
    return self.instance_class.step


@inline
def rescale(f: np.ndarray, row: int, width: int, lanes: tuple, floor: float) -> tuple[int, int]:
    """Bring a row's sum into [1, 2) by a power of two, which is exact. Return the power, and non-zero if unsafe."""
    sums = load(f, row, lanes)
    for l in range(len(lanes), width, len(lanes)):
        sums = sums + load(f, row + l, lanes)
    exponent = (float_bits(total(sums)) >> FRACTION_BITS) - EXPONENT_BIAS
    factor = splat(power_of_two(-exponent), lanes)
    unsafe = 0
    for l in range(0, width, len(lanes)):
        values = load(f, row + l, lanes) * factor
        store(f, row + l, values)
        unsafe |= lane_bits((values > splat(0.0, lanes)) & (values < splat(floor, lanes)))
    return exponent, unsafe


@inline
def _copy_row(
    source: np.ndarray, source_row: int, target: np.ndarray, target_row: int, width: int, lanes: tuple
) -> None:
    for l in range(0, width, len(lanes)):
        store(target, target_row * width + l, load(source, source_row * width + l, lanes))


@inline
def _log_probability(f: np.ndarray, row: int, end: np.ndarray, width: int, lanes: tuple) -> float:
    """ln P(x) = ln sum_k f_k(L) * a_k0."""
    sums = splat(0.0, lanes)
    for k in range(0, width, len(lanes)):
        sums = fma(load(f, row + k, lanes), load(end, k, lanes), sums)
    return math.log(total(sums))


@inline
def _pad_plan(steps: np.ndarray, slot: int, count: int, period: int) -> int:
    """Fill a plan's last period with idle steps, and return its new count.

    The guard then looks at the same residues whatever the other streams do.
    """
    while count & (period - 1):
        put(steps, slot + count, IDLE)
        count += 1
    return count


@inline
def _swap_streams(streams: np.ndarray, s: int, t: int) -> None:
    for row in range(STREAM_ROWS):
        streams[row, s], streams[row, t] = streams[row, t], streams[row, s]


@inline
def _take_steps(
    model: Any, period: int, count: int, active: int, f: np.ndarray, steps: np.ndarray, streams: np.ndarray
) -> None:
    """Take `count` planned steps in each active stream, and rescale after every period."""
    width = model.width()
    cursors, exponents, tripped = streams[CURSOR], streams[EXPONENT], streams[UNSAFE]
    for done in range(0, count, period):
        for offset in range(done, done + period):
            model.step(f, active, steps, cursors, offset)
        for s in range(active):
            exponent, unsafe = rescale(f, s * width, width, model.lanes, FLOOR)
            put(exponents, s, get(exponents, s) + exponent)
            put(tripped, s, get(tripped, s) | unsafe)
    for s in range(active):
        cursors[s] += count


@kernel
def forward(
    model: Any,
    ends: Ends,
    period: int,
    codes: np.ndarray,
    spans: np.ndarray,
    log_p: np.ndarray,
    vectors: np.ndarray,
    exponents: np.ndarray,
    f: np.ndarray,
    steps: np.ndarray,
    streams: np.ndarray,
) -> bool:
    """Run f_l(i) = e_l(x_i) * sum_k f_k(i-1) * a_kl across each span. Return whether the guard tripped at all.

    model                           a `WordTable` or a `DenseMatrix`
    period                          steps between rescalings, a power of two
    log_p     (spans,)              receives ln P as if the sequence ended with the span; NaN where the guard tripped
    vectors   (spans, width)        f before a span that starts inside its sequence; receives f / 2 ** exponent after it
    exponents (spans,)              receives that exponent; both may have no rows if every span is a whole sequence
    f         (2 * streams, width)  scratch, zeroed at first
    steps     (streams * SLOTS,)    scratch
    streams (STREAM_ROWS, streams)  scratch
    """
    lanes = model.lanes
    width = model.width()
    most_active = streams.shape[1]
    for s in range(most_active):
        streams[SLOT, s] = s * SLOTS
    active = 0  # the streams before this one have a span
    waiting = 0  # the first span that no stream has taken
    any_unsafe = 0
    while True:
        # Give every stream steps to take: more of its span, or else a new span.
        s = 0
        ready = BLOCK  # steps that every stream has planned
        while s < active or (active < most_active and waiting < len(spans)):
            if s == active:  # open a stream
                origin, start, stop = spans[waiting, ORIGIN], spans[waiting, START], spans[waiting, STOP]
                if origin == stop:
                    log_p[waiting] = ends.log_empty
                    waiting += 1
                    continue
                if start == origin:
                    _copy_row(ends.first, codes[origin], f, s, width, lanes)
                else:
                    _copy_row(vectors, waiting, f, s, width, lanes)
                streams[SPAN, s] = waiting
                streams[POSITION, s] = max(start, origin + 1)
                streams[CURSOR, s] = streams[PLANNED, s] = 0
                streams[EXPONENT, s], streams[UNSAFE, s] = rescale(f, s * width, width, lanes, FLOOR)
                active += 1
                waiting += 1

            span = streams[SPAN, s]
            position = streams[POSITION, s]
            if streams[CURSOR, s] < streams[PLANNED, s]:  # it has steps
                ready = min(ready, streams[PLANNED, s] - streams[CURSOR, s])
                s += 1
            elif position < spans[span, STOP] and not streams[UNSAFE, s]:  # plan more
                slot = streams[SLOT, s]
                origin, stop = spans[span, ORIGIN], spans[span, STOP]
                count, streams[POSITION, s] = model.plan(codes, origin, position, stop, steps, slot)
                streams[CURSOR, s] = slot
                streams[PLANNED, s] = slot + _pad_plan(steps, slot, count, period)
            else:  # close it, and move the last stream to its place
                any_unsafe |= streams[UNSAFE, s]
                log_scale = math.nan if streams[UNSAFE, s] else streams[EXPONENT, s] * LN2
                log_p[span] = log_scale + _log_probability(f, s * width, ends.end, width, lanes)
                if len(vectors):
                    _copy_row(f, s, vectors, span, width, lanes)
                    exponents[span] = streams[EXPONENT, s]
                active -= 1
                _copy_row(f, active, f, s, width, lanes)
                _swap_streams(streams, s, active)
        if not active:
            return any_unsafe != 0
        _take_steps(model, period, ready, active, f, steps, streams)
