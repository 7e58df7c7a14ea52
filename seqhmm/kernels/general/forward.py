"""Forward in rescaled float64, on several spans of sequence at once, with a guard against underflow.

One recurrence waits on its own last result, so STREAMS of them take turns. How a step is taken is left to the model:
`WordTable` and `DenseMatrix` each bring the methods `width`, `plan` and `step`.

The guard: after each rescaling every f_k is 0 or at least FLOOR, or the span is marked unsafe. The caller chooses
`period` so that that many steps cannot shrink a term by more than FLOOR again. So nothing underflows unnoticed.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import overload_method

from seqhmm.kernels.compiler.jit import INLINE_OPTIONS, inline, kernel
from seqhmm.kernels.compiler.simd import float_bits, fma, get, lane_bits, load, power_of_two, put, splat, store, total
from seqhmm.kernels.constants import LN2
from seqhmm.kernels.general.emissions import SLACK

STREAMS = 8
BLOCK = 256  # steps planned at a time for one chain; a multiple of every period
SLOTS = BLOCK + SLACK  # a plan may write a vector past its last step
FLOOR = 2.0**-500
IDLE = 0  # the step that leaves a vector as it is

# Rows of the integer scratch array, each with one entry per chain.
STRETCH, POSITION, SLOT, CURSOR, PLANNED, EXPONENT, UNSAFE = range(7)


class Ends(NamedTuple):
    """The begin and end states."""

    first: np.ndarray  # (codes, width) f_l(1) = a_0l * e_l(x_1)
    end: np.ndarray  # (width,) a_k0
    log_empty: float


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
def _rescale(f: np.ndarray, row: int, width: int, lanes: tuple) -> tuple[int, int]:
    """Bring a row's sum into [1, 2) by a power of two, which is exact. Return the power, and non-zero if unsafe."""
    sums = load(f, row, lanes)
    for l in range(len(lanes), width, len(lanes)):
        sums = sums + load(f, row + l, lanes)
    exponent = (float_bits(total(sums)) >> 52) - 1023
    factor = splat(power_of_two(-exponent), lanes)
    unsafe = 0
    for l in range(0, width, len(lanes)):
        values = load(f, row + l, lanes) * factor
        store(f, row + l, values)
        unsafe |= lane_bits((values > splat(0.0, lanes)) & (values < splat(FLOOR, lanes)))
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
    scratch: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> bool:
    """Run f_l(i) = e_l(x_i) * sum_k f_k(i-1) * a_kl across each span (Durbin et al., section 3.2).

    spans (n, 3)      where the sequence begins, and the start and stop of the residues to take
    log_p     (n,)        receives ln P as if the sequence ended with the span; NaN where the guard tripped
    vectors   (n, width)  f before a span that starts inside its sequence; receives f / 2 ** exponent after it
    exponents (n,)        receives that exponent; both may have no rows if every span is a whole sequence
    scratch               f (2 * STREAMS, width), zeroed at first; steps (STREAMS * SLOTS,); chains (7, STREAMS)

    Return whether the guard tripped at all.
    """
    f, steps, chains = scratch
    lanes, width = model.lanes, model.width()
    for c in range(STREAMS):
        chains[SLOT, c] = c * SLOTS
    active = waiting = any_unsafe = 0
    while True:
        # Give every chain steps to take: more of its span, or else a new span.
        c, ready = 0, BLOCK
        while c < active or (active < STREAMS and waiting < len(spans)):
            if c == active:
                origin, position, stop = spans[waiting, 0], spans[waiting, 1], spans[waiting, 2]
                if origin == stop:
                    log_p[waiting] = ends.log_empty
                    waiting += 1
                    continue
                if position == origin:
                    _copy_row(ends.first, codes[origin], f, c, width, lanes)
                else:
                    _copy_row(vectors, waiting, f, c, width, lanes)
                chains[STRETCH, c], chains[POSITION, c] = waiting, max(position, origin + 1)
                chains[CURSOR, c] = chains[PLANNED, c] = 0
                chains[EXPONENT, c], chains[UNSAFE, c] = _rescale(f, c * width, width, lanes)
                active, waiting = active + 1, waiting + 1
            span, position, slot = chains[STRETCH, c], chains[POSITION, c], chains[SLOT, c]
            if chains[CURSOR, c] < chains[PLANNED, c]:
                ready = min(ready, chains[PLANNED, c] - chains[CURSOR, c])
                c += 1
            elif position < spans[span, 2] and not chains[UNSAFE, c]:
                origin, stop = spans[span, 0], spans[span, 2]
                count, chains[POSITION, c] = model.plan(codes, origin, position, stop, steps, slot)
                # Filling the last period makes the guard look at the same residues whatever the other chains do.
                while count & (period - 1):
                    put(steps, slot + count, IDLE)
                    count += 1
                chains[CURSOR, c], chains[PLANNED, c] = slot, slot + count
            else:
                exponent, any_unsafe = chains[EXPONENT, c], any_unsafe | chains[UNSAFE, c]
                scale = math.nan if chains[UNSAFE, c] else exponent * LN2
                log_p[span] = scale + _log_probability(f, c * width, ends.end, width, lanes)
                if len(vectors):
                    _copy_row(f, c, vectors, span, width, lanes)
                    exponents[span] = exponent
                active -= 1
                _copy_row(f, active, f, c, width, lanes)
                for row in range(len(chains)):
                    chains[row, c], chains[row, active] = chains[row, active], chains[row, c]
        if not active:
            return any_unsafe != 0

        cursors = chains[CURSOR]
        for done in range(0, ready, period):
            for offset in range(done, done + period):
                model.step(f, active, steps, cursors, offset)
            for c in range(active):
                exponent, tripped = _rescale(f, c * width, width, lanes)
                put(chains, EXPONENT * STREAMS + c, get(chains, EXPONENT * STREAMS + c) + exponent)
                put(chains, UNSAFE * STREAMS + c, get(chains, UNSAFE * STREAMS + c) | tripped)
        for c in range(active):
            cursors[c] += ready
