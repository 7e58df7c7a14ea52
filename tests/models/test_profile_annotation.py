"""What is derived from a profile's probabilities, against what HMMER wrote and against the plain recurrence."""

from dataclasses import replace

import numpy as np
import pytest
from pyhmmer.plan7 import HMMFile

import seqhmm
from seqhmm.api.library import as_library
from seqhmm.engines.profile.max_length import expected_max_length
from seqhmm.kernels.constants import DD, DM, II, IM, MD, MI, MM
from seqhmm.models.profile_annotation import consensus_sequence, mean_composition, occupancy
from seqhmm.sequences.alphabet import DNA
from tests.support.profiles import FN3, MADE1, PKINASE, PUBLIC, random_profile


def plain_max_length(profile):
    t = profile.transitions.astype(float)
    last = profile.nodes
    m, i, d = np.zeros((3, last + 1))
    m[1] = 1
    done = 0
    for n in range(1, 20 * last):
        for k in range(2, last + 1):
            d[k] = m[k - 1] * t[k - 1, MD] + d[k - 1] * t[k - 1, DD]
        done += m[last] + d[last]
        live = (i + m * (1 - t[:, MD]) + d * (1 - t[:, DD]))[:last].sum() + m[last] + d[last]
        if n >= 3 and live / (live + done) < 1e-7:
            return n
        entering_match = m * t[:, MM] + i * t[:, IM] + d * t[:, DM]
        i = m * t[:, MI] + i * t[:, II]
        m = np.append(0, entering_match[:-1])
    return 20 * last


@pytest.mark.parametrize("path", [FN3, PKINASE, MADE1], ids=lambda path: path.name)
def test_the_composition_in_hmmers_files(path):
    profile = seqhmm.load(path)
    assert mean_composition(profile) == pytest.approx(profile.composition, rel=1e-4)


@pytest.mark.parametrize("path", [FN3, PKINASE, MADE1, *PUBLIC], ids=lambda path: path.name)
def test_the_values_that_hmmer_derives(path):
    for profile, theirs in zip(as_library(path), list(HMMFile(path)), strict=True):
        theirs.set_composition()  # some Pfam files have a COMPO line that today's HMMER would not write
        assert mean_composition(profile) == pytest.approx(np.array(theirs.composition), rel=1e-4)
        if profile.max_length and profile.name != "ecori":  # whose file, of 2011, says one more
            assert expected_max_length(profile) == profile.max_length
        if profile.consensus:
            second, best = np.sort(profile.match_emissions)[:, -2:].T
            differs = np.array(list(consensus_sequence(profile))) != np.array(list(profile.consensus))
            assert (best[differs] == second[differs]).all()  # a tie in the file's five decimals


@pytest.mark.parametrize("zeros", [0, 0.3, 1])
@pytest.mark.parametrize("nodes", [2, 3, 10, 60])
def test_max_length_follows_the_recurrence(nodes, zeros):
    for seed in range(5):
        profile = random_profile(np.random.default_rng(seed), nodes, DNA, zeros)
        assert expected_max_length(profile) == plain_max_length(profile), seed


def test_one_node_has_a_max_length_of_one():
    assert expected_max_length(random_profile(np.random.default_rng(0), 1, DNA, 0)) == 1


def test_occupancy_is_the_mass_that_avoids_the_delete_state():
    profile = random_profile(np.random.default_rng(0), 2, DNA, 0)
    t = profile.transitions
    first = 1 - t[0, MD]
    assert occupancy(profile) == pytest.approx([first, 1 - first * t[1, MD] - t[0, MD] * t[1, DD]], rel=1e-5)


def test_absent_inserts_are_the_background():
    profile = seqhmm.load(MADE1)
    uniform = replace(profile, insert_emissions=np.full((profile.nodes + 1, 4), 0.25))
    assert mean_composition(replace(profile, insert_emissions=None)) == pytest.approx(mean_composition(uniform))
