"""What Baum-Welch starts from."""

import numpy as np
from numpy.testing import assert_array_equal

from seqhmm.tasks.train.initial import _count_transitions


def test_transitions_are_counted_within_records():
    path = np.array([0, 0, 0, 1, 0, 1, 1])
    counts = np.zeros((2, 2))
    _count_transitions(path, np.array([0, 4, 7]), counts)
    assert_array_equal(counts, [[2, 2], [0, 1]])
