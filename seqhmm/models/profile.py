"""The parameters of a HMMER3 profile."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from seqhmm.kernels.profile import forward
from seqhmm.sequences.alphabet import Alphabet

MAX_NODES = 100_000
MODES = ("local", "unihit", "glocal", "glocal-unihit")


@dataclass(frozen=True, eq=False, repr=False)
class ProfileDefinition:
    """A profile of M nodes. Its tables are float32, as in HMMER, which keeps all of Pfam well under a gigabyte.

    Attributes:
        odds: (M, codes) match emissions over the background; an ambiguity code has its letters' mean log-odds.
        transitions: (M + 1, 7) MM, MI, MD, IM, II, DM and DD of each node from 0.
        statistics: The location and the slope of the null scores, under "MSV", "VITERBI" and "FORWARD".
        cutoffs: The sequence and domain thresholds in bits, under "ga", "tc" and "nc".
    """

    name: str
    alphabet: Alphabet
    odds: np.ndarray
    transitions: np.ndarray
    accession: str = ""
    description: str = ""
    statistics: dict[str, tuple[float, float]] = field(default_factory=dict)
    cutoffs: dict[str, tuple[float, float]] = field(default_factory=dict)

    @property
    def nodes(self) -> int:
        return len(self.odds)

    @cached_property
    def local_ends(self) -> np.ndarray:
        """(2, M): the weights of entering and of leaving at each match state."""
        ends = np.empty((2, self.nodes))
        forward.local_ends(self.transitions, ends[0], ends[1])
        return ends


def match_odds(alphabet: Alphabet, log_emissions: np.ndarray) -> np.ndarray:
    """From ln e_k of the letters, the odds of every code."""
    letters, background = alphabet.size, alphabet.background[: alphabet.size]
    scores = np.empty((len(log_emissions), len(alphabet.members)))
    scores[:, :letters] = np.maximum(log_emissions, -1e9) - np.log(background)  # 0 * -inf would be NaN
    shares = alphabet.members[letters:] * background / alphabet.background[letters:, None]
    scores[:, letters:] = np.einsum("kx,cx->kc", scores[:, :letters], shares)
    if alphabet.stop >= 0:
        scores[:, alphabet.stop] = -np.inf
    return np.exp(scores).astype(np.float32)


def log_null1(lengths: np.ndarray) -> np.ndarray:
    """ln P(L) under HMMER's null1: geometric, with its mean set to L."""
    return -lengths * np.log1p(1 / np.maximum(lengths, 1)) - np.log1p(lengths)
