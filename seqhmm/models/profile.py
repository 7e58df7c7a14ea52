"""The parameters of a HMMER3 profile, and the formulas that its scores share."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from seqhmm.sequences.alphabet import Alphabet

MAX_NODES = 100_000
MODES = ("local", "unihit", "glocal", "glocal-unihit")

_LOG_ZERO = -1e9  # stands for ln 0 in a weighted mean, where 0 * -inf would be NaN


class Tail(NamedTuple):
    """The distribution of null scores in bits: Gumbel for MSV and Viterbi, exponential for Forward."""

    location: float
    slope: float


class Cutoff(NamedTuple):
    """A curated threshold in bits."""

    sequence: float
    domain: float


@dataclass(frozen=True, eq=False, repr=False)
class ProfileDefinition:
    """A profile of M nodes over K letters. Probabilities are float32, as in HMMER.

    Attributes:
        match_emissions: (M, K), for nodes 1 to M.
        transitions: (M + 1, 7): MM, MI, MD, IM, II, DM and DD of nodes 0 to M.
        insert_emissions: (M + 1, K), for nodes 0 to M; None for the background. Scores ignore them, as HMMER's do.
        composition: (K,), the mean emissions; None if the file has no COMPO line.
        max_length: HMMER's MAXL, the longest match that a nucleotide search expects; None if it is not given.
        statistics: The null scores' distribution, under "MSV", "VITERBI" and "FORWARD".
        cutoffs: The thresholds under "ga", "tc" and "nc".
    """

    name: str
    alphabet: Alphabet
    match_emissions: np.ndarray
    transitions: np.ndarray
    insert_emissions: np.ndarray | None = None
    composition: np.ndarray | None = None
    max_length: int | None = None
    accession: str = ""
    description: str = ""
    statistics: dict[str, Tail] = field(default_factory=dict)
    cutoffs: dict[str, Cutoff] = field(default_factory=dict)

    @property
    def nodes(self) -> int:
        """The number of match states, M."""
        return len(self.match_emissions)

    @property
    def odds(self) -> np.ndarray:
        """(M, codes): the match emissions over the background."""
        return np.ascontiguousarray(np.exp(match_scores(self.alphabet, self.match_emissions)).T)


def match_scores(alphabet: Alphabet, emissions: np.ndarray) -> np.ndarray:
    """Compute the log-odds (codes, nodes) of match emissions (nodes, K), in nats and float32.

    An ambiguity code gets the mean of its letters' log-odds, weighted by the background. A stop matches nothing.
    """
    letters = alphabet.size
    background = alphabet.background[:letters]
    scores = np.empty((len(alphabet.members), len(emissions)), np.float32)
    of_letters = scores[:letters]
    np.divide(emissions.T, background[:, None].astype(np.float32), out=of_letters)
    with np.errstate(divide="ignore"):
        np.log(of_letters, out=of_letters)
    np.maximum(of_letters, _LOG_ZERO, out=of_letters)
    shares = alphabet.members[letters:] * background / alphabet.background[letters:, None]
    np.einsum("cx,xk->ck", shares.astype(np.float32), of_letters, out=scores[letters:])
    if alphabet.stop >= 0:
        scores[alphabet.stop] = _LOG_ZERO
    return scores


def log_null1(lengths: np.ndarray) -> np.ndarray:
    """Compute ln P(L) under HMMER's null1: geometric, with its mean set to L."""
    return -lengths * np.log1p(1 / np.maximum(lengths, 1)) - np.log1p(lengths)
