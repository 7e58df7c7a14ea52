"""Every algorithm on models of awkward sizes and shapes."""

import copy
import logging
from functools import partial
from typing import NamedTuple

import seqhmm
from benchmarks.general import as_column, as_hmmlearn
from benchmarks.inputs import Inputs, banded, left_to_right, mixture, sticky_model, with_order
from benchmarks.measure import fastest, header, row

_ALGORITHMS = "Score", "Viterbi", "Posterior decoding", "Baum-Welch"


class _Case(NamedTuple):
    """A model, and how hmmlearn runs it."""

    name: str
    model: seqhmm.HMM
    mode: str = "scaling"
    like: seqhmm.HMM | None = None  # hmmlearn's stand-in for a model of higher order


def _ratios(case: _Case, sequences: list[bytes], inputs: Inputs, algorithms: int, rounds: int) -> list[str]:
    """Time so many of the algorithms. hmmlearn gets a sample."""
    model, mode, like = case.model, case.mode, case.like or case.model
    residues = sum(map(len, sequences))
    share = 1 + residues // max(10**7 // len(like.states) ** 2, 1500)
    path = inputs.fasta(f"{len(sequences)} {residues}.fa", sequences)
    peer = as_hmmlearn(like, mode)
    sample = as_column(like, sequences[::share] if len(sequences) > 1 else [sequences[0][: residues // share]])
    work = [
        (partial(seqhmm.score, model, path), peer.score),
        (partial(seqhmm.decode, model, path), peer.decode),
        (partial(seqhmm.decode, model, path, method="posterior"), peer.predict_proba),
        (partial(seqhmm.train, path, start=model, iterations=1), lambda *data: copy.deepcopy(peer).fit(*data)),
    ]
    times = (
        fastest(partial(ours, threads=1), partial(theirs, *sample), rounds=rounds) for ours, theirs in work[:algorithms]
    )
    return [f"{theirs / len(sample[0]) / (ours / residues):,.1f}x" for ours, theirs in times]


def _compare(cases: list[_Case], inputs: Inputs, algorithms: int = len(_ALGORITHMS), rounds: int = 2) -> None:
    header("Model, and hmmlearn's mode", "Input", *_ALGORITHMS[:algorithms])
    for case in cases:
        model = case.model
        residues = min(8_000_000, 10**10 // 4 // max(len(model.edges.sources), 100 * len(model.states)))
        if model.alphabet.name == "protein":
            data = {"Proteome": inputs.proteins}
        else:
            data = {"One record": [inputs.bases[:residues]], "Reads": inputs.reads(residues // 150)}
        for kind, sequences in data.items():
            row(f"{case.name} (`{case.mode}`)", kind, *_ratios(case, sequences, inputs, algorithms, rounds))


def _of_order(states: int, order: int) -> _Case:
    like = sticky_model(states)
    return _Case(f"{states} states of order {order}", with_order(like, order), like=like)


def few_states(inputs: Inputs) -> None:
    """Print how many times faster than hmmlearn Forward and Viterbi are with a word table."""
    cases = [
        _of_order(3, 2),
        _of_order(3, 5),
        *(_Case(f"{n} states", sticky_model(n)) for n in (5, 20)),
        _Case("3 states, protein", sticky_model(3, "protein")),
    ]
    _compare(cases, inputs, algorithms=2, rounds=10)


def against_hmmlearn(inputs: Inputs) -> None:
    """Print how many times faster than hmmlearn each algorithm is."""
    for name in "seqhmm", "hmmlearn":
        logging.getLogger(name).setLevel(logging.ERROR)  # one iteration does not converge
    cases = [
        *(_Case(f"{n} states", sticky_model(n)) for n in (3, 5, 13, 50, 300)),
        *(_Case(f"{n} states, protein", sticky_model(n, "protein")) for n in (3, 13)),
        *(_of_order(n, 2) for n in (3, 13)),
        *(_Case(f"{n} states, left to right", left_to_right(n), mode="log") for n in (5, 50)),
        _Case("2 states that never switch", mixture(2, 1), mode="log"),
        _Case("300 states, sparse", banded(300)),
    ]
    _compare(cases, inputs)
