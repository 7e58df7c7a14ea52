"""Rows saved between blocks of a matrix, so that a long one can be computed again block by block."""

import numpy as np

from seqhmm.kernels.compiler.jit import inline


@inline
def copy(source: np.ndarray, target: np.ndarray, count: int) -> None:
    """Copy the first items of a flat array."""
    for i in range(count):
        target[i] = source[i]


@inline
def save(cells: np.ndarray, specials: np.ndarray, checkpoint: np.ndarray) -> None:
    """Put a row into one float64 checkpoint."""
    copy(cells, checkpoint, len(cells))
    copy(specials, checkpoint[len(cells) :], len(specials))


@inline
def restore(checkpoint: np.ndarray, cells: np.ndarray, specials: np.ndarray) -> None:
    """Take a row from its checkpoint."""
    copy(checkpoint, cells, len(cells))
    copy(checkpoint[len(cells) :], specials, len(specials))


@inline
def rows_of_block(block: int, block_rows: int, length: int) -> tuple[int, int]:
    """Give the first row of a block, and the one after its last."""
    return block * block_rows, min((block + 1) * block_rows, length)
