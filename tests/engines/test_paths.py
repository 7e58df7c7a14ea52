"""Alignments by way of logarithms, against the plain recurrences."""

import numpy as np
import pytest

import seqhmm
from seqhmm.engines.profile import domains, paths
from seqhmm.engines.profile.tables import ProfileTables, make_pairs
from seqhmm.reference import profile as reference
from seqhmm.sequences.alphabet import PROTEIN
from seqhmm.support.parallel import SERIAL
from tests.support.profiles import consensus, random_profile


def check_path(profile, codes, steps):
    plain = reference.posterior(reference.search_model(profile, len(codes), "unihit"), codes)
    rows, nodes = np.arange(1, len(codes) + 1), steps["node"]
    flanks = np.where(np.cumsum(nodes > 0) > 0, plain.c[rows], plain.n[rows])
    inside = np.where(nodes > 0, plain.match[rows, abs(nodes)], plain.insert[rows, abs(nodes)])
    assert steps["posterior"] == pytest.approx(np.where(nodes == 0, flanks, inside), abs=1e-3)
    assert steps["posterior"].sum() == pytest.approx(reference.optimal_accuracy(plain), abs=1e-2)


@pytest.mark.parametrize("block_cells", [1, paths.LOG_BLOCK_CELLS])
@pytest.mark.parametrize("nodes", [1, 2, 17, 33])
def test_random_profiles(nodes, block_cells, monkeypatch):
    monkeypatch.setattr(paths, "LOG_BLOCK_CELLS", block_cells)
    rng = np.random.default_rng(nodes)
    profile = random_profile(rng, nodes, PROTEIN, zeros=0)
    best = consensus(profile)
    for sequence in "W", f"GSX{best[:9]}AAA{best[9:20]}{best[23:]}KK":
        codes = PROTEIN.codes(sequence)
        check_path(profile, codes, paths._LogDecoder(ProfileTables([profile]), codes, SERIAL).path())


def test_a_sequence_that_float32_cannot_decode():
    rng = np.random.default_rng(0)
    emissions = (np.eye(20)[rng.choice([1, 6, 10, 18], 40)] * 0.98 + 0.001).astype(np.float32)
    transitions = np.tile(np.float32([0.98, 0.01, 0.01, 0.9, 0.1, 0.9, 0.1]), (41, 1))
    profile = seqhmm.Profile("sharp", PROTEIN, emissions, transitions)
    codes = PROTEIN.codes(consensus(profile)[:-2] + "GSG" + consensus(profile))
    pairs = make_pairs(0, 0, np.array([0]), np.array([len(codes)]))
    assert np.isnan(domains.alignments(ProfileTables([profile]), codes, pairs, None, SERIAL).alignments["log_odds"])
    steps = paths.best_paths(profile, codes, np.array([0, len(codes)]), SERIAL)
    check_path(profile, codes, steps)
    assert steps["node"][-40:].tolist() == list(range(1, 41))
