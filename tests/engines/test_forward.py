"""Every Forward engine against the plain recurrence, which tests/reference checks by enumeration."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import seqhmm
from seqhmm import HMM
from seqhmm.engines.general.by_model import forward_engine
from seqhmm.engines.general.forward.chunks import StateSupport
from seqhmm.engines.general.forward.scaled import ScaledForward
from seqhmm.reference import general as reference
from seqhmm.support.parallel import SERIAL
from tests.support.models import SHAPES, one_state, random_model, random_sequence

# Around words, periods, vector runs and the blocks of 256 steps of every word length.
LENGTHS = [*range(20), 31, 32, 33, 47, 48, 49, 50, 63, 64, 65, 66, 127, 128, 129, 255, 256, 257, 258]
BLOCK_EDGES = [256 * word + shift for word in range(2, 9) for shift in (0, 1, 2)]
seeds = st.integers(0, 2**32)


def log_probs(model, sequences, **options):
    return seqhmm.score(model, sequences, force_alphabet=True, **options)["log_p"].to_numpy()


def check_prefixes(model, sequence, lengths):
    expected = reference.forward(model, sequence)[reference.END, lengths]
    assert_allclose(log_probs(model, [sequence[:n] for n in lengths]), expected, rtol=1e-9, atol=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize("states", [1, 2, 3, 4, 5, 8, 9, 13, 16, 17, 25, 32, 33, 50])
@pytest.mark.parametrize("alphabet", ["dna", "protein", list("123456")], ids=["dna", "protein", "dice"])
def test_dense_models(states, alphabet):
    rng = np.random.default_rng(states)
    model = random_model(rng, states, alphabet, end=states % 2)
    check_prefixes(model, random_sequence(rng, 2100, alphabet), LENGTHS + BLOCK_EDGES)
    if isinstance(alphabet, str):
        check_prefixes(model, random_sequence(rng, 300, alphabet, ambiguous=0.1), LENGTHS)


@pytest.mark.slow
@pytest.mark.parametrize("states", [33, 64, 75])
def test_pairs_do_not_depend_on_the_other_streams(states):
    rng = np.random.default_rng(states)
    model = random_model(rng, states, end=True)
    assert forward_engine(model).steps.residues_per_step == 2
    sequences = [random_sequence(rng, n, ambiguous=0.05) + "N" * (n % 7) for n in rng.integers(600, size=80)]
    assert log_probs(model, sequences).tolist() == [model.log_prob(sequence) for sequence in sequences]
    check_prefixes(model, "NNNAC" * 20, list(range(101)))


@pytest.mark.slow
@given(
    seeds,
    st.sampled_from([1, 2, 3, 7, 40]),
    st.booleans(),
    st.sampled_from([0, 0.5, 0.9]),
    st.sampled_from(SHAPES),
    st.sampled_from([0, 0, 1, 5]),
    st.sampled_from([0, 0, 1, 3]),
)
def test_any_topology(seed, states, end, zeros, shape, silent, order):
    rng = np.random.default_rng(seed)
    model = random_model(rng, states, end=end, zeros=zeros, shape=shape, silent=silent, order=order)
    sequence = random_sequence(rng, 70, ambiguous=0.05)
    expected = reference.forward(model, sequence)
    assert_allclose(model.forward(sequence), expected, rtol=1e-9, atol=1e-11)
    assert_allclose(log_probs(model, [sequence[:n] for n in range(71)]), expected[-1], rtol=1e-9, atol=1e-11)


@pytest.mark.slow
@pytest.mark.parametrize("shape", ["any", "left-to-right", "periodic", "sticky"])
@pytest.mark.parametrize(("states", "order", "silent"), [(3, 0, 0), (3, 2, 0), (6, 0, 2), (36, 0, 0)])
def test_long_sequences_in_chunks_and_halves(monkeypatch, shape, states, order, silent):
    rng = np.random.default_rng(states)
    model = random_model(rng, states, shape=shape, end=True, order=order, silent=silent)
    sequence = random_sequence(rng, 3000, ambiguous=0.01) + "N" * 400 + random_sequence(rng, 600)
    # Small chunks and blocks, so that the reference can keep up.
    extended = engine = forward_engine(model)
    if isinstance(engine, ScaledForward):
        monkeypatch.setattr(engine, "_at_once", 200)
        monkeypatch.setattr(engine, "longest_uncut", 200)
        extended = engine._fallback
    monkeypatch.setattr(extended, "_at_once", 50)
    monkeypatch.setattr(extended, "longest_uncut", 200)
    check_prefixes(model, sequence, [199, 200, 201, 255, 256, 257, 511, 2047, 2048, 2049, 3300, 4000])


@pytest.mark.slow
@pytest.mark.parametrize("shape", ["any", "left-to-right", "periodic", "sticky"])
@pytest.mark.parametrize("states", [2, 8, 40])
def test_real_chunk_sizes_at_any_thread_count(shape, states):
    rng = np.random.default_rng(states)
    model = random_model(rng, states, shape=shape)
    sequence = random_sequence(rng, 1_100_000 if states == 2 else 70_000, ambiguous=0.001)
    lengths = [16_383, 16_384, 16_385, 65_536, 65_537, len(sequence)]
    sequences = [sequence[:n] for n in lengths]
    alone = log_probs(model, sequences, threads=1)
    assert_allclose(alone, model.forward(sequence)["end", lengths], rtol=1e-12)
    assert alone.tolist() == log_probs(model, sequences[::-1], threads=3)[::-1].tolist()
    assert alone.tolist() == [model.log_prob(sequence) for sequence in sequences]


@pytest.mark.parametrize("bias", [1e-4, 0.1], ids=["chunks never meet", "the guard trips"])
def test_a_long_sequence_under_a_model_that_never_forgets(monkeypatch, bias):
    emissions = np.array([[0.25 + bias, 0.25 - bias, 0.25, 0.25], [0.25 - bias, 0.25 + bias, 0.25, 0.25]])
    model = HMM(alphabet="dna", begin=[0.3, 0.7], transitions=np.eye(2), emissions=emissions)
    engine = forward_engine(model)
    if bias < 0.1:  # the slow fallback would hide chunks that were left unmet
        monkeypatch.setattr(engine, "_fallback", None)
    else:  # in blocks, from both ends
        monkeypatch.setattr(engine._fallback, "_at_once", 1000)
        monkeypatch.setattr(engine._fallback, "longest_uncut", 4000)
    log_paths = np.log([0.3, 0.7]) + np.log(emissions) @ [200_000, 200_001, 0, 0]
    assert model.log_prob("A" * 200_000 + "C" * 200_001) == pytest.approx(np.logaddexp(*log_paths), rel=1e-10)


def test_a_chunk_of_a_periodic_model_guesses_its_phase():
    a = np.eye(4, dtype=bool)[[1, 2, 3, 1]]  # state 0 leads into a cycle of three
    support = StateSupport(begin=np.arange(4) == 0, a=a, width=4)
    assert support.after(np.array([1, 2, 4, 5, 3003])).tolist() == np.eye(4)[[0, 1, 3, 1, 2]].tolist()


def test_a_forbidden_letter_in_one_chunk_forbids_the_sequence():
    model = HMM(
        alphabet="dna", begin=[1, 0], transitions=[[0.5, 0.5]] * 2, emissions=[[0.5, 0.5, 0, 0], [0, 0.5, 0.5, 0]]
    )
    for position in 0, 8191, 8192, 50_000, 99_999:
        assert model.log_prob("C" * position + "T" + "C" * (99_999 - position)) == -np.inf


@pytest.mark.parametrize(
    ("states", "alphabet", "order"), [(2, "dna", 0), (3, "protein", 0), (3, "dna", 2), (1, "dna", 2)]
)
def test_ambiguity_codes_and_runs_of_them(states, alphabet, order):
    rng = np.random.default_rng(states)
    model = random_model(rng, states, alphabet, order=order)
    check_prefixes(model, random_sequence(rng, 300, alphabet, ambiguous=0.05), LENGTHS)


@pytest.mark.parametrize("tiny", [1e-20, 1e-70, 1e-140, 1e-160, 1e-300, 1e-320])
def test_tiny_probabilities(tiny):
    model = HMM(
        alphabet="dna",
        begin=[1, tiny, 0],
        transitions=[[1, tiny, 0], [0, 1, tiny], [tiny, 0, 1]],
        emissions=[[1, tiny, 0, 0], [tiny, 0.5, 0.5, 0], [0, tiny, tiny, 1]],
        end=[tiny, 0, 0],
    )
    check_prefixes(model, "ACCCCAAGGCCCTCCCCCCCCCCCCCCCCCGTTAAAAAAAAAAAAAACCCCCCCCCCCCTA" * 2, list(range(120)))


def test_a_long_silent_cycle_does_not_underflow():
    n = 500  # going round once has probability 1e-500
    states = {f"d{k}": {"next": {f"d{k + 1}": 0.1, "a": 0.9}} for k in range(n)}
    states[f"d{n}"] = {"next": {"d0": 0.5, "c": 0.5}}
    states |= {"a": {"emit": {"A": 1}, "next": {"d0": 1}}, "c": {"emit": {"C": 1}, "next": {"d0": 1}}}
    model = HMM(alphabet="dna", begin={"d0": 1}, states=states)
    assert model.log_prob("CAC") == pytest.approx(2 * (n * np.log(0.1) + np.log(0.5)), rel=1e-12)


@pytest.mark.parametrize("symbols", [127, 128, 252, 253, 300])
def test_large_alphabets(symbols):
    rng = np.random.default_rng(symbols)
    model = random_model(rng, 3, [f"w{i}" for i in range(symbols)], end=True)
    tokens = [*rng.choice(model.alphabet.symbols, 80), f"w{symbols - 1}"]
    check_prefixes(model, tokens, [0, 1, 9, 81])


def test_engines_agree_on_empty_input():
    for states in 1, 2, 200:
        engine = forward_engine(random_model(np.random.default_rng(0), states, shape="band"))
        assert engine.log_probs(np.empty(0, np.uint8), np.empty((0, 3), np.int64), SERIAL).shape == (0,)


def model_for(engine):
    rng = np.random.default_rng(0)
    return {
        "letters": one_state([0.4, 0.3, 0.2, 0.1]),
        "chain": random_model(rng, 1, order=2),
        "words": random_model(rng, 2),
        "sparse": HMM(alphabet="dna", begin=[1, 0], transitions=[[1, 1e-200], [0, 1]], emissions=[[0.25] * 4] * 2),
    }[engine]


@pytest.mark.parametrize("engine", ["letters", "chain", "words", "sparse"])
def test_working_memory_does_not_follow_the_length(engine):
    model, codes = model_for(engine), np.zeros(8_000_000, np.uint8)
    model.log_prob("A" * 100_000)  # compiles, and makes the tables
    tracemalloc.start()  # kernels cannot allocate, so this sees all their memory
    try:
        (log_p,) = forward_engine(model).log_probs(codes, np.array([[0, 0, len(codes)]]), SERIAL)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert log_p == pytest.approx(80 * model.log_prob("A" * 100_000), rel=1e-4)
    assert peak < len(codes) / 50


@pytest.mark.parametrize("engine", ["letters", "chain", "words", "sparse"])
def test_positions_past_32_bits(engine):
    model, sequence, start = model_for(engine), "GATTACA" * 5000, 2**32 - 1000
    codes = np.zeros(start + len(sequence), np.uint8)  # pages that are never touched take no memory
    codes[start:] = model.alphabet.codes(sequence)
    assert forward_engine(model).log_probs(codes, np.array([[start, start, len(codes)]]), SERIAL) == [
        model.log_prob(sequence)
    ]


def test_counters_in_the_table_have_64_bits():
    schema = seqhmm.score("cpg", ["ACGT"], window=2).schema
    assert {str(schema.field(name).type) for name in ("length", "record", "start", "end")} == {"int64"}


def test_a_sum_of_impossible_paths_is_impossible():
    model = HMM(alphabet="dna", begin=[0.5, 0.5], transitions=[[0.5, 0.5]] * 2, emissions=[[0.5, 0.25, 0.25, 0]] * 2)
    assert np.isneginf(model.forward("ATCA").values[:, 2:]).all()
    assert np.isneginf(model.backward("ACTA").values[1:-1, :3]).all()
