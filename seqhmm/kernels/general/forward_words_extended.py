"""Forward over a word table with an exponent for every state: the fast way on for few states when the guard trips."""

import math
from typing import Any

import numpy as np

from seqhmm.kernels.compiler.extended_float import ABSENT, normalised
from seqhmm.kernels.compiler.jit import inline, kernel
from seqhmm.kernels.compiler.simd import fma, get, load, maximum, minimum, power_of_two, select, signed, splat, store
from seqhmm.kernels.general.forward import LN2, Ends


@inline
def _keep(values: Any, scale: Any, mantissas: np.ndarray, exponents: np.ndarray, lanes: tuple) -> None:
    values, scale = normalised((values, scale), lanes)
    store(mantissas, 0, values)
    store(exponents, 0, scale)


@inline
def _step(table: Any, word: int, mantissas: np.ndarray, exponents: np.ndarray) -> None:
    lanes, width, matrix = table.lanes, len(table.lanes), word >> 8
    # Each state takes the largest exponent among those that feed it. That term is at least the guard's FLOOR, as
    # words are made no longer than that allows, so whatever underflows beside it is beyond all precision.
    top = splat(ABSENT, lanes)
    for k in range(width):
        feeds = load(table.matrices, matrix + k * width, lanes) > splat(0.0, lanes)
        top = maximum(top, select(feeds, splat(get(exponents, k), lanes), splat(ABSENT, lanes)))
    sums = splat(0.0, lanes)
    for k in range(width):
        gap = maximum(minimum(splat(get(exponents, k), lanes) - top, splat(0, lanes)), splat(-1023, lanes))
        terms = splat(get(mantissas, k), lanes) * load(table.matrices, matrix + k * width, lanes)
        sums = fma(terms, power_of_two(gap), sums)
    _keep(sums * load(table.rows, (word & 255) * width, lanes), top, mantissas, exponents, lanes)


@kernel
def forward(
    table: Any,
    ends: Ends,
    codes: np.ndarray,
    spans: np.ndarray,
    log_p: np.ndarray,
    mantissas: np.ndarray,
    exponents: np.ndarray,
    steps: np.ndarray,
) -> None:
    """Note ln P of each span, which must not be empty, as if its sequence ended there.

    f_k is mantissas[k] * 2 ** exponents[k]; a span that starts inside its sequence goes on from their values.
    """
    lanes, width = table.lanes, len(table.lanes)
    for i in range(len(spans)):
        origin, position, stop = spans[i, 0], spans[i, 1], spans[i, 2]
        if position == origin:
            _keep(load(ends.first, codes[origin] * width, lanes), splat(0, lanes), mantissas, exponents, lanes)
            position += 1
        while position < stop:
            count, position = table.plan(codes, origin, position, stop, steps, signed(0))
            for j in range(count):
                _step(table, get(steps, j), mantissas, exponents)
        top, probability = ABSENT, 0.0
        for k in range(width):
            top = max(top, exponents[k] if ends.end[k] > 0 else ABSENT)
        for k in range(width):
            probability += mantissas[k] * ends.end[k] * power_of_two(max(min(exponents[k] - top, 0), -1023))
        log_p[i] = math.log(probability) + top * LN2
