"""General models through the Python API, from a plain FASTA file to the table."""

from pathlib import Path

import numpy as np
from hmmlearn.hmm import CategoricalHMM

import seqhmm
from benchmarks.inputs import Inputs, dense_model, left_to_right, mixture, with_transitions
from benchmarks.measure import fastest, header, row
from seqhmm.models.matrices import full_transition_matrix


def as_hmmlearn(model: seqhmm.HMM, implementation: str = "scaling") -> CategoricalHMM:
    """Convert a model of order 0 without silent states."""
    states = len(model.states)
    a = full_transition_matrix(model)
    peer = CategoricalHMM(
        states, n_features=model.alphabet.size, implementation=implementation, n_iter=1, init_params=""
    )
    peer.startprob_ = a[-1, :states]
    peer.transmat_ = a[:states, :states]
    peer.emissionprob_ = np.concatenate(model.emission_tables)
    return peer


def as_column(model: seqhmm.HMM, sequences: list) -> tuple[np.ndarray, list[int]]:
    """Make hmmlearn's input: the unambiguous letters end to end, and each sequence's count of them."""
    parts = [codes[codes < model.alphabet.size] for codes in map(model.alphabet.codes, sequences)]
    return np.concatenate(parts, dtype=int)[:, None], list(map(len, parts))


def _compare(name: str, model: seqhmm.HMM, path: Path, sample: list[bytes], implementation: str = "scaling") -> None:
    """hmmlearn gets only `sample`, since whole inputs would take it hours; both are stated as rates."""
    peer = as_hmmlearn(model, implementation)
    column, lengths = as_column(model, sample)
    texts = map(model.alphabet.decode, np.split(column.ravel().astype(np.uint8), np.cumsum(lengths)[:-1]))
    ours = seqhmm.score(model, texts)["log_p"].to_numpy().sum()
    np.testing.assert_allclose(ours, peer.score(column, lengths), rtol=1e-9)

    residues = seqhmm.score(model, path)["length"].to_numpy().sum()
    rounds = 20 if residues < 2_000_000 and len(model.states) < 100 else 5  # a few milliseconds are easily disturbed
    seconds, peer_seconds = fastest(
        lambda: seqhmm.score(model, path, threads=1), lambda: peer.score(column, lengths), rounds=rounds
    )
    rate = residues / seconds / 1e6
    peer_rate = len(column) / peer_seconds / 1e6
    row(name, rate, f"{peer_rate:.3g} (`{implementation}`)", f"{rate / peer_rate:,.1f}x")


def against_hmmlearn(inputs: Inputs) -> None:
    """Compare Forward's rate with hmmlearn's."""
    header("Work", "seqhmm, Mres/s", "hmmlearn, Mres/s", "Ratio")
    chromosome = inputs.fasta("chromosome.fa", [inputs.chromosome])
    bases = inputs.bases
    short = inputs.fasta("4mb.fa", [bases[:4_000_000]])
    for states, sample in (2, 5_000_000), (8, 2_000_000), (32, 300_000):
        _compare(f"Chromosome, {states} states", dense_model(states), chromosome, [bases[:sample]])
    _compare("4 Mb record, 128 states", dense_model(128), short, [bases[:30_000]])
    reads = inputs.reads(1_000_000)
    _compare("A million 150-base reads, 8 states", dense_model(8), inputs.fasta("reads.fa", reads, 150), reads[:10_000])
    _compare("Proteome, 8 states", dense_model(8, "protein"), inputs.fasta("p.faa", inputs.proteins), inputs.proteins)
    for name, model, sample in [
        ("2 states that never switch", mixture(2, 1), 2_000_000),
        ("8 states, left to right", left_to_right(8), 500_000),
        ("a mixture of two 4-state models", mixture(2, 4), 500_000),
        ("a mixture of two 16-state models", mixture(2, 16), 50_000),
    ]:
        _compare(f"4 Mb record, guard trips: {name}", model, short, [bases[:sample]], "log")


def dense(inputs: Inputs) -> None:
    """Compare Forward's rate on models with many states and every transition."""
    header("Work", "seqhmm, Mres/s", "hmmlearn, Mres/s", "Ratio")
    for states, residues in (50, 4_000_000), (64, 4_000_000), (128, 4_000_000), (300, 200_000):
        record = inputs.bases[:residues]
        path = inputs.fasta(f"{residues} bases.fa", [record])
        _compare(
            f"{residues:,} bases, {states} states", dense_model(states), path, [record[: 100_000_000 // states**2]]
        )


def sparse(inputs: Inputs) -> None:
    """Compare Forward's rate on large models with few transitions."""
    header("1,000 states, three edges each, 200 kb", "seqhmm, Mres/s", "hmmlearn, Mres/s", "Ratio")
    rng = np.random.default_rng(4)
    path = inputs.fasta("200kb.fa", [inputs.bases[:200_000]])
    ring = np.arange(1000)[:, None]
    for name, targets in (
        ("To the next states", ring + np.arange(3)),
        ("To random states", ring + rng.integers(1000, size=(1000, 3))),
    ):
        a = np.zeros((1000, 1000))
        a[ring, targets % 1000] = rng.random((1000, 3)) + 0.1
        _compare(name, with_transitions(a), path, [inputs.bases[:300]])


def threads(inputs: Inputs) -> None:
    """Measure what a second thread gains."""
    header("Work", "One thread, s", "Two threads, s", "Ratio")
    short = inputs.fasta("4mb.fa", [inputs.bases[:4_000_000]])
    for name, model, path in [
        ("Chromosome, 32 states", dense_model(32), inputs.fasta("chromosome.fa", [inputs.chromosome])),
        ("4 Mb record, 128 states", dense_model(128), short),
        ("Chromosome, guard trips", mixture(2, 8), inputs.fasta("chromosome.fa", [inputs.chromosome])),
        ("200,000 reads, 32 states", dense_model(32), inputs.fasta("fewer.fa", inputs.reads(200_000), 150)),
        ("Proteome, 128 states", dense_model(128, "protein"), inputs.fasta("p.faa", inputs.proteins)),
    ]:
        one, two = fastest(*(lambda n=n, m=model, p=path: seqhmm.score(m, p, threads=n) for n in (1, 2)), rounds=3)
        row(name, one, two, f"{one / two:.2f}x")
