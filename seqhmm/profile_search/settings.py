"""How a search filters and scores. The defaults are HMMER's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from seqhmm.models.profile import ProfileDefinition
from seqhmm.models.profile_set import ProfileSet
from seqhmm.sequences.alphabet import Alphabet

DEFAULT_SEED = 42

_WORD = 0xFFFFFFFF
_SEED_COMPANIONS = 87654321, 12345678
_MIXING_SHIFTS = -13, 8, -13, -12, 16, -5, -3, 10, -15  # negative ones are to the right


@dataclass(frozen=True)
class Settings:
    """The pipeline's switches. A filter passes what has at most its p-value, so 1 turns it off."""

    msv_p: float = 0.02
    viterbi_p: float = 1e-3
    forward_p: float = 1e-5
    bias_filter: bool = True
    null2: bool = True
    seed: int = DEFAULT_SEED
    window_length: int | None = None  # for nucleotides, instead of each profile's MAXL


def default_settings(alphabet: Alphabet, filters: bool = True) -> Settings:
    """Give the settings of hmmsearch or nhmmer. Without `filters` they are those of HMMER's `--max`."""
    if filters:
        return Settings(viterbi_p=3e-3, forward_p=3e-5) if alphabet.has_strands else Settings()
    unfiltered = Settings(viterbi_p=1, forward_p=1, bias_filter=False)
    return unfiltered if alphabet.has_strands else replace(unfiltered, msv_p=1)  # nhmmer still needs its seeds


def first_random_state(seed: int) -> int:
    """Hash a seed into the state that HMMER's generator starts from, by the mix of Jenkins's 1996 hash."""
    words = [seed & _WORD, *_SEED_COMPANIONS]
    for step, shift in enumerate(_MIXING_SHIFTS):
        own, following, previous = (words[(step + offset) % 3] for offset in range(3))
        shifted = previous << shift if shift > 0 else previous >> -shift
        words[step % 3] = ((own - following - previous) ^ shifted) & _WORD
    return words[-1] or DEFAULT_SEED


def least_bits(profiles: Sequence[ProfileDefinition], score: str, p_value: float) -> np.ndarray:
    """Compute for each profile the "MSV", "VITERBI" or "FORWARD" score that has this p-value."""
    location, slope = ProfileSet.of(profiles).tails(score)
    if p_value >= 1:
        return np.full(len(profiles), -np.inf)
    with np.errstate(divide="ignore"):
        if score == "FORWARD":
            return location - np.log(p_value) / slope
        return location - np.log(-np.log1p(-p_value)) / slope
