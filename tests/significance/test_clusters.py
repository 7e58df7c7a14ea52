"""Null scores that fall into clusters, by their count of a word that the model all but forbids."""

import numpy as np
import pytest

import seqhmm
from tests.support.p_values import null_sequences, p_values


@pytest.mark.slow
@pytest.mark.parametrize("length", [37, 40, 43, 55])
def test_p_values_between_grid_lengths_are_not_too_small(length):
    emissions = np.random.default_rng(0).dirichlet([100] * 4, 4)
    emissions[1] = 0.3, 0.3, 1e-100, 0.4  # CG
    state = {"order": 1, "emit": emissions, "next": {"only": 1}}
    model = seqhmm.HMM(alphabet="dna", begin={"only": 1}, states={"only": state})
    p = p_values(model, null_sequences(model, 20_000, length))
    levels = np.geomspace(0.02, 0.9, 30)
    assert ((p[:, None] <= levels).mean(axis=0) <= 1.15 * levels).all()
    assert p.min() < 0.5
