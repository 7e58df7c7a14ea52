"""Parts of the records of a batch on either strand, as engines take them."""

import threading
from dataclasses import dataclass

import numpy as np

from seqhmm.engines.residues import reverse_complement
from seqhmm.sequences.alphabet import Alphabet
from seqhmm.sequences.batch import Batch
from seqhmm.sequences.spans import whole


class Strands:
    """A batch and, once it is needed, its reverse complement."""

    def __init__(self, batch: Batch, alphabet: Alphabet) -> None:
        self.batch, self._alphabet = batch, alphabet
        self._minus: np.ndarray | None = None
        self._lock = threading.Lock()

    def codes(self, minus: bool) -> np.ndarray:
        if not minus:
            return self.batch.codes
        with self._lock:
            if self._minus is None:
                self._minus = reverse_complement(self.batch.codes, self._alphabet)
            return self._minus


@dataclass(frozen=True)
class Targets:
    """Parts of the records of one batch. Positions count along the record as it was read."""

    strands: Strands
    records: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    minus: np.ndarray  # where a region names the minus strand
    is_last: bool  # of its batch, which can be freed once these are scored

    def __len__(self) -> int:
        return len(self.records)

    def on_strand(self, minus: bool, chosen: np.ndarray | slice = slice(None)) -> tuple[np.ndarray, np.ndarray]:
        """The codes and the spans that an engine takes."""
        codes, origins = self.strands.codes(minus), self.strands.batch.offsets[self.records[chosen]]
        starts, stops = origins + self.starts[chosen], origins + self.ends[chosen]
        return codes, whole(len(codes) - stops, len(codes) - starts) if minus else whole(starts, stops)
