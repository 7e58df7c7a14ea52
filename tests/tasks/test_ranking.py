"""Choosing the best of some scores."""

import numpy as np
from numpy.testing import assert_array_equal

from seqhmm.tasks.score.ranking import best_with_margin, kept_rows


def test_each_group_has_its_first_highest_score_and_a_margin():
    groups = [[1, 5, 3], [7], [2, 2], [-np.inf, -np.inf], [0, np.inf, np.inf], [-np.inf, 4]]
    best = best_with_margin(np.concatenate(groups), firsts=np.array([0, 3, 4, 6, 8, 11]))
    assert best.rows.tolist() == [1, 3, 4, 6, 9, 12]
    assert_array_equal(best.margins, [2, np.nan, 0, 0, 0, np.inf])


def test_the_strand_is_chosen_first_and_the_threshold_comes_last():
    bits = np.array([[[1.0, 4], [6, 2]], [[5, 0], [0, 3]]])
    cells = {"bits": bits, "target": np.arange(2)[:, None, None]}
    rows = kept_rows(cells, best_strand=True, best_model=True, min_bits=6)
    assert {name: column.tolist() for name, column in rows.items()} == {"bits": [6], "target": [0], "margin": [2]}
