"""Emission tables in the form that kernels read."""

from typing import NamedTuple

import numpy as np

from seqhmm.kernels.compiler.simd import aligned_zeros
from seqhmm.kernels.general.emissions import NO_CONTEXT, Emissions
from seqhmm.models.general import GeneralModel
from seqhmm.sequences.strings import offsets_of

_MOST_READY_CELLS = 1 << 17  # rows that are worked out beforehand should stay in the second-level cache


def without_context(model: GeneralModel) -> np.ndarray:
    """(codes, N): e_l of every code at the start of a sequence, which for order 0 is everywhere."""
    alphabet = model.alphabet
    background = alphabet.background[: alphabet.size]
    rows = []
    for state, table in zip(model.emitting_states, model.emission_tables, strict=True):
        if state.shorter is not None:
            rows.append(state.shorter[0])
        else:
            rows.append(background if state.order else table[0])
    return alphabet.sum_over_codes(np.array(rows)).T


def smallest_emission(model: GeneralModel) -> float:
    tables = model.alphabet.background, *model.emission_tables, *filter(len, model.shorter_emissions)
    return min(table.min(where=table > 0, initial=1) for table in tables)


def table_offsets(model: GeneralModel) -> tuple[np.ndarray, np.ndarray]:
    """The `offsets` and `shorter` of `Emissions`."""
    offsets = offsets_of([table.ravel() for table in model.emission_tables])
    shorter = offsets[-1] + offsets_of([table.ravel() for table in model.shorter_emissions])
    return offsets, np.where(np.diff(shorter) > 0, shorter[:-1], NO_CONTEXT)


class Supervision(NamedTuple):
    """Which states may emit each residue of a code array."""

    labels: np.ndarray  # uint8, per residue
    allowed: np.ndarray  # (labels, N)


def emission_tables(model: GeneralModel, supervision: Supervision | None = None) -> Emissions:
    labels, allowed = supervision or (np.empty(0, np.uint8), np.ones((1, len(model.emitting))))
    offsets, shorter = table_offsets(model)
    return Emissions(
        orders=np.array([state.order for state in model.emitting_states]),
        offsets=offsets,
        shorter=shorter,
        tables=np.concatenate([*model.emission_tables, *model.shorter_emissions], axis=None),
        members=model.alphabet.members,
        background=model.alphabet.background,
        in_logs=False,
        labels=labels,
        allowed=allowed,
        order=model.order,
        ready=0,
    )


class Lookup:
    """The arguments of `kernels.emissions.find_rows`, with rows of at least N values."""

    def __init__(
        self, model: GeneralModel, width: int, supervision: Supervision | None = None, in_logs: bool = False
    ) -> None:
        states, kmers = len(model.emitting), model.alphabet.size ** (model.order + 1)
        self.tables: Emissions | None = None
        if not (model.order or supervision):
            ready = without_context(model)
        else:
            self.tables, ready = emission_tables(model, supervision), np.empty((0, states))
            if kmers * len(self.tables.allowed) * width <= _MOST_READY_CELLS:
                # A state of lower order repeats its table, since the oldest residue is the highest digit.
                by_kmer = np.transpose([np.append(1, np.resize(table, kmers)) for table in model.emission_tables])
                ready = (self.tables.allowed[:, None] * by_kmer).reshape(-1, states)
                self.tables = self.tables._replace(ready=len(by_kmer))
        self._rows = aligned_zeros((1 + len(ready), width))
        self._rows[0], self._rows[1:, :states] = 1, ready
        if in_logs:
            with np.errstate(divide="ignore"):
                np.log(self._rows, out=self._rows)
                self.tables = self.tables and self.tables._replace(tables=np.log(self.tables.tables), in_logs=True)

    def new_rows(self, slots: int = 0) -> np.ndarray:
        """They may end in scratch space, so kernels that run at the same time each need their own."""
        if self.tables is None:
            return self._rows
        rows = aligned_zeros((len(self._rows) + slots, self._rows.shape[1]))
        rows[: len(self._rows)] = self._rows
        return rows
