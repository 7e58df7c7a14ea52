"""The plain recurrences against the enumeration of every path."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pytest import approx

from seqhmm import HMM
from seqhmm.models.general import emitting_positions
from seqhmm.reference.general import BEGIN, END, backward, forward, posterior, viterbi
from tests.support.models import random_model, random_sequence
from tests.support.reference import all_paths


def check_by_enumeration(model, sequence, cutoff=0.0, tolerance=1e-12):
    emitting = emitting_positions(model).tolist()
    paths = [(p, [emitting.index(k) for k in path if k in emitting]) for p, path in all_paths(model, sequence, cutoff)]
    total = sum(p for p, _ in paths)
    assert np.exp(forward(model, sequence)[END, -1]) == approx(total, rel=tolerance, abs=0)
    assert np.exp(backward(model, sequence)[BEGIN, 0]) == approx(total, rel=tolerance, abs=0)
    best = viterbi(model, sequence)
    if not paths:
        assert best.log_p == -np.inf
        return

    assert np.exp(best.log_p) == approx(max(p for p, _ in paths), rel=1e-12, abs=0)
    assert np.exp(best.log_p) == approx(max(p for p, states in paths if states == best.states), rel=1e-12, abs=0)
    shares = np.zeros((len(sequence), len(emitting)))
    for p, states in paths:
        shares[range(len(sequence)), states] += p / total
    assert_allclose(posterior(model, sequence), shares, atol=tolerance)


@given(
    seed=st.integers(0, 2**32),
    states=st.integers(1, 3),
    length=st.integers(0, 4),
    end=st.booleans(),
    zeros=st.sampled_from([0, 0.5]),
    order=st.integers(0, 2),
)
def test_zero_transitions_and_higher_orders(seed, states, length, end, zeros, order):
    rng = np.random.default_rng(seed)
    model = random_model(rng, states, end=end, zeros=zeros, order=order)
    check_by_enumeration(model, random_sequence(rng, length, ambiguous=0.2 * (seed % 2)))


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("end", [False, True])
@pytest.mark.parametrize(("silent", "length"), [(1, 2), (2, 1), (2, 0)])
def test_silent_cycles(seed, end, silent, length):
    rng = np.random.default_rng(seed)
    model = random_model(rng, 2, end=end, zeros=0.2, silent=silent, shape="rarely-silent")
    check_by_enumeration(model, random_sequence(rng, length), cutoff=1e-15, tolerance=1e-9)


@pytest.mark.parametrize("sequence", ["", "A", "CA", "ACC", "G"])
def test_the_best_path_through_a_run_of_silent_states(sequence):
    states = {
        "d2": {"next": {"a": 0.1, "c": 0.6, "end": 0.3}},
        "a": {"emit": {"A": 0.8, "C": 0.2}, "next": {"d1": 0.9, "c": 0.1}},
        "d1": {"next": {"d2": 0.7, "a": 0.3}},
        "c": {"emit": {"A": 0.3, "C": 0.7}, "next": {"d1": 0.9, "end": 0.1}},
    }
    check_by_enumeration(HMM(alphabet="dna", begin={"d1": 0.9, "c": 0.1}, states=states), sequence)
