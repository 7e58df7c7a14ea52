"""Vectors of numbers with unlimited range: pairs of a float64 mantissa and an int64 power of two."""

from typing import Any

from seqhmm.kernels.compiler.jit import inline
from seqhmm.kernels.compiler.simd import float_bits, fma, maximum, power_of_two, select, splat

ABSENT = -(2**56)  # the exponent of 0; a few of them can be added without overflow

ExtendedFloat = tuple[Any, Any]


@inline
def normalised(a: ExtendedFloat, lanes: tuple) -> ExtendedFloat:
    """The same values with each mantissa in [1, 2), or 0 with the exponent ABSENT."""
    own = (float_bits(a[0]) >> splat(52, lanes)) - splat(1023, lanes)
    exponents = select(a[0] > splat(0.0, lanes), a[1] + own, splat(ABSENT, lanes))
    return a[0] * power_of_two(splat(0, lanes) - own), exponents


@inline
def times(a: ExtendedFloat, b: ExtendedFloat) -> ExtendedFloat:
    return a[0] * b[0], a[1] + b[1]


@inline
def plus(a: ExtendedFloat, b: ExtendedFloat, lanes: tuple) -> ExtendedFloat:
    """Mantissas must be 0 with an ABSENT exponent, or within a few hundred powers of two of 1."""
    top, lowest = maximum(a[1], b[1]), splat(-1023, lanes)
    return fma(a[0], power_of_two(maximum(a[1] - top, lowest)), b[0] * power_of_two(maximum(b[1] - top, lowest))), top
