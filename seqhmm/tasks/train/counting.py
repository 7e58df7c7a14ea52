"""Models from counts of known states: Markov chains, and the starting points of Baum-Welch."""

from collections.abc import Iterable

import numpy as np

from seqhmm.api.hmm import HMM
from seqhmm.errors import InputError
from seqhmm.kernels.general import counts as tallies
from seqhmm.kernels.general.emissions import SLACK
from seqhmm.models.emission_tables import rows_of_length, shorter_rows
from seqhmm.sequences.alphabet import Alphabet
from seqhmm.sequences.batch import Batch
from seqhmm.sequences.spans import records

BY_PHASE = np.empty(0, np.uint16)
SMALLEST = np.finfo(float).smallest_subnormal


def zero_counts(states: int, alphabet: Alphabet, order: int) -> np.ndarray:
    """An array (states, contexts of all lengths, letters)."""
    return np.zeros((states, shorter_rows(alphabet.size, order + 1), alphabet.size))


def count_kmers(batch: Batch, path: np.ndarray, order: int, counts: np.ndarray) -> None:
    """Count each residue after its longest context, for its state on the path or BY_PHASE."""
    kmers = np.empty(tallies.BLOCK + SLACK, np.int32)
    # A reverse complement ends where its record starts, so that is what its phases are counted from.
    first_phases = -np.diff(batch.offsets) % len(counts) if batch.is_reversed else np.zeros(batch.records, np.int64)
    tallies.count_known(batch.codes, records(batch.offsets), path, first_phases, order, kmers, counts)


def pooled(counts: np.ndarray, order: int) -> np.ndarray:
    """One state's counts, with each residue counted after every suffix of its context too.

    The starts of records alone are too few to learn from, and unlike the starts of windows.
    """
    letters = counts.shape[1]
    counts = counts.copy()
    for length in reversed(range(order)):
        longer = counts[rows_of_length(letters, length + 1)]
        counts[rows_of_length(letters, length)] += longer.reshape(letters, -1, letters).sum(axis=0)
    return counts


def to_probabilities(counts: np.ndarray, unseen: np.ndarray) -> np.ndarray:
    """Normalise the last axis. A row without counts is taken from `unseen`."""
    totals = counts.sum(axis=-1, keepdims=True)
    return np.where(totals > 0, counts / np.where(totals > 0, totals, 1), unseen)


def estimate(counts: np.ndarray, pseudocounts: np.ndarray | float, unseen: np.ndarray) -> np.ndarray:
    """As `to_probabilities`, but what has a pseudocount cannot become zero, even by underflow."""
    return np.maximum(to_probabilities(counts + pseudocounts, unseen), SMALLEST * (pseudocounts > 0))


def emit_keys(table: np.ndarray, order: int) -> dict:
    """A state's keys for a table (contexts, letters)."""
    return {"order": order, "emit": table if order else table[0]}


def phase_rings(period: int, both_strands: bool) -> list[list[str]]:
    """The names of a chain's states, in the order that they emit in. The minus strand meets the phases backwards."""
    if period == 1:
        return [["chain"]]
    plus = [f"phase{phase}" for phase in range(1, period + 1)]
    return [plus, [f"{name} (-)" for name in reversed(plus)]] if both_strands else [plus]


def train_chain(
    batches: Iterable[Batch], alphabet: Alphabet, order: int, rings: list[list[str]], pseudocount: float, name: str
) -> HMM:
    """A chain that starts in any state of its `phase_rings`. Turned batches are counted for the last ring."""
    counts = [zero_counts(len(ring), alphabet, order) for ring in rings]
    for batch in batches:
        count_kmers(batch, BY_PHASE, order, counts[-1] if batch.is_reversed else counts[0])
        del batch  # or it would stay in memory while the next one is read
    if not counts[0][:, rows_of_length(alphabet.size, order)].any():
        raise InputError(f"nothing to train {name!r} on: no run of {order + 1} unambiguous residues")
    states = {}
    for ring, own in zip(rings, counts, strict=True):
        for phase, state in enumerate(ring):
            table = estimate(pooled(own[phase], order), pseudocount, alphabet.background[: alphabet.size])
            states[state] = emit_keys(table, order) | {"next": {ring[(phase + 1) % len(ring)]: 1}}
    return HMM(name=name, alphabet=alphabet, begin=dict.fromkeys(states, 1 / len(states)), states=states)
