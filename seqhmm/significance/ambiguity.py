"""Unambiguous stand-ins for sequences with ambiguity codes.

The null distribution of a score depends on where the unknown positions are, and only that without any is simulated. So
a sequence's p-value is that of a stand-in which, if the sequence came from the null, is a whole draw from the null too.
"""

from functools import cached_property

import numpy as np

from seqhmm.api.hmm import HMM
from seqhmm.engines.residues import masked
from seqhmm.kernels.general import filling
from seqhmm.models.emission_tables import rows_of_length
from seqhmm.models.general import State, graph_of
from seqhmm.sequences.strings import offsets_of

WHOLE_RUNS = np.iinfo(np.int64).max

_CHAIN_MEMORY = 32  # residues after which a Markov chain is taken to have forgotten its context
_BLOCK_CELLS = 1 << 19


def is_independent(model: HMM) -> bool:
    """Whether the model draws every letter from one distribution."""
    return len(model.emitting) == 1 and not model.order


def _is_markov_chain(model: HMM) -> bool:
    """Whether the model has one state, or one for each letter, which is a first-order chain by another name."""
    if len(model.emitting) == 1:
        return True
    if model.order or model.has_end:
        return False
    emitted = np.concatenate(model.emission_tables) > 0
    return bool((emitted.sum(axis=0) == 1).all() and (emitted.sum(axis=1) == 1).all())


class StandIns:
    """Makes the stand-ins for one model and null."""

    def __init__(self, model: HMM, null: HMM) -> None:
        self._null = null
        # Drawn letters are noise. A chain does not count positions, so it can do without most of them.
        self._longest_run = WHOLE_RUNS
        if _is_markov_chain(model) and _is_markov_chain(null):
            self._longest_run = 0 if is_independent(null) else _CHAIN_MEMORY

    @cached_property
    def _source(self) -> filling.Source:
        null = self._null
        transitions = np.exp(graph_of(null).without_silent_states())
        if not null.has_end:
            transitions[:, -1] = 1
        tables = [
            self._table(state, depth).ravel() for state in null.emitting_states for depth in range(null.order + 1)
        ]
        return filling.Source(
            transitions=transitions,
            orders=np.array([state.order for state in null.emitting_states]),
            starts=offsets_of(tables)[:-1].reshape(-1, null.order + 1),
            emissions=np.concatenate(tables),
            letters=null.alphabet.size,
        )

    def _table(self, state: State, depth: int) -> np.ndarray:
        """The null's emissions in one state after a context of `depth` residues; empty past the state's order."""
        alphabet = self._null.alphabet
        if depth > state.order:
            return np.empty(0)
        if depth == state.order:
            return np.asarray(state.emit)
        if state.shorter is not None:
            return state.shorter[rows_of_length(alphabet.size, depth)]
        return np.tile(alphabet.background[: alphabet.size], alphabet.size**depth)

    def of(self, codes: np.ndarray, spans: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The codes and offsets of the stand-ins for these spans."""
        alphabet, states = self._null.alphabet, len(self._null.emitting)
        known, offsets = masked(codes, spans, alphabet.any, self._longest_run)
        if not self._longest_run:
            return known, offsets
        scratch = filling.Scratch(
            ahead=np.empty((_BLOCK_CELLS // states, states)),
            path=np.zeros(np.diff(offsets).max(), np.uint16),
            weights=np.empty(max(states, alphabet.size)),
        )
        filled = known.copy()
        filling.fill(self._source, known, offsets, scratch, filled)
        return filled, offsets
