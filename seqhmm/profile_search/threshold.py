"""Which pairs of sequence and profile are significant."""

from collections import Counter

import numpy as np

from seqhmm.api.profile import Profile
from seqhmm.errors import InputError, ModelError, OptionError, check_number, unknown
from seqhmm.sequences.batch import Shard

CUTOFFS = ("ga", "tc", "nc")

Numbers = np.ndarray | float


class Threshold:
    """For one search. An E-value needs the number of targets, which may be known only at the end."""

    def __init__(self, max_evalue: float | None, cutoff: str | None, targets: int | None, both_strands: bool) -> None:
        check_number("max-evalue", max_evalue, 0, whole=False, optional=True)
        check_number("targets", targets, 1, 10**18, optional=True)
        if cutoff is not None and cutoff not in CUTOFFS:
            raise OptionError(unknown("cutoff", cutoff, CUTOFFS))
        if cutoff and max_evalue is not None:
            raise OptionError("--max-evalue and --cutoff exclude each other")
        self._max_evalue, self.cutoff, self.both_strands = max_evalue or 0, cutoff, both_strands
        self._targets, self._counting = targets or 0, targets is None
        self._shards_read = Counter[Shard]()
        self._splits_read = Counter[str]()  # how often each split's input is part of this one

    def check(self, profile: Profile) -> None:
        if self.cutoff and self.cutoff not in profile.cutoffs:
            raise ModelError(f"profile {profile.name!r} has no {self.cutoff.upper()} line")
        for score in "MSV", "FORWARD":
            profile.calibration(score)

    def count(self, targets: int) -> None:
        self._targets += targets * self._counting

    def count_shard(self, shard: Shard, targets: int | None) -> None:
        """Count the `targets` of the input that a shard was cut from, once for all its shards."""
        if self._counting and targets is None:
            raise InputError(
                "the shard was split with other windows or regions; split it with these, or give --targets"
            )
        self._shards_read[shard] += 1
        if self._shards_read[shard] > self._splits_read[shard.split]:
            self._splits_read[shard.split] += 1
            self.count(targets or 0)

    def lacks_shards(self) -> bool:
        """Whether some shard was read without all the others of its split."""
        read = Counter(shard.split for shard in self._shards_read.elements())
        return any(read[shard.split] < shard.shards * self._splits_read[shard.split] for shard in self._shards_read)

    def e_values(self, p_values: Numbers) -> Numbers:
        """By the targets counted so far; each strand is one more try."""
        return p_values * self._targets * (1 + self.both_strands)

    def passes(self, profile: Profile, bits: Numbers) -> np.ndarray | bool:
        if self.cutoff:
            return bits >= profile.cutoffs[self.cutoff][0]
        p_values = profile.p_values(np.asarray(bits))
        return (self.e_values(p_values) <= self._max_evalue) & (p_values < 1)  # 1 stands for any poor score
