"""Emission tables in the form that kernels read."""

from typing import NamedTuple

import numpy as np

from seqhmm.kernels.emissions import Emissions
from seqhmm.kernels.simd import aligned_zeros
from seqhmm.models.definition import Definition


def without_context(model: Definition) -> np.ndarray:
    """(codes, N): e_l of every code at the start of a sequence, which for order 0 is everywhere."""
    alphabet = model.alphabet
    background = alphabet.background[: alphabet.size]
    letters = [background if state.order else state.emit[0] for state in model.states if state.emit is not None]
    return alphabet.sum_over_codes(np.array(letters)).T


class Supervision(NamedTuple):
    """Which states may emit each residue of a code array."""

    labels: np.ndarray  # uint8, per residue
    allowed: np.ndarray  # (labels, N)


_UNSUPERVISED = Supervision(np.empty(0, np.uint8), np.empty((0, 0)))


def emission_tables(model: Definition, supervision: Supervision = _UNSUPERVISED) -> Emissions:
    tables = [state.emit.ravel() for state in model.states if state.emit is not None]
    return Emissions(
        np.array([state.order for state in model.emitting_states]),
        np.cumsum([0, *map(len, tables[:-1])]),
        np.concatenate(tables),
        model.alphabet.members,
        model.alphabet.background,
        False,
        *supervision,
    )


class Lookup:
    """The arguments of `kernels.emissions.find_rows`."""

    def __init__(self, model: Definition, width: int, supervision: Supervision | None = None) -> None:
        self._width = width
        self._by_code: np.ndarray | None = None
        self.tables: Emissions | None = None
        if model.order or supervision:
            self.tables = emission_tables(model, supervision or _UNSUPERVISED)
        else:
            self._by_code = aligned_zeros((1 + len(model.alphabet.members), width))
            self._by_code[0], self._by_code[1:, : len(model.emitting)] = 1, without_context(model)

    def in_logs(self) -> "Lookup":
        """Turn to logarithms, in place."""
        with np.errstate(divide="ignore"):
            if self.tables:
                self.tables = self.tables._replace(tables=np.log(self.tables.tables), in_logs=True)
            if self._by_code is not None:
                np.log(self._by_code, out=self._by_code)
        return self

    def rows(self, slots: int = 0) -> np.ndarray:
        """Where they are scratch space, each thread needs its own."""
        return aligned_zeros((1 + slots, self._width)) if self._by_code is None else self._by_code


def smallest_emission(model: Definition) -> float:
    tables = [model.alphabet.background, *(state.emit for state in model.states if state.emit is not None)]
    return min(table.min(where=table > 0, initial=1) for table in tables)
