"""Residues with fewer predecessors than a state's order, and the file formats that hold their rows."""

import pickle
from collections import Counter
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx

import seqhmm
from seqhmm import HMM, Library, ModelError
from seqhmm.models.general import fingerprint
from tests.support import reference
from tests.support.models import one_state, random_model, random_sequence
from tests.support.paths import ROOT

STORED = ROOT / "tests" / "stored"
FULL = {"".join(context): [0.125, 0.125, 0.25, 0.5] for context in product("ACGT", repeat=3)}
SHORTER = {"": [0.4, 0.3, 0.2, 0.1], "A": [0.1, 0.6, 0.2, 0.1], "AC": [0.05, 0.05, 0.7, 0.2]}


def chain(shorter, name="one"):
    return one_state(FULL | shorter, order=3, name=name)


@pytest.mark.parametrize(
    ("shorter", "sequence", "p"),
    [
        (SHORTER, "ACGT", 0.4 * 0.6 * 0.7 * 0.5),
        (SHORTER, "GAC", 0.2 * 0.4 * 0.6),  # G falls back on "", and GA on A
        (SHORTER, "ACNAC", (0.4 * 0.6) ** 2),
        (SHORTER, "AYG", 0.4 * 0.7 * 0.2),
        ({"A": SHORTER["A"]}, "ACG", 0.25 * 0.6 * 0.25),
        ({}, "ACGT", 0.25**3 * 0.5),
    ],
)
def test_the_longest_listed_context_is_used(shorter, sequence, p):
    model = chain(shorter)
    for found in model.log_prob(sequence), model.viterbi(sequence).log_p, reference.log_prob(model, sequence):
        assert found == approx(np.log(p))


def test_chains_side_by_side_score_as_they_do_alone():
    rng = np.random.default_rng(0)
    models = [random_model(rng, 1, order=3, zeros=0.1 * (i % 2), name=f"m{i}") for i in range(7)]
    assert {model.has_shorter_contexts for model in models} == {False, True}
    sequences = [random_sequence(rng, length, ambiguous=0.2) + "ARCGT" for length in (0, 2, 40, 1100)]
    together = seqhmm.score(Library(models), sequences)["log_p"].to_pylist()
    assert together == [model.log_prob(sequence) for sequence in sequences for model in models]
    assert_allclose(together, [reference.log_prob(model, sequence) for sequence in sequences for model in models])


def test_windows_start_anew_under_a_null():
    rows = seqhmm.score("cpg", ["GACGAC"], null=chain(SHORTER), window=3)
    assert_allclose(rows["log_p_null"].to_numpy(), [np.log(0.2 * 0.4 * 0.6)] * 2)


@pytest.mark.parametrize("seed", range(4))
def test_samples_follow_the_scores(seed):
    rng = np.random.default_rng(seed)
    rows = {"a": 1 + 4 + 16, "b": 16, "c": 1 + 4}
    states = {
        name: {"order": 1 if name == "c" else 2, "emit": rng.dirichlet([0.5] * 4, count), "next": [1 / 3] * 3}
        for name, count in rows.items()
    }
    model = HMM(alphabet="dna", begin=[1 / 3] * 3, states=states)
    drawn = Counter(sample.seq for sample in seqhmm.sample(model, 20_000, length=3, seed=seed))
    for word in map("".join, product("ACGT", repeat=3)):
        assert drawn[word] / 20_000 == approx(np.exp(reference.log_prob(model, word)), abs=0.008)


@pytest.mark.parametrize("name", ["m.toml", "m.npz"])
def test_only_files_with_shorter_contexts_have_format_2(tmp_path, name):
    path = tmp_path / name
    as_null = chain({})
    as_null.null = chain(SHORTER)
    for model, version in (chain({}), 1), (chain(SHORTER), 2), (as_null, 2):
        model.save(path)
        assert version == (np.load(path)["format"] if name == "m.npz" else int(path.read_text().split()[2]))
        for copy in seqhmm.load(path), pickle.loads(pickle.dumps(model)):
            assert fingerprint(copy) == fingerprint(model)
            assert seqhmm.score(copy, ["GACNA"]) == seqhmm.score(model, ["GACNA"])
    assert fingerprint(chain({})) != fingerprint(chain(SHORTER))


def test_contexts_of_long_symbols_survive_saving(tmp_path):
    rows = np.random.default_rng(0).dirichlet([1, 1], 1 + 2 + 4)
    one_state(rows, ["up", "down"], order=2).save(tmp_path / "m.toml")
    assert seqhmm.load(tmp_path / "m.toml").states[0].all_rows.tolist() == rows.tolist()


@pytest.mark.parametrize(
    ("name", "p", "p_null"),
    [
        ("format1.toml", 0.25 * 0.3 * 0.3 * 0.5**3, 0.1 * 0.2 * 0.3 * 0.5**3),
        ("format2.toml", 0.4 * 0.6 * 0.7, 0.25**3),
        ("format2.npz", 0.4 * 0.6 * 0.7, 0.25**3),
    ],
)
def test_stored_files_open(name, p, p_null):
    (row,) = seqhmm.score(STORED / name, ["ACG"]).to_pylist()
    assert (row["log_p"], row["log_p_null"]) == approx(np.log([p, p_null]))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ({"ACGT": [1, 0, 0, 0]}, "context 'ACGT': it is longer than the state's order, 3"),
        ({"C": [1, 1, 0, 0]}, "context 'C': the probabilities sum to 2"),
        ({"CAT": [1, 1, 0, 0]}, "context 'CAT': the probabilities sum to 2"),
        ({"T": [1, 0, 0, 0], "u": [1, 0, 0, 0]}, "context 'u': it is given twice"),
    ],
)
def test_faults_name_their_context(rows, message):
    with pytest.raises(ModelError, match=message):
        chain(rows)
