"""Expected counts, summed from posteriors in shares that round alike at any thread count."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from seqhmm.engines.general.emissions import emission_tables, without_context
from seqhmm.kernels.general import counts as tallies
from seqhmm.kernels.general.emissions import SLACK
from seqhmm.models.general import GeneralModel
from seqhmm.support.parallel import Workers

PADDED_WIDTHS = (2, 4, 8, 16, 32, 64, 128, 256)  # LLVM compares vectors of other widths lane by lane
_MOST_SHARES = 64


@dataclass
class Counts:
    """Expected counts: of the model's `edges`, and laid out like its emission tables end to end."""

    edges: np.ndarray
    emissions: np.ndarray

    @classmethod
    def zero(cls, model: GeneralModel) -> "Counts":
        return cls(np.zeros(len(model.edges.sources)), np.zeros(model.emission_count))

    def add(self, other: "Counts") -> None:
        self.edges += other.edges
        self.emissions += other.emissions


def in_shares(
    task: Callable[[range, Counts | None], None],
    items: int,
    model: GeneralModel,
    counts: Counts | None,
    workers: Workers,
) -> None:
    """Run `task` on runs of items, each with counts of its own if any are wanted, and add those up in order."""
    count = min(items, _MOST_SHARES, (1 << 25) // (len(model.edges.sources) + model.emission_count) + 1)
    shares = [range(*bounds) for bounds in pairwise(np.arange(count + 1) * items // max(count, 1))]
    found = [Counts.zero(model) if counts and count > 1 else counts for _ in shares]
    workers.each(lambda i: task(shares[i], found[i]), range(count))
    for own in found:
        if counts and own and own is not counts:
            counts.add(own)


class CountAccumulator:
    """Adds posteriors to the emission counts."""

    def __init__(self, model: GeneralModel) -> None:
        self._model, self._tables = model, emission_tables(model)

    def add(self, codes: np.ndarray, pieces: np.ndarray, posterior: np.ndarray, counts: Counts) -> None:
        model, width = self._model, posterior.shape[1]
        if model.order or width not in PADDED_WIDTHS:
            kmers = np.empty(tallies.BLOCK + SLACK, np.int32)
            tallies.count_by_context(self._tables, codes, pieces, posterior, kmers, counts.emissions)
            return
        by_code = np.zeros((len(model.alphabet.members), width))
        tallies.count_by_code(codes[pieces[0, 1] : pieces[-1, 2]], posterior, (0,) * width, by_code)
        by_code, letters = by_code[:, : len(model.emitting)], model.alphabet.size
        counts.emissions += by_code[:letters].T.ravel()
        if by_code[letters + 1 :].any():
            e, partial = without_context(model), slice(letters + 1, None)
            covered = model.alphabet.members[partial, None] * e[:letters].T  # (codes, N, letters)
            shares = covered / np.where(e[partial] > 0, e[partial], 1)[..., None]
            counts.emissions += np.einsum("ck,ckx->kx", by_code[partial], shares).ravel()
