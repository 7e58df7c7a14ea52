"""Finding and translating the stretches between stop codons, a bounded number at a time."""

from collections.abc import Iterator

import numpy as np

from seqhmm.kernels import translation
from seqhmm.kernels.constants import CODON
from seqhmm.sequences.alphabet import PROTEIN
from seqhmm.support.arrays import offsets_from


def find_stretches(
    codes: np.ndarray, spans: np.ndarray, is_read: np.ndarray, table: np.ndarray, fewest_codons: int, at_once: int
) -> Iterator[tuple[np.ndarray, bool]]:
    """Yield tables of STRETCH by span and start, each with whether the spans are at their end.

    `is_read` (spans, strands) says which strands are wanted, and `table` is a `codon_table`.
    """
    is_stop = (table == PROTEIN.stop).view(np.uint8)
    next_starts = np.full(translation.FRAMES, translation.UNOPENED)
    span = 0
    while span < len(spans):
        found = np.empty(at_once, translation.STRETCH)
        count, span = translation.find_stretches(
            codes, spans, is_read, is_stop, fewest_codons, span, next_starts, found
        )
        if count:
            yield found[:count], span == len(spans)


def codon_counts(stretches: np.ndarray) -> np.ndarray:
    """Count the codons of each stretch."""
    return (stretches["stop"] - stretches["start"]) // CODON


def translate(codes: np.ndarray, stretches: np.ndarray, table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give the amino acids of the stretches end to end, and their offsets."""
    offsets = offsets_from(codon_counts(stretches))
    residues = np.empty(offsets[-1], PROTEIN.dtype)
    translation.translate(codes, stretches, table, residues)
    return residues, offsets
