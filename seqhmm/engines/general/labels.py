"""From the states of a path, or from their posteriors, to labels."""

import numpy as np

from seqhmm.engines.general.by_model import posterior_engine, viterbi_engine
from seqhmm.engines.general.posterior.counts import PADDED_WIDTHS
from seqhmm.kernels.general.labels import LANES, best_labels, best_states, relabel
from seqhmm.models.general import GeneralModel
from seqhmm.support.arrays import offsets_from
from seqhmm.support.parallel import Workers


def viterbi_labels(
    model: GeneralModel, codes: np.ndarray, spans: np.ndarray, dtype: type, workers: Workers
) -> tuple[np.ndarray, np.ndarray]:
    """Find the number of each residue's label on the most probable path, and ln P of each sequence's path."""
    names, label_of_state = model.labels
    path, log_p = viterbi_engine(model).paths(codes, spans, workers)
    if path.dtype == dtype and len(names) == len(label_of_state):
        return path, log_p
    labels = path if path.dtype == dtype else np.empty(len(path), dtype)
    relabel(path, label_of_state, labels)
    return labels, log_p


def posterior_labels(
    model: GeneralModel, codes: np.ndarray, spans: np.ndarray, dtype: type, workers: Workers
) -> tuple[np.ndarray, np.ndarray]:
    """Find the number of each residue's likeliest label, and ln P of each sequence."""
    names, label_of_state = model.labels
    one_state_each = len(names) == len(label_of_state)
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
