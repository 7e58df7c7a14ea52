"""Steps of scaled Forward (Durbin et al., section 3.2) for many states or higher orders.

The streams share each load of the transition matrix. Plain twin: `seqhmm.reference.general.forward`.
"""

from typing import NamedTuple

import numpy as np

from seqhmm.kernels.compiler.simd import REGISTER_BYTES, fma, get, load, splat, store
from seqhmm.kernels.general.emissions import IDLE, Emissions, find_rows
from seqhmm.kernels.general.forward import BLOCK, STREAMS

_FLOAT_BYTES = 8
STRIP = 2 * REGISTER_BYTES // _FLOAT_BYTES  # columns in two registers; for four streams that keeps eight sums in flight


class DenseMatrix(NamedTuple):
    """A model for `forward.forward` whose step takes one residue."""

    strips: np.ndarray  # (width / STRIP, N, STRIP): a_kl in strips of columns
    emissions: Emissions | None
    rows: np.ndarray  # (any, width), as `find_rows` wants them
    lanes: tuple  # of length STRIP

    def width(self) -> int:
        """The number of states, padded to whole strips."""
        return self.rows.shape[1]

    def plan(
        self, codes: np.ndarray, origin: int, position: int, stop: int, steps: np.ndarray, slot: int
    ) -> tuple[int, int]:
        """Look up the emissions of up to BLOCK residues. Return their count and the position after them."""
        count = min(BLOCK, stop - position)
        find_rows(self.emissions, codes, origin, position, count, steps, slot, self.rows)
        return count, position + count

    def step(self, f: np.ndarray, active: int, steps: np.ndarray, cursors: np.ndarray, offset: int) -> None:
        """Take each active stream's step at `offset` from its cursor."""
        states = self.strips.shape[1]
        width = f.shape[1]
        sums = STREAMS * width  # the second half of f receives sum_k f_k * a_kl
        for l in range(0, width, STRIP):
            for row in range(0, active * width, 4 * width):  # four streams at a time
                s0 = s1 = s2 = s3 = splat(0.0, STRIP)
                for k in range(states):
                    a_k = load(self.strips, l * states + k * STRIP, STRIP)
                    s0 = fma(splat(get(f, row + k), STRIP), a_k, s0)
                    s1 = fma(splat(get(f, row + width + k), STRIP), a_k, s1)
                    s2 = fma(splat(get(f, row + 2 * width + k), STRIP), a_k, s2)
                    s3 = fma(splat(get(f, row + 3 * width + k), STRIP), a_k, s3)
                store(f, sums + row + l, s0)
                store(f, sums + row + width + l, s1)
                store(f, sums + row + 2 * width + l, s2)
                store(f, sums + row + 3 * width + l, s3)
        for s in range(active):
            e_x = get(steps, get(cursors, s) + offset)
            if e_x != IDLE:
                for l in range(0, width, STRIP):
                    emitted = load(f, sums + s * width + l, STRIP) * load(self.rows, e_x * width + l, STRIP)
                    store(f, s * width + l, emitted)
