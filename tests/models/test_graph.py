"""Silent states, summed or maximised away."""

import numpy as np
import pytest

from seqhmm import HMM
from seqhmm.models.general import best_path_graph, graph_of


def test_all_paths_go_round_a_silent_loop_but_the_best_one_does_not():
    model = HMM(alphabet="dna", begin=[1, 0], transitions=[[0, 1], [0.25, 0.75]], emissions=[[0.25] * 4, None])
    assert np.exp(graph_of(model).without_silent_states()[0, 0]) == pytest.approx(1)
    assert np.exp(best_path_graph(model).without_silent_states()[0, 0]) == pytest.approx(0.25)
