"""From the states of a path, or from their posteriors, to labels; and where a sequence has no path."""

import numpy as np

from seqhmm.engines.general.by_model import posterior_engine, viterbi_engine
from seqhmm.engines.general.emissions import Supervision
from seqhmm.engines.general.forward.sparse import SparseForward
from seqhmm.engines.general.posterior.counts import PADDED_WIDTHS
from seqhmm.kernels.general.labels import LANES, best_labels, best_states, relabel
from seqhmm.models.general import GeneralModel, emitting_positions
from seqhmm.support.arrays import offsets_from
from seqhmm.support.parallel import Workers


def _has_one_state_each(label_of_state: np.ndarray) -> bool:
    return np.array_equal(label_of_state, np.arange(len(label_of_state)))


def viterbi_labels(
    model: GeneralModel, label_of_state: np.ndarray, codes: np.ndarray, spans: np.ndarray, dtype: type, workers: Workers
) -> tuple[np.ndarray, np.ndarray]:
    """Find the number of each residue's label on the most probable path, and ln P of each sequence's path."""
    path, log_p = viterbi_engine(model).paths(codes, spans, workers)
    if path.dtype == dtype and _has_one_state_each(label_of_state):
        return path, log_p
    labels = path if path.dtype == dtype else np.empty(len(path), dtype)
    relabel(path, label_of_state, labels)
    return labels, log_p


def posterior_labels(
    model: GeneralModel, label_of_state: np.ndarray, codes: np.ndarray, spans: np.ndarray, dtype: type, workers: Workers
) -> tuple[np.ndarray, np.ndarray]:
    """Find the number of each residue's likeliest label, and ln P of each sequence."""
    one_state_each = _has_one_state_each(label_of_state)
    states_by_label = np.argsort(label_of_state, kind="stable")
    bounds = offsets_from(np.bincount(label_of_state))
    labels: np.ndarray = np.empty(len(codes), dtype)

    def use(start: int, posterior: np.ndarray) -> None:
        residues, width = posterior.shape
        out = labels[start : start + residues]
        if one_state_each and width in PADDED_WIDTHS and width <= LANES:
            best_states(posterior, lanes=(0,) * width, out=out)
        else:
            best_labels(posterior, states_by_label, bounds, out)

    return labels, posterior_engine(model).run(codes, spans, use, counts=None, workers=workers)


def posterior_track(
    model: GeneralModel, codes: np.ndarray, spans: np.ndarray, states: np.ndarray, steps: int, workers: Workers
) -> tuple[np.ndarray, np.ndarray]:
    """Find the summed posterior of some states at each residue, rounded to so many steps, and ln P of each sequence."""
    track = np.empty(len(codes), np.uint16)

    def use(start: int, posterior: np.ndarray) -> None:
        track[start : start + len(posterior)] = sum(posterior[:, k] for k in states) * steps + 0.5

    return track, posterior_engine(model).run(codes, spans, use, counts=None, workers=workers)


def first_impossible(model: GeneralModel, codes: np.ndarray, supervision: Supervision | None) -> int:
    """Find the first residue of a sequence that no path emits; its length if there is none."""
    columns_so_far = 0
    for block in SparseForward(model, supervision).columns(codes):
        is_dead = block[:, emitting_positions(model)].max(axis=1) == -np.inf
        is_dead[0] &= columns_so_far > 0  # the first column comes before any residue
        if is_dead.any():
            return columns_so_far + int(is_dead.argmax()) - 1
        columns_so_far += len(block)
    return len(codes)
