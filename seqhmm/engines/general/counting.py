"""Counts of residues whose states are known (Durbin et al., section 3.3)."""

import numpy as np

from seqhmm.kernels.general.counts import BLOCK, count_known
from seqhmm.kernels.general.emissions import SLACK
from seqhmm.models.emission_tables import shorter_rows
from seqhmm.sequences.alphabet import Alphabet
from seqhmm.sequences.batch import Batch
from seqhmm.sequences.spans import records

_NO_PATH = np.empty(0, np.uint16)


def zero_counts(states: int, alphabet: Alphabet, order: int) -> np.ndarray:
    """Return empty emission counts (states, contexts of all lengths, letters)."""
    return np.zeros((states, shorter_rows(alphabet.size, order + 1), alphabet.size))


def count_emissions(batch: Batch, order: int, counts: np.ndarray, *, path: np.ndarray = _NO_PATH) -> None:
    """Add each unambiguous residue to `counts`, after its longest context.

    Its state is that of `path`, or without one its phase: its position in the record, modulo the number of states.
    """
    kmers = np.empty(BLOCK + SLACK, np.int32)
    # A reverse complement ends where its record starts, so that is what its phases are counted from.
    first_phases = -np.diff(batch.offsets) % len(counts) if batch.is_reversed else np.zeros(batch.records, np.int64)
    count_known(batch.codes, records(batch.offsets), path, first_phases, order, kmers, counts)
