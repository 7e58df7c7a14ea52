"""A HMMER3 profile as users hold it."""

from functools import cached_property
from typing import Any

import numpy as np

from seqhmm.engines.profiles import ProfileGroup
from seqhmm.errors import ModelError, OptionError, unknown
from seqhmm.models.definition import Definition
from seqhmm.models.profile import MODES, ProfileDefinition, log_null1
from seqhmm.parallel import ALONE, Workers


def check_mode(mode: str) -> None:
    if mode not in MODES:
        raise OptionError(unknown("mode", mode, MODES))


class Profile(ProfileDefinition):
    """A profile HMM, as `load` reads it from a HMMER3 file."""

    null = None
    has_end = True

    def __repr__(self) -> str:
        return f"<Profile {self.name!r}: {self.nodes} node{'s' * (self.nodes > 1)}, {self.alphabet}>"

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "kept"}

    @cached_property
    def kept(self) -> dict[Any, Any]:
        """Where tasks keep what they have prepared for this profile, for as long as it lives."""
        return {}

    def log_prob(self, sequence: object, mode: str = "local") -> float:
        """ln P(x) of one sequence, in nats. `seqhmm.score` gives HMMER's bits."""
        check_mode(mode)
        codes = self.alphabet.codes(sequence)
        return float(ProfileGroup([self], mode).log_probs(codes, np.array([[0, 0, len(codes)]]), ALONE)[0, 0])

    def log_length_probs(self, lengths: np.ndarray, workers: Workers = ALONE) -> np.ndarray:
        """What a null without an end state is given for the length: null1's term."""
        return log_null1(lengths)

    def check_null(self, null: Definition) -> None:
        null.alphabet.check_same(null.name, self.alphabet, self.name)

    def calibration(self, score: str = "FORWARD") -> tuple[float, float]:
        """The location and the slope of the tail of null scores."""
        if score not in self.statistics or not self.statistics[score][1] > 0:
            problem = "a STATS LOCAL line without a positive slope" if self.statistics else "no STATS LOCAL lines"
            raise ModelError(f"profile {self.name!r} has {problem}, so no p-values; build it again with `hmmbuild`")
        return self.statistics[score]

    def p_values(self, bits: np.ndarray) -> np.ndarray:
        """Of local multihit Forward scores, by the file's calibration."""
        tau, slope = self.calibration()
        return np.exp(np.minimum(-slope * (bits - tau), 0))
