"""Baum-Welch. With labels, each residue can be emitted only by the states that have its label."""

import logging
import math

import numpy as np

from seqhmm.engines.emissions import Supervision
from seqhmm.engines.smoothing import Smoother
from seqhmm.engines.smoothing.counts import Counts, in_shares
from seqhmm.engines.stretches import records
from seqhmm.errors import InputError
from seqhmm.hmm import HMM
from seqhmm.parallel import Workers
from seqhmm.results import Training
from seqhmm.training.counting import to_probabilities
from seqhmm.training.labels import Labelled

_log = logging.getLogger("seqhmm")


def _expect(model: HMM, data: list[Labelled], labels: list[str], counts: Counts | None, workers: Workers) -> float:
    """Add the expected counts, if they are wanted, and return the log-likelihood."""
    allowed = np.array([[state.label == label for state in model.emitting_states] for label in labels], float)
    unsupervised = Smoother(model, counting=True) if data[0].labels is None else None
    log_p = [np.empty(0)] * len(data)

    def run(share: range, own: Counts | None) -> None:
        for i in share:
            batch, known = data[i].batch, data[i].labels
            stretches = records(batch.offsets)
            if known is None and not own:
                log_p[i] = model.engine.log_probs(batch.codes, stretches, workers)
            else:
                smoother = unsupervised or Smoother(model, Supervision(known, allowed), counting=True)  # type: ignore[arg-type]
                log_p[i] = smoother.run(batch.codes, stretches, None, own, workers)

    in_shares(run, len(data), model, counts, workers)
    for item, values in zip(data, log_p, strict=True):
        for record in np.flatnonzero(values == -np.inf)[:1]:
            path = "no path" if item.labels is None else "no path with its labels"
            raise InputError(f"{item.batch.describe(record)} is impossible under {model.name!r}: {path} emits it")
    return math.fsum(values.sum() for values in log_p)


def _maximise(model: HMM, counts: Counts, pseudocount: float) -> HMM:
    """Zeros stay zeros, and a row that was never used stays as it was."""
    used, moves = counts.moves + pseudocount, model.moves
    totals = np.bincount(moves.sources, used)[moves.sources]
    weights = np.where(totals > 0, used / np.where(totals > 0, totals, 1), moves.weights)
    seen = np.split(counts.emissions, np.cumsum([table.size for table in model.emissions], dtype=int))[:-1]
    tables = (
        to_probabilities(own.reshape(table.shape) + pseudocount * (table > 0), table)
        for own, table in zip(seen, model.emissions, strict=True)
    )
    # A stationary start is fitted freely: tying it to the new transitions is no EM step, and can lower the likelihood.
    return model.refitted(weights, tables)


def baum_welch(
    model: HMM,
    data: list[Labelled],
    labels: list[str],
    pseudocount: float,
    iterations: int,
    tolerance: float,
    workers: Workers,
    heading: str,
) -> HMM:
    history: list[float] = []
    while True:
        counts = Counts.zero(model) if len(history) < iterations else None
        history.append(_expect(model, data, labels, counts, workers))
        _log.info("%siteration %d: log-likelihood %.6f", heading, len(history) - 1, history[-1])
        converged = len(history) > 1 and abs(history[-1] - history[-2]) <= tolerance * abs(history[-1])
        if converged or not counts:
            model.training = Training(tuple(history), converged)
            return model
        model = _maximise(model, counts, pseudocount)
