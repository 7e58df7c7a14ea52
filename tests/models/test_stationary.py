"""Stationary starts, with states as rare as a model can make them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import seqhmm


def emitting_its_own_letter(transitions):
    return seqhmm.HMM(
        alphabet="dna", begin="stationary", transitions=transitions, emissions=np.eye(4)[: len(transitions)]
    )


@pytest.mark.parametrize("rare", [1e-20, 1e-170, 1e-300])
def test_a_rare_state_keeps_its_share(rare):
    model = emitting_its_own_letter([[1 - rare, rare, 0], [0, 0.5, 0.5], [3 * rare, 0, 1 - 3 * rare]])
    assert [model.log_prob(letter) for letter in "ACG"] == pytest.approx(np.log([0.75, 1.5 * rare, 0.25]), rel=1e-12)


@given(st.lists(st.integers(10, 250), min_size=6, max_size=6), st.permutations(range(4)))
def test_a_ladder_is_in_detailed_balance(exponents, order):
    up, down = 10.0 ** -np.reshape(exponents, (2, 3))
    transitions = np.diag(up, 1) + np.diag(down, -1)
    transitions += np.diag(1 - transitions.sum(axis=1))
    log_shares = np.append(0, np.cumsum(np.log(up) - np.log(down)))
    log_shares -= np.logaddexp.reduce(log_shares)
    model = emitting_its_own_letter(transitions[np.ix_(order, order)])
    assert [model.log_prob(letter) for letter in "ACGT"] == pytest.approx(log_shares[order], abs=1e-9)


def test_a_share_below_the_smallest_float_counts():
    model = emitting_its_own_letter([[1, 1e-200, 0], [1, 0, 1e-200], [0, 1, 0]])
    expected = 2 * np.log(1e-200)
    assert model.log_prob("GCA") == pytest.approx(expected)
    assert seqhmm.score(model, ["GCA"] * 20)["log_p"].to_pylist() == pytest.approx([expected] * 20)
    assert model.viterbi("GCA").log_p == pytest.approx(expected)
    assert model.posterior("GCA").log_p == pytest.approx(expected)
