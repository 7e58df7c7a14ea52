"""The stretches between stop codons, and their amino acids.

Both strands are read off the plus strand's codes, through the tables of `sequences.genetic_codes.codon_table`.
"""

import numpy as np

from seqhmm.kernels.compiler.jit import inline, kernel
from seqhmm.kernels.compiler.simd import get, put, signed
from seqhmm.kernels.constants import CODON, START, STOP

FRAMES = 2 * CODON  # those of the plus strand come first
STRETCH = np.dtype([("span", np.int64), ("minus", np.int64), ("start", np.int64), ("stop", np.int64)])
UNOPENED = -1


@inline
def _look_up(table: np.ndarray, minus: int, codes: np.ndarray, position: int) -> int:
    cell = minus
    for i in range(CODON):
        cell = cell * table.shape[1] + signed(get(codes, position + i))
    return get(table, cell)


@inline
def _earliest(next_starts: np.ndarray) -> int:
    frame = 0
    for other in range(1, FRAMES):
        if next_starts[other] < next_starts[frame]:
            frame = other
    return frame


@kernel
def find_stretches(
    codes: np.ndarray,
    spans: np.ndarray,
    is_read: np.ndarray,
    is_stop: np.ndarray,
    fewest_codons: int,
    span: int,
    next_starts: np.ndarray,
    found: np.ndarray,
) -> tuple[int, int]:
    """Fill `found` with stretches, by span and start. Give their count, and the span at which to go on.

    is_read (spans, strands)  which strands of each span are wanted
    next_starts (FRAMES,)     where each frame of that span goes on, or UNOPENED; kept from call to call
    """
    count = 0
    while span < len(spans) and count < len(found):
        end = spans[span, STOP]
        if next_starts[0] == UNOPENED:
            for frame in range(FRAMES):
                next_starts[frame] = spans[span, START] + frame % CODON if is_read[span, frame // CODON] else end
        frame = _earliest(next_starts)
        minus = frame // CODON
        start = stop = next_starts[frame]
        if start + CODON * fewest_codons > end:
            next_starts[0] = UNOPENED
            span += 1
            continue
        while stop + CODON <= end and not _look_up(is_stop, minus, codes, stop):
            stop += CODON
        next_starts[frame] = stop + CODON
        if stop - start >= CODON * fewest_codons:
            stretch = found[count]
            stretch.span = span
            stretch.minus = minus
            stretch.start = start
            stretch.stop = stop
            count += 1
    return count, span


@kernel
def translate(codes: np.ndarray, stretches: np.ndarray, table: np.ndarray, residues: np.ndarray) -> None:
    """Write the amino acids of the stretches end to end, each in the order in which its strand is read."""
    written = 0
    for number in range(len(stretches)):
        stretch = stretches[number]
        minus = stretch.minus
        first = stretch.stop - CODON if minus else stretch.start
        step = -CODON if minus else CODON
        codons = (stretch.stop - stretch.start) // CODON
        for i in range(codons):
            put(residues, written + i, _look_up(table, minus, codes, first + i * step))
        written += codons
