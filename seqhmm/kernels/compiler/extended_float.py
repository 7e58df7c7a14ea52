"""Extended floats: vectors of numbers with unlimited range, each a float64 mantissa and an int64 power of two.

Nothing here branches, so every lane can have its own exponent. Kernels that add one scalar at a time are better served
by a branch, and use `general.coarse_float`.
"""

from typing import Any

from seqhmm.kernels.compiler.jit import inline
from seqhmm.kernels.compiler.simd import float_bits, fma, maximum, power_of_two, select, splat

FRACTION_BITS = 52  # of a float64; its exponent lies above them
EXPONENT_BIAS = 1023
VANISHING = -EXPONENT_BIAS  # the lowest exponent that `power_of_two` takes; it gives 0
ABSENT = -(2**56)  # the exponent of 0; a few of them can be added without overflow

ExtendedFloat = tuple[Any, Any]  # a vector of mantissas and one of exponents


@inline
def normalised(a: ExtendedFloat, lanes: tuple) -> ExtendedFloat:
    """The same values with each mantissa in [1, 2), or 0 with the exponent ABSENT."""
    mantissas, exponents = a
    excess = (float_bits(mantissas) >> splat(FRACTION_BITS, lanes)) - splat(EXPONENT_BIAS, lanes)
    new_exponents = select(mantissas > splat(0.0, lanes), exponents + excess, splat(ABSENT, lanes))
    return mantissas * power_of_two(splat(0, lanes) - excess), new_exponents


@inline
def times(a: ExtendedFloat, b: ExtendedFloat) -> ExtendedFloat:
    """The product, not normalised."""
    a_mantissas, a_exponents = a
    b_mantissas, b_exponents = b
    return a_mantissas * b_mantissas, a_exponents + b_exponents


@inline
def plus(a: ExtendedFloat, b: ExtendedFloat, lanes: tuple) -> ExtendedFloat:
    """The sum, not normalised. Mantissas must be 0 with an ABSENT exponent, or within a few hundred bits of 1."""
    a_mantissas, a_exponents = a
    b_mantissas, b_exponents = b
    top = maximum(a_exponents, b_exponents)
    a_scale = power_of_two(maximum(a_exponents - top, splat(VANISHING, lanes)))
    b_scale = power_of_two(maximum(b_exponents - top, splat(VANISHING, lanes)))
    return fma(a_mantissas, a_scale, b_mantissas * b_scale), top
