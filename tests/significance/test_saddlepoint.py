"""P-values of Markov chains, against enumeration, exact counts and importance sampling."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import seqhmm
from seqhmm import HMM
from seqhmm.engines.general.cumulants import cumulants
from seqhmm.significance.chains import ChainPair
from seqhmm.significance.simulation import Simulator
from tests.support.models import one_state, random_model
from tests.support.p_values import binomial_tail, p_values
from tests.support.tilted_chains import sampled_log_tail


@pytest.fixture
def no_simulation(monkeypatch):
    monkeypatch.delattr(Simulator, "knots")


def chain(seed, order, evenness=8, zeros=0):
    rng = np.random.default_rng(seed)
    emit = rng.dirichlet([evenness] * 4, 4**order)
    emit[rng.choice(len(emit), zeros, replace=False), rng.integers(4, size=zeros)] = 0
    emit /= emit.sum(axis=1, keepdims=True)
    return one_state(emit if order else emit[0], order=order, name=f"chain{seed}")


def ring(seed, order):
    rng = np.random.default_rng(seed)
    states = {
        str(i): {"order": order, "emit": rng.dirichlet([8] * 4, 4**order), "next": {str((i + 1) % 3): 1}}
        for i in range(3)
    }
    return HMM(alphabet="dna", begin={"1": 1}, states=states)


def drawn(model, count, length):
    return [each.seq for each in seqhmm.sample(model, count, length=length, seed=2)]


def column(name, model, sequences, **options):
    return seqhmm.score(model, sequences, force_alphabet=True, **options)[name].to_numpy()


UNIFORM = one_state([0.25] * 4)
PAIRS = {
    "independent": (chain(1, 0), UNIFORM),
    "background": (chain(2, 3), UNIFORM),
    "higher null": (chain(3, 1), chain(4, 3)),
    "zeros": (chain(5, 3, zeros=1), chain(6, 1)),
    "state for each letter": (chain(7, 2), seqhmm.load("cpg").null),
    "ring": (ring(8, 2), chain(9, 1)),
}
CASES = [(name, strand) for name in PAIRS for strand in ("forward", "best") if (name, strand) != ("ring", "best")]


def assert_cumulants(model, null, power, minus):
    words = list(map("".join, itertools.product("ACGT", repeat=6)))
    pair = ChainPair.of(model, null)
    scores = column("bits", model, words, null=null, strand="both")[minus::2] * math.log(2)
    log_null = column("log_p", null, words)
    counts = np.isfinite(scores + log_null)
    scores = scores[counts]
    weights = np.exp(log_null[counts] + power * scores)
    mean = np.average(scores, weights=weights)
    found = cumulants(pair.minus() if minus else pair.plus(), power).at(np.array([6]))
    assert_allclose(
        found[:, 0], [np.log(weights.sum()), mean, np.average((scores - mean) ** 2, weights=weights)], atol=1e-9
    )


@pytest.mark.parametrize(("name", "strand"), CASES)
def test_cumulants_against_enumeration(name, strand):
    assert_cumulants(*PAIRS[name], power=0.7, minus=strand == "best")


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.integers(0, 3), st.integers(0, 3), st.sampled_from([0, 0.3, 1]), st.booleans())
def test_cumulants_of_any_pair(seed, order, null_order, power, minus):
    rng = np.random.default_rng(seed)
    assert_cumulants(random_model(rng, 1, order=order), random_model(rng, 1, order=null_order), power, minus)


@pytest.mark.slow
@pytest.mark.parametrize("length", [200, 1001])
@pytest.mark.parametrize(("name", "strand"), CASES)
def test_the_bulk_is_calibrated(name, strand, length, no_simulation):
    model, null = PAIRS[name]
    table = seqhmm.score(model, drawn(null, 20_000, length), null=null, strand=strand, p_values=True)
    p = table["p_value"].to_numpy()
    possible = np.isfinite(table["bits"].to_numpy()).mean()
    for level in 0.01, 0.1, 0.5, 0.9:
        expected = level * possible * len(p)
        assert abs((p < level * possible).sum() - expected) <= 0.03 * expected + 4 * math.sqrt(expected + 1)


@pytest.mark.slow
@pytest.mark.parametrize("length", [200, 901])
@pytest.mark.parametrize(("name", "strand"), CASES)
def test_the_far_tail_against_importance_sampling(name, strand, length, no_simulation):
    model, null = PAIRS[name]
    (row,) = seqhmm.score(model, drawn(model, 1, length), null=null, strand=strand, p_values=True).to_pylist()
    sampled = sampled_log_tail(model, null, row["bits"] * math.log(2), length, strand)
    assert not row["p_is_bound"]
    assert math.log(row["p_value"]) == pytest.approx(sampled, abs=0.3)


@pytest.mark.parametrize("strand", ["forward", "best"])
@pytest.mark.parametrize("length", [60, 1000, 1_000_000])
def test_a_count_at_any_length(length, strand, no_simulation):
    gc = [round(length / 2 + deviate * math.sqrt(length) / 2) for deviate in (-1, 0, 2, 6)]
    found = p_values(one_state([0.15, 0.35, 0.35, 0.15]), ["G" * k + "A" * (length - k) for k in gc], strand=strand)
    assert_allclose(np.log(found), [binomial_tail(length, k, terms=5000) for k in gc], atol=0.02)


def test_strands_that_pull_apart(no_simulation):
    length, purines = 400, [210, 230, 290]
    found = p_values(one_state([0.3, 0.2, 0.3, 0.2]), ["G" * k + "T" * (length - k) for k in purines], strand="best")
    assert_allclose(np.log(found), [math.log(2) + binomial_tail(length, k) for k in purines], atol=0.02)


@pytest.mark.parametrize("strand", ["forward", "best"])
@pytest.mark.parametrize("name", ["background", "zeros", "ring"])
def test_short_sequences_against_enumeration(name, strand):
    model, null = PAIRS[name]
    words = list(map("".join, itertools.product("ACGT", repeat=8)))
    table = seqhmm.score(model, words, null=null, strand=strand, p_values=True, force_alphabet=True)
    bits, p, is_bound = (table[each].to_numpy() for each in ("bits", "p_value", "p_is_bound"))
    order = np.argsort(-bits)
    as_high = np.searchsorted(-bits[order], 1e-9 - bits, "right")
    exact = np.exp(column("log_p", null, words))[order].cumsum()[as_high - 1]
    assert (p > exact / 3).all()
    assert (p < exact * 3)[is_bound == 0].all()
    assert_allclose(p[exact > 0.01], exact[exact > 0.01], rtol=0.25)


@pytest.mark.parametrize("gc", [60, 75, 90, 96])
def test_scores_near_a_lattice_are_within_a_step_or_bounds(gc):
    lowest_of_the_step = ["C" * gc + "T" * (100 - gc)]
    model = one_state([0.15, 0.35, 0.351, 0.149])
    (row,) = seqhmm.score(model, lowest_of_the_step, p_values=True).to_pylist()
    error = math.log(row["p_value"]) - binomial_tail(100, gc)
    assert error > -math.log(3)
    assert row["p_is_bound"] or error < math.log(3)


def test_a_chain_against_itself(no_simulation):
    model = chain(1, 4)
    assert p_values(model, drawn(model, 3, 100), null=model) == pytest.approx(1)


def test_a_score_that_a_rare_word_decides_is_simulated():
    emit = np.full((256, 4), 0.25)
    emit[27] = 0.97, 0.01, 0.01, 0.01
    model = one_state(emit, order=4)
    sequences = drawn(UNIFORM, 20_000, 48)
    p = p_values(model, sequences)
    assert np.mean(p <= p.min()) <= 1.5 * p.min() + 1e-4
    assert np.mean(p < 0.1) < 0.1


@pytest.mark.parametrize("strand", ["forward", "best"])
def test_other_rows_and_models_change_nothing(strand, no_simulation):
    sequences = [*drawn(chain(1, 3), 2, 300), *drawn(UNIFORM, 2, 5000)]
    sequences[1] = sequences[1][:90] + "NNRN" + sequences[1][90:]
    options = {"null": chain(3, 2), "strand": strand}
    together = p_values([chain(1, 3), chain(2, 3)], sequences, threads=3, **options)
    alone = [p_values(chain(seed, 3), [sequence], **options)[0] for sequence in sequences for seed in (1, 2)]
    assert_allclose(together, alone, rtol=1e-9)


def test_a_shorter_stand_in_leaves_the_length_column_alone():
    assert column("length", "cpg-plus", ["ACGTNNNNACGT"], p_values=True).tolist() == [12]
