"""A model's parameters as arrays, and models from hmmlearn."""

from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import seqhmm
from seqhmm import HMM, ModelError
from seqhmm.models.general import fingerprint
from tests.support.models import random_model


def rebuilt(model):
    return HMM(
        alphabet=model.alphabet,
        begin=model.begin,
        transitions=model.transitions,
        emissions=model.emissions,
        end=model.end,
    )


def test_the_arrays_are_in_state_order():
    splice = seqhmm.load("splice")
    assert splice.begin.tolist() == [1, 0, 0]
    assert_allclose(splice.transitions, [[0.9, 0.1, 0], [0, 0, 1], [0, 0, 0.9]])
    assert_allclose(splice.emissions, [[0.25] * 4, [0.05, 0, 0.95, 0], [0.4, 0.1, 0.1, 0.4]])
    assert_allclose(splice.end, [0, 0, 0.1])
    assert seqhmm.load("casino").end is None
    with pytest.raises(ValueError, match="read-only"):
        splice.transitions[0, 0] = 0.5


@pytest.mark.parametrize("silent", [0, 2])
@pytest.mark.parametrize("end", [False, True])
def test_the_arrays_make_the_same_model(end, silent):
    model = random_model(np.random.default_rng(1), 4, end=end, silent=silent, zeros=0.2)
    assert fingerprint(rebuilt(model)) == fingerprint(model)
    assert np.ma.getmaskarray(model.emissions).all(axis=1).tolist() == [state.emit is None for state in model.states]


def test_a_step_from_begin_straight_to_the_end_is_kept():
    model = HMM(alphabet="dna", begin={"0": 0.7, "end": 0.3}, transitions=[[0.5]], emissions=[[0.25] * 4], end=[0.5])
    assert model.begin.tolist() == [0.7, 0.3]
    assert fingerprint(rebuilt(model)) == fingerprint(model)


def test_a_lower_order_repeats_its_rows_for_the_contexts_of_the_highest():
    after = {"A": [0.9, 0.1], "B": [0.2, 0.8]}
    states = {
        "first": {"order": 1, "emit": after, "next": {"second": 1}},
        "second": {"order": 2, "emit": np.full((4, 2), 0.5), "next": {"first": 1}},
    }
    emissions = HMM(alphabet=["A", "B"], begin={"first": 1}, states=states).emissions
    assert emissions.shape == (2, 4, 2)
    assert emissions[0].tolist() == [after[context[-1]] for context in ("AA", "AB", "BA", "BB")]


def test_a_model_from_hmmlearn_scores_as_it_does_there():
    peer = pytest.importorskip("hmmlearn.hmm").CategoricalHMM(2)
    peer.startprob_ = np.array([0.6, 0.4])
    peer.transmat_ = np.array([[0.7, 0.3], [0.1, 0.9]])
    peer.emissionprob_ = np.array([[0.1, 0.4, 0.3, 0.2], [0.6, 0.2, 0.1, 0.1]])
    expected = pytest.approx(peer.score([[0], [2], [1], [3], [3]]))
    assert HMM.from_hmmlearn(peer).log_prob([0, 2, 1, 3, 3]) == expected
    named = HMM.from_hmmlearn(peer, alphabet="dna", states=["x", "y"], name="peer")
    assert named.log_prob("AGCTT") == expected
    assert [named.name, *(state.name for state in named.states)] == ["peer", "x", "y"]


def test_only_a_fitted_categorical_model_is_read():
    tables = {"startprob_": [1], "transmat_": [[1]], "emissionprob_": [[0.5, 0.5]]}
    assert HMM.from_hmmlearn(SimpleNamespace(**tables)).emissions.tolist() == [[0.5, 0.5]]
    for other in SimpleNamespace(startprob_=[1], transmat_=[[1]]), SimpleNamespace(**tables, n_trials=3):
        with pytest.raises(ModelError, match="fitted CategoricalHMM"):
            HMM.from_hmmlearn(other)
