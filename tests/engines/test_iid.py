"""Independent letters, which are summed two at a time."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from seqhmm.engines.iid import IndependentLetters
from seqhmm.sequences.spans import from_columns
from seqhmm.support.parallel import SERIAL


@pytest.mark.parametrize(("size", "dtype"), [(26, np.uint8), (256, np.uint8), (300, np.uint16)])
@pytest.mark.parametrize("alike", [0, 25])
def test_every_length_at_an_odd_place(size, dtype, alike):
    rng = np.random.default_rng(size)
    probabilities = rng.random(size)
    probabilities[:alike] = 0.04
    codes = rng.integers(size, size=200).astype(dtype)
    stops = np.arange(1, len(codes) + 1)
    starts = np.ones_like(stops)
    log_p = IndependentLetters(probabilities).log_probs(codes, from_columns(starts, starts, stops), SERIAL)
    assert_allclose(log_p, np.append(0, np.log(probabilities)[codes[1:]].cumsum()), rtol=1e-13)
