"""FASTA and FASTQ records as they stood in their file."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from seqhmm.kernels.constants import LETTERS_END, RECORD_END, RECORD_START
from seqhmm.sequences.strings import offsets_of


class RecordTexts(NamedTuple):
    """The bytes of some records.

    Attributes:
        text: With the spare room at its end that the kernels need.
        extents: A row (RECORD_START, LETTERS_END, RECORD_END) of positions in the text for each record. All three are
            at the edges of lines.
        is_empty: Per record, whether it has no residues.
    """

    text: np.ndarray
    extents: np.ndarray
    is_empty: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence["RecordTexts"]) -> "RecordTexts":
        """Put parts end to end, each from its first record on, so that text which was cut off does not pile up."""
        starts = [part.extents[:, RECORD_START].min(initial=len(part.text)) for part in parts]
        texts = [part.text[start:] for part, start in zip(parts, starts, strict=True)]
        shifts = offsets_of(texts)[:-1] - starts
        extents = [part.extents + shift for part, shift in zip(parts, shifts, strict=True)]
        return cls(np.concatenate(texts), np.concatenate(extents), np.concatenate([part.is_empty for part in parts]))

    @property
    def has_qualities(self) -> np.ndarray:
        """Per record, whether it is FASTQ."""
        return self.extents[:, LETTERS_END] < self.extents[:, RECORD_END]

    def take(self, records: np.ndarray | slice) -> "RecordTexts":
        """Select records. They share the text."""
        return RecordTexts(self.text, self.extents[records], self.is_empty[records])
