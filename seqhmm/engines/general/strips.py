"""Matrices in the form that `kernels.general.strips` reads."""

import math

import numpy as np

from seqhmm.kernels.compiler.aligned import aligned_zeros
from seqhmm.kernels.general.strips import STRIP


def strip_width(states: int) -> int:
    """The number of states, padded to whole strips."""
    return math.ceil(states / STRIP) * STRIP


def in_strips(matrices: np.ndarray) -> np.ndarray:
    """Lay out (matrices, N, columns) as (matrices, strips, N, STRIP), padded with zeros."""
    count, states, columns = matrices.shape
    width = strip_width(columns)
    padded = np.pad(matrices, [(0, 0), (0, 0), (0, width - columns)])
    strips = aligned_zeros((count, width // STRIP, states, STRIP))
    strips[:] = padded.reshape(count, states, -1, STRIP).swapaxes(1, 2)
    return strips
