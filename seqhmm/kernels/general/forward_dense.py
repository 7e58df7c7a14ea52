"""Steps of scaled Forward (Durbin et al., section 3.2) for many states or higher orders.

The streams whose steps need the same matrix share each load of it. Plain twin: `seqhmm.reference.general.forward`.
"""

from typing import NamedTuple

import numpy as np

from seqhmm.kernels.compiler.jit import inline
from seqhmm.kernels.compiler.simd import get, load, put, signed, store
from seqhmm.kernels.general.emissions import FIRST_ROW, IDLE, Emissions, find_rows
from seqhmm.kernels.general.forward import BLOCK
from seqhmm.kernels.general.strips import STRIP, multiply

SINGLE = 0  # the matrix for one residue
FIRST_PAIR = 1  # that for a pair whose first code is 0
_MATRIX_BITS = 3  # the low bits of a step; the others are the row for its last residue
_MATRIX_MASK = (1 << _MATRIX_BITS) - 1


class DenseMatrix(NamedTuple):
    """A model for `forward.forward` whose step takes a residue y, or a pair x y: f to f A E(y), or f A E(x) A E(y)."""

    strips: np.ndarray  # (matrices, width / STRIP, N, STRIP): A, and then A E(x) A for the first few codes x, or none
    emissions: Emissions | None
    rows: np.ndarray  # (any, width), as `find_rows` wants them
    group: np.ndarray  # (streams,) scratch
    lanes: tuple  # of length STRIP

    def width(self) -> int:
        """The number of states, padded to whole strips."""
        return self.rows.shape[1]

    def plan(
        self, codes: np.ndarray, origin: int, position: int, stop: int, steps: np.ndarray, slot: int
    ) -> tuple[int, int]:
        """Cut residues into up to BLOCK steps. Return their count and the position after them."""
        if len(self.strips) > FIRST_PAIR:
            return _plan_pairs(len(self.strips), codes, position, stop, steps, slot)
        count = min(BLOCK, stop - position)
        find_rows(self.emissions, codes, origin, position, count, steps, slot, self.rows)
        for i in range(slot, slot + count):
            put(steps, i, get(steps, i) << _MATRIX_BITS | SINGLE)
        return count, position + count

    def step(self, f: np.ndarray, active: int, steps: np.ndarray, cursors: np.ndarray, offset: int) -> None:
        """Take each active stream's step at `offset` from its cursor."""
        width = f.shape[1]
        sums = f[len(cursors) :]
        for matrix in range(len(self.strips)):
            count = 0
            for s in range(active):
                step = get(steps, get(cursors, s) + offset)
                put(self.group, count, s)
                count += (step != IDLE) & (step & _MATRIX_MASK == matrix)
            if count:
                multiply(self.strips[matrix], f, self.group, count, sums)
        for s in range(active):
            step = get(steps, get(cursors, s) + offset)
            if step != IDLE:
                e_y = (step >> _MATRIX_BITS) * width
                for l in range(0, width, STRIP):
                    store(f, s * width + l, load(sums, s * width + l, STRIP) * load(self.rows, e_y + l, STRIP))


@inline
def _plan_pairs(
    matrices: int, codes: np.ndarray, position: int, stop: int, steps: np.ndarray, slot: int
) -> tuple[int, int]:
    """`plan` for a model of order 0. A code that has no matrix is a step of its own."""
    count = 0
    while count < BLOCK and position < stop:
        matrix = FIRST_PAIR + signed(get(codes, position))
        if matrix < matrices and position + 1 < stop:
            position += 1
        else:
            matrix = SINGLE
        put(steps, slot + count, (FIRST_ROW + signed(get(codes, position))) << _MATRIX_BITS | matrix)
        position += 1
        count += 1
    return count, position
