"""Model files and constructors."""

import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import seqhmm
from seqhmm import HMM, ModelError
from seqhmm.models.matrices import full_transition_matrix
from tests.support.models import EXON_INTRON_TOML, one_state, random_model, random_sequence, toy
from tests.support.paths import DATA


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("alphabet", "alfabet", "unknown key 'alfabet'; did you mean 'alphabet'"),
        ('"dna"', '"dan"', "did you mean 'dna'"),
        ('"dna"', '["A", "A"]', "lists 'A' twice"),
        ("begin = { exon = 1 }", "", "'begin' is missing"),
        ("{ exon = 1 }", '"stationary"', "end state has no stationary"),
        ("{ exon = 1 }", '"exon"', "begin must be"),
        ("intron = 0.1", "intorn = 0.1", "state 'exon', next: unknown state 'intorn'; did you mean 'intron'"),
        ("emit = [", "emits = [", "state 'intron': unknown key 'emits'; did you mean 'emit'"),
        ("T = 0.25", "N = 0.25", "state 'exon', emit: unknown symbol 'N'"),
        ("G = 0.25", "U = 0.25", "'U' and 'T' are the same"),
        ("T = 0.25", "T = 0.27", "state 'exon', emit: the probabilities sum to 1.02"),
        ("A = 0.25, C = 0.25", "A = -0.25, C = 0.75", "-0.25 is not a probability"),
        ("A = 0.25", "A = nan", "nan is not a probability"),
        ("A = 0.25", "A = inf", "sum to inf"),
        ("exon = 1 }", "exon = true }", "True is not a probability"),
        ('"2/5"', '"2/0"', "'2/0' is not a probability"),
        (', "2/5"', "", "expected 4 probabilities, found 3"),
        ("exon = 0.9, intron = 0.1", "exon = 1", "state 'exon' cannot reach the end"),
        ("states.exon", "states.end", "state 'end': the name is taken"),
        ("[states.intron]", "[states.intron]\norder = 12", "order 12 is past the limit of 11"),
        ("[states.intron]", "[states.intron]\norder = 1", "needs a row for each context"),
        ("[states.intron]", "[states.intron", "not valid TOML"),
        ("alphabet", "format = 3\nalphabet", "format 3 is not known"),
        ("alphabet", 'format = "1"\nalphabet', "must be a whole number without quotes"),
        ("[states.intron]", "[null]\nbegin = 1\n[states.intron]", "null: 'states' is missing"),
    ],
)
def test_faults_are_named(write, cli, old, new, message):
    path = write(EXON_INTRON_TOML.replace(old, new), "m.toml")
    error = cli.error(path, DATA / "lambda.fa")
    assert f"{path}: " in error
    assert message in error


def test_files_as_people_save_them(write, cli):
    expected = seqhmm.load(write(EXON_INTRON_TOML, "m.toml")).log_prob("ACGT")
    for content in (
        EXON_INTRON_TOML.replace("\n", "\r\n").encode("utf-8-sig"),
        EXON_INTRON_TOML.replace("T =", "u =").encode(),
    ):
        assert seqhmm.load(write(content, "m.toml")).log_prob("ACGT") == expected
    assert seqhmm.load(write(gzip.compress(EXON_INTRON_TOML.encode()), "my.model.toml.gz")).name == "my.model"
    assert "UTF-8" in cli.error(write(EXON_INTRON_TOML.encode("utf-16")), DATA / "lambda.fa")
    assert "the model comes first" in cli.error(DATA / "lambda.fa", "cpg")
    assert "did you mean 'cpg'" in cli.error("CpG", DATA / "lambda.fa")


def test_rounded_rows_are_renormalised():
    assert one_state([0.33, 0.33, 0.33, 0]).log_prob("A") == pytest.approx(np.log(1 / 3))


@pytest.mark.slow
@given(st.integers(0, 2**32), st.booleans(), st.integers(0, 2), st.integers(0, 2), st.text(max_size=9))
def test_saved_models_load_back_bit_for_bit(tmp_path_factory, seed, end, silent, order, name):
    rng, path = np.random.default_rng(seed), tmp_path_factory.mktemp("m") / "m.toml"
    model = random_model(rng, 3, end=end, silent=silent, order=order, zeros=0.3, name=name)
    model.null = random_model(rng, 2, order=order)
    model.save(path)
    sequences = [random_sequence(rng, 30)]
    assert seqhmm.score(path, sequences) == seqhmm.score(model, sequences)


def test_awkward_names_survive_saving(tmp_path):
    name = 'a "b".\n[c]'
    states = {name: {"label": "é\\", "order": 1, "emit": {"x.y": [0.5, 0.5], 7: [0.1, 0.9]}, "next": {name: 1}}}
    HMM(alphabet=["x.y", 7], begin="stationary", states=states).save(tmp_path / "m.toml")
    model = seqhmm.load(tmp_path / "m.toml")
    assert (model.states[0].name, model.states[0].label, model.starts_stationary) == (name, "é\\", True)
    assert model.log_prob([7, 7]) == pytest.approx(np.log(0.5 * 0.9))


def test_data_frames_go_by_their_labels():
    transitions = pd.DataFrame([[0.2, 0.7], [0.5, 0.3]], index=["H", "L"], columns=["L", "H"])
    emissions = pd.DataFrame([[0.3, 0.3, 0.2, 0.2], [0.1, 0.1, 0.4, 0.4]], index=["L", "H"], columns=list("ATGC"))
    begin, end = pd.Series({"L": 0.4, "H": 0.6}), pd.Series({"L": 0.2, "H": 0.1})
    model = HMM(alphabet="dna", begin=begin, transitions=transitions, emissions=emissions, end=end)
    assert model.log_prob("ACGT") == toy().log_prob("ACGT")


def stationary(transitions):
    n = len(transitions)
    model = HMM(alphabet=["x"], begin="stationary", transitions=transitions, emissions=np.ones((n, 1)))
    return full_transition_matrix(model)[-1, :n]


def test_stationary_distributions():
    assert_allclose(stationary([[0, 1], [1, 0]]), [0.5, 0.5])
    assert_allclose(stationary([[0.5, 0.5, 0], [0, 0.9, 0.1], [0, 0.3, 0.7]]), [0, 0.75, 0.25])
    assert_allclose(stationary([[1, 1e-18], [3e-18, 1]]), [0.75, 0.25], rtol=1e-12)
    assert_allclose(stationary([[0.5, 0.5], [1e-320, 1]]), [0, 1], atol=1e-300)
    a = np.random.default_rng(0).dirichlet(np.ones(30), 30)
    assert_allclose(stationary(a) @ a, stationary(a))
    with pytest.raises(ModelError, match="not unique"):
        stationary([[0.5, 0.25, 0.25], [0, 1, 0], [0, 0, 1]])


def test_too_many_states_are_refused():
    with pytest.raises(ModelError, match="50,001 states; the limit"):
        HMM(alphabet="dna", begin={0: 1}, states={k: {} for k in range(50_001)})
