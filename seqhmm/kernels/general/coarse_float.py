"""Coarse floats: scalars of unlimited range, mantissa / UNIT ** exponent, with a mantissa of 0 or at least 1 / UNIT.

The sparse kernels add one transition at a time. The unit is so large that nearly every sum meets just one exponent,
so it costs a plain addition and a branch that is well predicted.

The other extended numbers, `compiler.extended_float`, are for vectors. Lanes cannot branch, so those align their powers
of two in every sum. A vector shares that work among its lanes, but here each transition would pay for it in full.
"""

import math
from typing import NamedTuple

import numpy as np

from seqhmm.kernels.compiler.jit import inline
from seqhmm.kernels.compiler.simd import float_bits, get, lane_bits, load, splat

UNIT_BITS = 256
UNIT = 2.0**UNIT_BITS
LOG_UNIT = math.log(UNIT)
LANES = 8  # neighbours that share an exponent are taken in vectors of this many


class Column(NamedTuple):
    """An array of coarse floats: usually one for each node, at one position of a sequence."""

    mantissas: np.ndarray
    exponents: np.ndarray


@inline
def _too_small(mantissa: float) -> bool:
    # 0 < mantissa < 1 / UNIT in one comparison: zeros come and go with the letters, and would defeat prediction.
    return bool(np.uint64(float_bits(mantissa) - 1) < np.uint64(float_bits(1 / UNIT) - 1))


@inline
def normalised(mantissa: float, exponent: int) -> tuple[float, int]:
    """The same value, with a mantissa of 0 or at least 1 / UNIT."""
    while _too_small(mantissa):
        mantissa *= UNIT
        exponent += 1
    return mantissa, exponent


@inline
def _add_unlike(a: float, a_exponent: int, b: float, b_exponent: int) -> tuple[float, int]:
    if a == 0 or (b != 0 and b_exponent < a_exponent):
        a, b = b, a
        a_exponent, b_exponent = b_exponent, a_exponent
    gap = b_exponent - a_exponent
    if gap == 1:
        scale = 1 / UNIT
    elif gap == 2:
        scale = 1 / UNIT**2
    else:  # products of two mantissas are at least UNIT ** -2, so a term three units down is beyond all precision
        scale = 0.0
    return a + b * scale, a_exponent


@inline
def add(a: float, a_exponent: int, b: float, b_exponent: int) -> tuple[float, int]:
    """The sum of two coarse floats, or of products of two. It is not normalised."""
    if a_exponent == b_exponent:
        return a + b, a_exponent
    return _add_unlike(a, a_exponent, b, b_exponent)


@inline
def have_one_exponent(exponents: np.ndarray, first: int, count: int) -> bool:
    """Whether `count` exponents from `first` on are equal. `count` must be a multiple of LANES."""
    others = 0
    for node in range(first, first + count, LANES):
        others |= lane_bits(load(exponents, node, LANES) != splat(get(exponents, first), LANES))
    return others == 0
