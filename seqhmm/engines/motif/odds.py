"""The mean odds of a motif's site over all its places in a sequence."""

from collections.abc import Sequence

import numpy as np

from seqhmm.engines.residues import count_codes
from seqhmm.kernels.compiler.aligned import aligned_zeros
from seqhmm.kernels.constants import STOP
from seqhmm.kernels.motif.odds import LANES, sum_odds
from seqhmm.models.motif import MotifDefinition
from seqhmm.sequences.alphabet import Alphabet
from seqhmm.sequences.spans import cut, lengths, tasks
from seqhmm.support.arrays import indices_by_key
from seqhmm.support.parallel import Workers

_CHUNK = 1 << 16  # residues


def _own_frequencies(codes: np.ndarray, spans: np.ndarray, alphabet: Alphabet) -> np.ndarray:
    """The frequencies of each span's letters. An ambiguity code is shared among its letters, and N left out."""
    shares = alphabet.members / alphabet.members.sum(axis=1, keepdims=True)
    shares[alphabet.any] = 0
    counts = np.einsum("sc,ck->sk", count_codes(codes, spans, alphabet), shares)
    return counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)


class _Group:
    """Up to LANES motifs of one width."""

    def __init__(self, motifs: Sequence[MotifDefinition], columns: np.ndarray) -> None:
        self.columns = columns
        alphabet = motifs[0].alphabet
        odds = np.array([alphabet.sum_over_codes(motifs[column].probabilities) for column in columns])
        odds /= alphabet.background
        # Each position is centred on 1, so that products have the whole range of a float on both sides.
        centres = np.sqrt(odds.max(axis=2) * odds.min(axis=2))
        self._log_centres = np.log(centres).sum(axis=1)
        self._odds = aligned_zeros((*odds.shape[1:], LANES))
        self._odds[..., : len(columns)] = (odds / centres[..., None]).transpose(1, 2, 0)
        self.width = len(self._odds)

    def log_means(self, codes: np.ndarray, spans: np.ndarray, factors: np.ndarray, workers: Workers) -> np.ndarray:
        """Give ln of the mean odds (spans, motifs). `factors` (spans, codes) turn the background into the null."""
        places = np.maximum(lengths(spans) - self.width + 1, 0)
        counts = lengths(spans) // _CHUNK + 1
        chunks, bounds = cut(spans, counts)
        chunks[:, STOP] = np.minimum(chunks[:, STOP] + self.width - 1, spans[:, STOP].repeat(counts))
        chunk_factors = factors.repeat(counts, axis=0)
        sums = np.empty((len(chunks), LANES))

        def run(task: slice) -> None:
            sum_odds(self._odds, chunk_factors[task], codes, chunks[task], sums[task])

        workers.each(run, tasks(chunks, cost=self.width))
        totals = np.add.reduceat(sums[:, : len(self.columns)], bounds[:-1])
        with np.errstate(divide="ignore"):
            return np.log(totals / np.maximum(places, 1)[:, None]) + self._log_centres


class MeanOdds:
    """Scores motifs against independent letters of these frequencies, or without any against each sequence's own."""

    def __init__(self, motifs: Sequence[MotifDefinition], frequencies: np.ndarray | None) -> None:
        self._alphabet = motifs[0].alphabet
        self._frequencies = frequencies
        self._count = len(motifs)
        self._groups = [
            _Group(motifs, columns[first : first + LANES])
            for columns in indices_by_key(np.array([motif.width for motif in motifs]))
            for first in range(0, len(columns), LANES)
        ]

    def log_odds(self, codes: np.ndarray, spans: np.ndarray, workers: Workers) -> np.ndarray:
        """Give ln of the mean odds (spans, motifs), which is -inf where no site fits."""
        alphabet = self._alphabet
        if self._frequencies is None:
            frequencies = _own_frequencies(codes, spans, alphabet)
        else:
            frequencies = np.tile(self._frequencies, (len(spans), 1))
        with np.errstate(divide="ignore"):  # for a code that the span lacks
            factors = alphabet.background / alphabet.sum_over_codes(frequencies)
        log_odds = np.empty((len(spans), self._count))

        def run(group: _Group) -> None:
            log_odds[:, group.columns] = group.log_means(codes, spans, factors, workers)

        workers.each(run, self._groups if len(spans) else [])
        return log_odds
