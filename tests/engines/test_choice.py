"""Each row of the table that chooses the Forward engine. Every engine is right, so only this notices a slow choice."""

import numpy as np
import pytest

from seqhmm import HMM
from seqhmm.engines.general.forward.choice import engine_for
from seqhmm.engines.general.forward.markov import MarkovChains
from seqhmm.engines.general.forward.sparse import SparseForward
from seqhmm.engines.general.forward.steps import Dense, Words
from seqhmm.engines.iid import IndependentLetters
from tests.support.models import random_model


@pytest.mark.parametrize(
    ("description", "expected"),
    [
        ({"states": 1, "order": 2}, MarkovChains),
        ({"states": 1}, IndependentLetters),
        ({"states": 300, "shape": "band"}, SparseForward),
        ({"states": 1, "end": True}, Words),
        ({"states": 32, "shape": "band"}, Words),
        ({"states": 24, "alphabet": "protein"}, Words),
        ({"states": 25, "alphabet": "protein"}, Dense),
        ({"states": 3, "order": 5}, Words),
        ({"states": 3, "order": 6}, Dense),
        ({"states": 3, "alphabet": "protein", "order": 1}, Words),
        ({"states": 33}, Dense),
    ],
)
def test_the_engine_suits_the_model(description, expected):
    engine = engine_for(random_model(np.random.default_rng(0), **description))
    assert isinstance(getattr(engine, "steps", engine), expected)


def test_an_unsafe_step_is_not_scaled():
    model = HMM(alphabet="dna", begin=[1, 0], transitions=[[1, 1e-200], [0, 1]], emissions=[[0.25] * 4] * 2)
    assert isinstance(engine_for(model), SparseForward)
