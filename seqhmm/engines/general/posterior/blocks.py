"""Sequences cut into blocks for Forward-Backward."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from seqhmm.sequences.spans import cut, lengths

BLOCK_CELLS = 1 << 18

Use = Callable[[int, np.ndarray], object]
"""Takes the position in the codes of a block, and its posteriors (residues, at least N). A block can come again."""


class Blocks:
    """Sequences in pieces of at most `size` residues; that may be a size for each sequence.

    Attributes:
        pieces: Rows (origin, start, stop, end): a span, and where its sequence ends.
        bounds: Where each sequence's run of pieces starts.
        tasks: Segments of pieces that lie end to end, each of less than twice the size.
    """

    def __init__(self, whole: np.ndarray, size: int | np.ndarray) -> None:
        counts = np.maximum(-(-lengths(whole) // size), 1)
        pieces, self.bounds = cut(whole, counts)
        self.pieces = np.column_stack([pieces, whole[:, 2].repeat(counts)])
        starts, stops = pieces[:, 1], pieces[:, 2]
        places = (starts - starts[0]) // np.min(size)
        cuts = np.flatnonzero((places[1:] != places[:-1]) | (starts[1:] != stops[:-1])) + 1
        self.tasks = [slice(*task) for task in pairwise([0, *cuts.tolist(), len(pieces)])]

    def span(self, task: slice) -> slice:
        """A task's residues."""
        return slice(self.pieces[task.start, 1], self.pieces[task.stop - 1, 2])
