"""Viterbi, posteriors and Baum-Welch."""

import logging
from functools import partial

import seqhmm
from benchmarks.general import as_column, as_hmmlearn
from benchmarks.inputs import Inputs, sticky_model
from benchmarks.measure import fastest, header, row


def _compare(model: seqhmm.HMM, name: str, sequences: list[bytes], inputs: Inputs, viterbi: bool = True) -> None:
    residues = sum(map(len, sequences))
    states = len(model.states)
    path = inputs.fasta(f"{name} {residues}.fa", sequences)
    slowness = max(states, states**2 // 50)  # hmmlearn's
    sample = [sequence[: 2_000_000 // slowness] for sequence in sequences[: 13_000 // slowness]]
    column, lengths = as_column(model, sample)
    peer = as_hmmlearn(model)
    work = {
        "Viterbi": (partial(seqhmm.decode, model, path), peer.decode),
        "Posterior decoding": (partial(seqhmm.decode, model, path, method="posterior"), peer.predict_proba),
        "Baum-Welch iteration": (partial(seqhmm.train, path, start=model, iterations=1), as_hmmlearn(model).fit),
    }
    if not viterbi:
        del work["Viterbi"]
    if len(sequences) == 1:
        work["`model.posterior`"] = partial(model.posterior, sequences[0]), peer.predict_proba
    for task, (ours, theirs) in work.items():
        one, two, peer_seconds = fastest(
            partial(ours, threads=1), partial(ours, threads=2), partial(theirs, column, lengths), rounds=3
        )
        rate = residues / one / 1e6
        peer_rate = len(column) / peer_seconds / 1e6
        row(f"{task}, {states} states, {name}", rate, peer_rate, f"{rate / peer_rate:.1f}x", f"{one / two:.2f}x")


def _start_table() -> None:
    for name in "seqhmm", "hmmlearn":
        logging.getLogger(name).setLevel(logging.ERROR)  # one iteration does not converge
    header("Work", "seqhmm, Mres/s", "hmmlearn, Mres/s", "Ratio", "Two threads")


def dense(inputs: Inputs) -> None:
    """Compare posteriors and training on a model with many states and every transition."""
    _start_table()
    model = sticky_model(300)
    _compare(model, "one record", [inputs.bases[:20_000]], inputs, viterbi=False)
    _compare(model, "reads", inputs.reads(200), inputs, viterbi=False)


def against_hmmlearn(inputs: Inputs) -> None:
    """Compare rates with hmmlearn's, which gets only a leading sample."""
    _start_table()
    for states in 2, 8, 32:
        model = sticky_model(states)
        residues = 64_000_000 // max(states, 4)
        _compare(model, "one record", [inputs.bases[:residues]], inputs)
        _compare(model, "reads", inputs.reads(residues // 150), inputs)
