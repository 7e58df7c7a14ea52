"""A model's parameters as arrays in state order. Users get them read-only: a change would not reach the model."""

import numpy as np

from seqhmm.errors import ModelError
from seqhmm.models.general import MAX_EMISSIONS, GeneralModel, emitting_positions


def _read_only(array: np.ndarray) -> np.ndarray:
    array.flags.writeable = False
    return array


def begin_vector(model: GeneralModel) -> np.ndarray:
    """Give a_0k, followed by the step straight to the end state if there is one."""
    states = len(model.states)
    starts = model.edges.where(model.edges.sources == states + 1)
    begin = np.zeros(states + 1)
    begin[starts.targets] = starts.weights
    return _read_only(begin if begin[states] else begin[:states])


def transition_matrix(model: GeneralModel) -> np.ndarray:
    """Give a_kl, without begin and end."""
    states = len(model.states)
    inner = model.edges.where((model.edges.sources < states) & (model.edges.targets < states))
    matrix = np.zeros((states, states))
    matrix[inner.sources, inner.targets] = inner.weights
    return _read_only(matrix)


def full_transition_matrix(model: GeneralModel) -> np.ndarray:
    """Give a_kl for n states as an array (n + 2, n + 2), with end at n and begin at n + 1."""
    nodes = len(model.states) + 2
    matrix = np.zeros((nodes, nodes))
    matrix[model.edges.sources, model.edges.targets] = model.edges.weights
    return matrix


def end_vector(model: GeneralModel) -> np.ndarray | None:
    """Give a_k0, or None without an end state."""
    if not model.has_end:
        return None
    states = len(model.states)
    ends = model.edges.where((model.edges.sources < states) & (model.edges.targets == states))
    end = np.zeros(states)
    end[ends.sources] = ends.weights
    return _read_only(end)


def emission_matrix(model: GeneralModel) -> np.ndarray:
    """Give e_k(b) as (states, letters), or above order 0 (states, contexts, letters), with silent states masked."""
    letters = model.alphabet.size
    table_shape = (letters**model.order, letters) if model.order else (letters,)
    if len(model.states) * letters ** (model.order + 1) > MAX_EMISSIONS:
        raise ModelError(f"one array would pass the limit of {MAX_EMISSIONS:,} probabilities; use `emission_tables`")
    matrix = np.zeros((len(model.states), *table_shape))
    for state, table in zip(emitting_positions(model), model.emission_tables, strict=True):
        matrix[state] = np.resize(table, table_shape)  # a lower order ignores the oldest residues, the highest digits
    if len(model.emitting_states) == len(model.states):
        return _read_only(matrix)
    is_silent = np.ones(matrix.shape, bool)
    is_silent[emitting_positions(model)] = False
    return np.ma.masked_array(_read_only(matrix), is_silent)
