"""P-values where they are hardest: beside ambiguity codes, and far out in the tail."""

import copy
import math

import numpy as np
import pytest

import seqhmm
from seqhmm import HMM
from seqhmm.engines.general.by_model import forward_engine
from seqhmm.tasks.score import scorer
from tests.support.models import one_state, random_model
from tests.support.p_values import binomial_tail, null_sequences, p_values

GC = [0.15, 0.35, 0.35, 0.15]
LOG_TOLERANCE = math.log(3)


def motif(word, alphabet="dna", letters="ACGT"):
    """Flank, the word with 0.97 for each letter, flank, end."""
    flank = [1 / len(letters)] * len(letters)
    names = [*(f"m{i}" for i in range(len(word))), "right"]
    states = {"left": {"emit": flank, "next": {"left": 0.99, "m0": 0.01}}}
    for i, wanted in enumerate(word):
        emit = {letter: 0.97 if letter == wanted else 0.03 / (len(letters) - 1) for letter in letters}
        states[names[i]] = {"emit": emit, "next": {names[i + 1]: 1}}
    states["right"] = {"emit": flank, "next": {"right": 0.99, "end": 0.01}}
    return HMM(alphabet=alphabet, begin={"left": 1}, states=states)


@pytest.fixture(scope="module")
def twelve():
    return motif("ACGGTCATTGCA")


def hidden(sequences, where, code="N"):
    letters = np.array([np.frombuffer(sequence, np.uint8) for sequence in sequences])
    letters[:, where] = ord(code)
    return [row.tobytes() for row in letters]


def assert_level(p):
    assert 0.005 < np.mean(p < 0.01) < 0.015


def log_tails(model, sequences, **options):
    table = seqhmm.score(model, sequences, p_values=True, force_alphabet=True, **options)
    return np.log(table["p_value"].to_numpy()), table["p_is_bound"].to_numpy()


@pytest.mark.slow
@pytest.mark.parametrize("strand", ["forward", "both"])
@pytest.mark.parametrize("where", [np.s_[103:153], np.s_[:50], np.s_[-200:], np.s_[::9]], ids=str)
def test_a_motif_beside_unknown_bases(twelve, where, strand):
    assert_level(p_values(twelve, hidden(null_sequences(twelve, 5000, 256), where), strand=strand))


def test_the_better_strand_beside_unknown_bases(twelve):
    assert_level(p_values(twelve, hidden(null_sequences(twelve, 5000, 48), np.s_[20:30]), strand="best"))


def test_windows_over_runs_of_unknown_bases(twelve):
    (sequence,) = hidden(null_sequences(twelve, 1, 256 * 5000), np.arange(256 * 5000) % 300 < 50)
    assert_level(p_values(twelve, [sequence], window=256))


def test_proteins_with_unknown_residues():
    model = motif("WHKCD", "protein", "ACDEFGHIKLMNPQRSTVWY")
    assert_level(p_values(model, hidden(null_sequences(model, 5000, 64), np.s_[20:40], "X")))


def test_a_motif_is_still_found_beside_unknown_bases(twelve):
    assert p_values(twelve, ["A" * 91 + "ACGGTCATTGCA" + "N" * 50 + "A" * 103]) < 1e-4


@pytest.mark.parametrize("where", [np.s_[:0], np.s_[1:5], np.s_[::7]], ids=str)
@pytest.mark.parametrize("states", [1, 3])
def test_shorter_contexts_in_the_model_and_the_null(states, where):
    rng = np.random.default_rng(0)
    candidates = (random_model(rng, states, order=2) for _ in range(50))
    model, null, *_ = (candidate for candidate in candidates if candidate.has_shorter_contexts)
    sequences = [drawn.seq.encode() for drawn in seqhmm.sample(null, 5000, length=24, seed=1)]
    assert_level(p_values(model, hidden(sequences, where), null=null))


def test_ambiguous_sequences_get_the_same_p_values_in_any_company(twelve):
    sequences = hidden(null_sequences(twelve, 5, 30), np.s_[10:15])
    together = p_values(copy.copy(twelve), sequences, threads=3)
    assert together.tolist() == [p_values(twelve, [sequence], threads=1)[0] for sequence in sequences]


@pytest.mark.slow
@pytest.mark.parametrize("order", [0, 1])
def test_the_far_tail_of_gc_content(order):
    """At order 1 it is the same model, but takes the way of any chain."""
    gc = range(560, 861, 10)
    emit = {"": GC} | dict.fromkeys("ACGT", GC) if order else GC
    found, is_bound = log_tails(one_state(emit, order=order), ["G" * k + "A" * (1000 - k) for k in gc])
    errors = found - [binomial_tail(1000, k) for k in gc]
    assert (errors > -LOG_TOLERANCE).all()
    assert (errors[is_bound == 0] < LOG_TOLERANCE).all()
    assert is_bound.mean() <= 0.2 * order


@pytest.fixture(scope="module")
def eight():
    return motif("ACGGTCAT")


@pytest.mark.slow
@pytest.mark.parametrize("length", [80, 150, 256, 450])
def test_copies_of_a_motif(eight, length):
    word, copies = "ACGGTCAT", [1, 2, 3]
    truths = np.log([math.comb(length - 2 - 7 * n, n) / 4 ** (8 * n) for n in copies])
    found, is_bound = log_tails(eight, [(word * n).center(length, "A") for n in copies])
    assert (found > truths - LOG_TOLERANCE).all()
    assert (found < truths + LOG_TOLERANCE)[is_bound == 0].all()


@pytest.mark.slow
def test_a_p_value_too_small_for_a_double_is_a_bound(cli, write):
    (row,) = cli.rows("cpg-plus", write(">repeat\n" + "CG" * 1536, "repeat.fa"), "--p-values")
    assert 0 < float(row["p_value"]) < 1e-307
    assert int(row["p_is_bound"]) == 1


def test_a_big_library_keeps_no_tables_after_calibration(monkeypatch):
    monkeypatch.setattr(scorer, "_KEPT_TABLES", 1)
    models = [random_model(np.random.default_rng(seed), 3, name=f"m{seed}") for seed in range(2)]
    p_values(models, ["ACGT" * 8, "ACNT" * 8])
    assert [forward_engine(model).steps._table is None for model in models] == [False, True]
