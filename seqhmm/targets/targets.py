"""Targets: the records, windows or regions of a batch that are scored, and how each is read."""

import threading
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from seqhmm.engines.residues import reverse_complement
from seqhmm.kernels.constants import CODON
from seqhmm.sequences.alphabet import Alphabet
from seqhmm.sequences.batch import Batch
from seqhmm.sequences.spans import whole

Position = int | np.ndarray


class Orientation(NamedTuple):
    """How a target is read off its record. With arrays for fields, it says so for many.

    Attributes:
        frame: 1, 2 or 3 for codons in step with that base of the record's strand; 0 if nothing is translated.
    """

    minus: bool | np.ndarray
    frame: int | np.ndarray = 0

    def to_record(
        self, start: Position, end: Position, *, target_start: Position, target_end: Position
    ) -> tuple[np.ndarray, np.ndarray]:
        """Map a span of a target, counted as the model read it, to the record as it was given.

        All positions are 0-based and half-open; `target_start` and `target_end` count along the record.
        """
        width = np.where(self.frame, CODON, 1)
        first = np.where(self.minus, target_end - width * end, target_start + width * start)
        return first, first + width * (end - start)


PLUS = Orientation(minus=False)
MINUS = Orientation(minus=True)


class Strands:
    """A batch and, once it is needed, its reverse complement."""

    def __init__(self, batch: Batch, alphabet: Alphabet) -> None:
        self.batch = batch
        self._alphabet = alphabet
        self._minus: np.ndarray | None = None
        self._lock = threading.Lock()

    def codes(self, orientation: Orientation) -> np.ndarray:
        """Give the codes of the whole batch, read in this orientation."""
        if not orientation.minus:
            return self.batch.codes
        with self._lock:
            if self._minus is None:
                self._minus = reverse_complement(self.batch.codes, self._alphabet)
            return self._minus


@dataclass(frozen=True)
class Targets:
    """Some targets of one batch. Positions count along the record as it was given."""

    strands: Strands
    records: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    minus: np.ndarray  # where a region names the minus strand
    is_last: bool  # of its batch, which can be freed once these are scored

    def __len__(self) -> int:
        return len(self.records)

    @property
    def lengths(self) -> np.ndarray:
        """The residues that a model reads of each."""
        return self.ends - self.starts

    def oriented(
        self, orientation: Orientation, chosen: np.ndarray | slice = slice(None)
    ) -> tuple[np.ndarray, np.ndarray]:
        """Give the codes and the spans that an engine takes, for the chosen targets read in this orientation."""
        codes = self.strands.codes(orientation)
        origins = self.strands.batch.offsets[self.records[chosen]]
        starts = origins + self.starts[chosen]
        stops = origins + self.ends[chosen]
        if orientation.minus:  # the whole batch is reversed, so its last record comes first
            return codes, whole(len(codes) - stops, len(codes) - starts)
        return codes, whole(starts, stops)
