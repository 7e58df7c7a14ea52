"""P-values: calibrated on fresh null samples, and right far out in the tail."""

import copy
import itertools
import math
from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose

import seqhmm
from seqhmm import HMM
from seqhmm.engines.general.sampler import Sampler
from seqhmm.support.parallel import SERIAL
from tests.support import reference
from tests.support.models import one_state, random_model, toy
from tests.support.p_values import binomial_tail, null_sequences, p_values
from tests.support.paths import DATA


def shaped(name):
    rng = np.random.default_rng(5)
    if name in ("left-to-right", "sticky", "periodic"):
        return random_model(rng, 3, shape=name, order=2 * (name == "periodic"))
    return random_model(rng, 1, order=3) if name == "chain" else seqhmm.load(name)


@pytest.mark.slow
@pytest.mark.parametrize("length", [30, 110, 700])
@pytest.mark.parametrize("name", ["cpg", "splice", "membrane", "chain", "left-to-right", "sticky", "periodic"])
def test_fresh_null_samples_are_uniform(name, length):
    model = shaped(name)
    p = p_values(model, null_sequences(model, 60_000, length))
    assert 0.47 < np.mean(p < 0.5) < 0.53
    assert 0.007 < np.mean(p < 0.01) < 0.013
    assert 0.0005 < np.mean(p < 0.001) < 0.0017


def test_the_better_of_two_strands_is_calibrated_too():
    model = shaped("chain")
    assert 0.007 < np.mean(p_values(model, null_sequences(model, 60_000, 80), strand="best") < 0.01) < 0.013


def test_a_null_with_an_end_state():
    null = HMM(alphabet="dna", begin=[1], transitions=[[0.5, 0.5]], emissions=[[0.25] * 4])
    model = seqhmm.load("splice")
    assert 0.007 < np.mean(p_values(model, null_sequences(model, 60_000, 40), null=null) < 0.01) < 0.013


@pytest.mark.parametrize(
    ("length", "gc"), [(20, [10, 15, 18]), (100, [50, 60, 70, 80]), (1000, [530, 580, 620, 660, 700])]
)
def test_far_tails_against_the_binomial(length, gc):
    found = np.log(p_values(one_state([0.15, 0.35, 0.35, 0.15]), ["G" * k + "A" * (length - k) for k in gc]))
    assert_allclose(found, [binomial_tail(length, k) for k in gc], rtol=0.02, atol=0.15)


@pytest.mark.parametrize(
    ("emit", "length", "gc"), [(0.26, 200, [120, 140, 160]), (0.3, 40, [35, 40]), (0.3, 300, [240, 280])]
)
def test_scores_above_the_models_own(emit, length, gc):
    found = np.log(
        p_values(one_state([0.5 - emit, emit, emit, 0.5 - emit]), ["G" * k + "A" * (length - k) for k in gc])
    )
    assert_allclose(found, [binomial_tail(length, k) for k in gc], rtol=0.03, atol=0.3)


@pytest.mark.slow
def test_a_null_that_forbids_a_letter():
    gc = [2500, 2530, 2600, 2700]
    found = p_values(
        one_state([0.2, 0.3, 0.3, 0.2]), ["G" * k + "A" * (4000 - k) for k in gc], null=one_state([0.4, 0.3, 0.3, 0])
    )
    assert_allclose(np.log(found), np.log([6.4e-4, 1.3e-5, 4.3e-11, 6.3e-23]), rtol=0.05)  # the binomial at 0.6


@pytest.mark.slow
@pytest.mark.parametrize("name", ["chain", "cpg", "cpg-plus", "sticky"])
def test_scattered_ambiguity_codes(name):
    model, rng = shaped(name), np.random.default_rng(1)
    sequences = np.array([list(sequence) for sequence in null_sequences(model, 30_000, 600)], np.uint8)
    hidden = rng.random(sequences.shape)
    sequences[hidden < 0.05] = ord("N")
    sequences[(hidden > 0.95) & (sequences == ord("G"))] = ord("S")
    sequences[(hidden > 0.95) & (sequences != ord("S"))] = ord("N")
    assert 0.007 < np.mean(p_values(model, map(bytes, sequences)) < 0.01) < 0.013


def test_lengths_past_the_grid():
    length, gc = 400_000, [200_000, 200_700, 202_000]
    found = np.log(p_values(one_state([0.15, 0.35, 0.35, 0.15]), ["G" * k + "A" * (length - k) for k in gc]))
    assert_allclose(found, [binomial_tail(length, k) for k in gc], rtol=0.15, atol=0.2)


@pytest.mark.slow
def test_a_score_that_drifts_with_the_logarithm_of_the_length():
    model = seqhmm.load("splice")
    p = p_values(model, null_sequences(model, 100, 1_000_000))
    assert 0.3 < np.mean(p < 0.5) < 0.7
    assert p.min() > 1e-4


@pytest.mark.slow
def test_p_values_fall_with_the_score_and_obey_the_bound():
    model = seqhmm.load("cpg-plus")
    table = seqhmm.score(model, ["CG" * k + "AT" * (150 - k) for k in range(151)], p_values=True)
    p, bits = table["p_value"].to_numpy(), table["bits"].to_numpy()
    assert (np.diff(p[np.argsort(bits)]) <= 0).all()
    assert (p <= 2.0**-bits).all()
    assert 0 < p.min() < 1e-15


def test_edge_cases():
    assert p_values("splice", ["", "CCC"]).tolist() == [1, 1]
    assert p_values("cpg-plus", ["", "N" * 50]).tolist() == [1, 1]
    assert p_values(one_state([0.25] * 4), ["ACGT", "A" * 100]) == pytest.approx([1, 1])
    assert p_values(toy(), ["ACT"], null=one_state([0.5, 0.25, 0.25, 0])).tolist() == [0]
    assert p_values(one_state([0.5, 0.5, 0, 0]), ["AC" * 50]) == pytest.approx([2.0**-100], rel=0.05, abs=0)


def test_a_model_that_has_only_some_lengths():
    codons = HMM(
        alphabet="dna",
        begin=[1, 0, 0],
        transitions=[[0, 1, 0, 0], [0, 0, 1, 0], [0.9, 0, 0, 0.1]],
        emissions=np.random.default_rng(0).dirichlet([9] * 4, 3),
    )
    assert 0.007 < np.mean(p_values(codons, null_sequences(codons, 60_000, 114)) < 0.01) < 0.013
    assert p_values(codons, ["A" * 100]).tolist() == [1]


def test_ambiguous_positions_carry_no_evidence():
    sequence = "GGCACTGAAGCGCGCTAGCGC" * 3
    alone, padded = p_values("cpg-plus", [sequence, "N" * 500 + sequence + "N" * 100])
    assert alone == pytest.approx(padded)


@pytest.mark.slow
def test_a_p_value_is_the_same_in_any_company(cli):
    model, sequences = toy(), ["ACGT" * n for n in (1, 9, 10, 30)]
    together = p_values([copy.copy(model), "cpg-plus"], sequences[::-1], threads=3)[::2][::-1]
    assert together.tolist() == [p_values(copy.copy(model), [sequence], threads=1)[0] for sequence in sequences]
    assert "e-" in cli.rows("cpg-plus", DATA / "reads.fq.gz", "--p-values", "--min-bits", "0")[0]["p_value"]


@pytest.mark.slow
def test_a_p_value_is_the_same_in_any_shard(tmp_path):
    sequences = ["GGCACT" * n for n in (1, 2, 3, 4, 5)]
    shards = seqhmm.split(toy(), sequences, shards=3, output=tmp_path)
    assert np.concatenate([p_values(toy(), shard) for shard in shards]).tolist() == p_values(toy(), sequences).tolist()


def test_a_calibration_serves_only_its_own_model_and_null():
    sequence, gc, at = ["G" * 15 + "A" * 5], [0.15, 0.35, 0.35, 0.15], [0.35, 0.15, 0.15, 0.35]
    model, namesake = one_state(gc), one_state(at)
    expected = [math.exp(binomial_tail(20, 15)), math.exp(binomial_tail(20, 5))]
    assert_allclose(p_values([model, namesake], sequence), expected, rtol=0.1)
    assert_allclose(p_values(model, sequence), expected[0], rtol=0.1)
    against_at = sum(math.comb(20, k) * 0.3**k * 0.7 ** (20 - k) for k in range(15, 21))
    assert_allclose(p_values(model, sequence, null=namesake), against_at, rtol=0.1)


@pytest.mark.parametrize(("end", "silent", "order"), [(False, 0, 0), (True, 0, 0), (False, 3, 1), (True, 3, 2)])
def test_the_sampler_draws_the_models_distribution(end, silent, order):
    model = random_model(np.random.default_rng(silent), 3, end=end, silent=silent, order=order, zeros=0.4)
    codes = (
        Sampler(model).of_length(np.random.default_rng(0).integers(1 << 63, size=200_000), 3, SERIAL)[0].reshape(-1, 3)
    )
    counts = Counter(map(bytes, codes))
    words = list(itertools.product(range(4), repeat=3))
    expected = np.exp([reference.log_prob(model, ["ACGT"[code] for code in word]) for word in words])
    expected *= len(codes) / expected.sum()
    assert (np.abs([counts[bytes(word)] for word in words] - expected) <= 4.5 * np.sqrt(expected)).all()
