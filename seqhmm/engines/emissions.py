"""Emission tables in the form that kernels read."""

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


def with_context(model: Definition) -> Emissions | None:
    """The tables of a model with higher orders."""
    if not model.order:
        return None
    tables = [state.emit.ravel() for state in model.states if state.emit is not None]
    return Emissions(
        orders=np.array([model.states[state].order for state in model.emitting]),
        offsets=np.cumsum([0, *map(len, tables[:-1])]),
        tables=np.concatenate(tables),
        members=model.alphabet.members,
        background=model.alphabet.background,
    )


def emission_rows(model: Definition, width: int, slots: int) -> np.ndarray:
    """The `rows` of `kernels.emissions.find_rows`. With higher orders each thread needs its own."""
    if model.order:
        return aligned_zeros((1 + slots, width))
    rows = aligned_zeros((1 + len(model.alphabet.members), width))
    rows[1:, : len(model.emitting)] = without_context(model)
    return rows


def smallest_emission(model: Definition) -> float:
    tables = [model.alphabet.background, *(state.emit for state in model.states if state.emit is not None)]
    return min(table.min(where=table > 0, initial=1) for table in tables)
