"""Unambiguous stand-ins for sequences with ambiguity codes.

The null distribution of a score depends on where the unknown positions are, and only that without any is simulated. So
a sequence's p-value is that of a stand-in which, if the sequence came from the null, is a whole draw from the null too.
"""

from functools import cached_property

import numpy as np

from seqhmm.api.hmm import HMM
from seqhmm.engines.general.filling import Filler
from seqhmm.engines.residues import masked
from seqhmm.models.general import fingerprint

WHOLE_RUNS = np.iinfo(np.int64).max

CHAIN_MEMORY = 32  # residues after which a Markov chain is taken to have forgotten its context


def is_independent(model: HMM) -> bool:
    """Whether the model draws every letter from one distribution."""
    return len(model.emitting_states) == 1 and not model.order


def is_markov_chain(model: HMM) -> bool:
    """Whether the model has one state, or one for each letter, which is a first-order chain by another name."""
    if len(model.emitting_states) == 1:
        return True
    if model.order or model.has_end:
        return False
    emitted = np.concatenate(model.emission_tables) > 0
    return bool((emitted.sum(axis=0) == 1).all() and (emitted.sum(axis=1) == 1).all())


class StandIns:
    """Makes the stand-ins for one model and null.

    Attributes:
        key: Equal for those that make the same stand-ins.
        has_known_odds: Whether the score of the known letters alone is a true likelihood ratio.
    """

    def __init__(self, model: HMM, null: HMM) -> None:
        self._null = null
        # Drawn letters are noise. A chain does not count positions, so it can do without most of them.
        self._longest_run = WHOLE_RUNS
        if is_markov_chain(model) and is_markov_chain(null):
            self._longest_run = 0 if is_independent(null) else CHAIN_MEMORY
        self.key = fingerprint(null), self._longest_run
        self.has_known_odds = not null.order  # a higher order scores what follows an unknown letter by a shortcut

    @cached_property
    def _filler(self) -> Filler:
        return Filler(self._null)

    def of(self, codes: np.ndarray, spans: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the codes and offsets of the stand-ins for these spans."""
        known, offsets = masked(codes, spans, self._null.alphabet.any, self._longest_run)
        if not self._longest_run:
            return known, offsets
        return self._filler.filled(known, offsets), offsets
