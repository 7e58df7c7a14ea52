"""Products of vectors with a matrix that is stored in strips of columns, so that several vectors share each load.

Every entry is summed in the order of the matrix's rows, so it does not depend on which other vectors there are.
"""

import numpy as np

from seqhmm.kernels.compiler.jit import inline, kernel, subroutine
from seqhmm.kernels.compiler.simd import REGISTER_BYTES, fma, get, load, local_vectors, splat, store

_FLOAT_BYTES = 8
STRIP = 2 * REGISTER_BYTES // _FLOAT_BYTES  # columns in two registers
LANES = (0,) * STRIP

# A tile's vectors times its strips is four, which keeps eight registers of sums in flight.
_ONE, _TWO, _FOUR = (0,), (0,) * 2, (0,) * 4


@inline
def _tile(
    strips: np.ndarray,
    first_strip: int,
    source: np.ndarray,
    rows: np.ndarray,
    first_row: int,
    count: int,
    target: np.ndarray,
    high: tuple,
    wide: tuple,
) -> None:
    """Multiply len(high) vectors by len(wide) strips. Past the last of either, that one is taken again."""
    last_strip = len(strips) - 1
    depth = strips.shape[1]
    zeros = splat(0.0, STRIP)
    sums = local_vectors(zeros, _FOUR)
    for i in range(len(_FOUR)):
        store(sums, i * STRIP, zeros)
    for k in range(depth):
        for j in range(len(wide)):
            a_k = load(strips, (min(first_strip + j, last_strip) * depth + k) * STRIP, STRIP)
            for i in range(len(high)):
                row = get(rows, min(first_row + i, count - 1))
                cell = (i * len(wide) + j) * STRIP
                store(
                    sums, cell, fma(splat(get(source, row * source.shape[1] + k), STRIP), a_k, load(sums, cell, STRIP))
                )
    for j in range(len(wide)):
        column = min(first_strip + j, last_strip) * STRIP
        for i in range(len(high)):
            row = get(rows, min(first_row + i, count - 1))
            store(target, row * target.shape[1] + column, load(sums, (i * len(wide) + j) * STRIP, STRIP))


@subroutine
def multiply(strips: np.ndarray, source: np.ndarray, rows: np.ndarray, count: int, target: np.ndarray) -> None:
    """Set target[r] = source[r] @ matrix for the first `count` of `rows`. `strips` is (width / STRIP, any, STRIP)."""
    rest = count % len(_FOUR)
    in_fours = count if rest > len(_TWO) else count - rest
    for strip in range(len(strips)):
        for first in range(0, in_fours, len(_FOUR)):
            _tile(strips, strip, source, rows, first, count, target, _FOUR, _ONE)
    if rest == len(_TWO):
        for strip in range(0, len(strips), len(_TWO)):
            _tile(strips, strip, source, rows, in_fours, count, target, _TWO, _TWO)
    elif rest == len(_ONE):
        for strip in range(0, len(strips), len(_FOUR)):
            _tile(strips, strip, source, rows, in_fours, count, target, _ONE, _FOUR)


@kernel
def multiply_rows(strips: np.ndarray, source: np.ndarray, rows: np.ndarray, target: np.ndarray) -> None:
    """`multiply` for engines. Unlike BLAS, it rounds alike at any number of threads."""
    multiply(strips, source, rows, len(rows), target)
