"""Textbook values. The sources are named in the model files."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx

import seqhmm
from seqhmm import HMM
from tests.support import reference
from tests.support.command import parse
from tests.support.paths import DATA
from tests.support.textbook import DURBIN_BITS, ICE_CREAMS, PAIRS, PLUS, ROLLS, SPLICE


def test_cpg_chains():
    plus = HMM(alphabet="dna", begin=[0.25] * 4, transitions=PLUS, emissions=np.eye(4), null=seqhmm.load("cpg").null)
    assert_allclose(seqhmm.score(plus, PAIRS)["bits"], np.ravel(DURBIN_BITS), atol=0.0053)
    # The published figures leave the C row's sum of 1.001 as it is.
    sequences, expected = ["CGCG", "ATAT", "GGCACTGAA"], [4.087887, -2.778535, -1.349230]
    bits = seqhmm.score(plus, sequences)["bits"].to_numpy() + np.array([2, 0, 2]) * np.log2(1.001)
    assert_allclose(bits, expected, atol=1e-6)


def test_cpg_eight_states():
    assert seqhmm.load("cpg").log_prob("CGCG") == approx(-5.6966835103, abs=1e-10)


@pytest.mark.parametrize(
    ("begin", "expected"),
    [
        ([0.5, 0.5], -516.9277122794),
        ("stationary", -516.7396512630),
        ([0.99, 0.01], -516.4525301856),
        ([1, 0], -516.4448408819),
    ],
)
def test_casino_from_each_start(begin, expected):
    emissions = [["1/6"] * 6, [0.1] * 5 + [0.5]]
    model = HMM(alphabet=list("123456"), begin=begin, transitions=[[0.95, 0.05], [0.1, 0.9]], emissions=emissions)
    assert model.log_prob(ROLLS) == approx(expected, abs=1e-9)


def test_casino_against_a_fair_die(cli, write):
    (row,) = cli.rows("casino", write(f">rolls\n{ROLLS}\n"))
    assert (row["bits"], row["log_p"], row["log_p_null"]) == ("29.719703", "-516.927712", "-537.527841")
    assert seqhmm.load("casino").log_prob([int(roll) for roll in ROLLS]) == approx(-516.9277122794, abs=1e-9)


def test_splice_site():
    model = seqhmm.load("splice")
    assert model.log_prob(SPLICE) == approx(-40.4474261584, abs=1e-10)
    assert reference.enumerate_paths(model, SPLICE) == approx(2.715851454515e-18, rel=1e-11, abs=0)


def test_ice_creams():
    model = seqhmm.load(DATA / "models" / "ice_cream.toml")
    assert model.log_prob(ICE_CREAMS) == approx(-41.5378178211, abs=1e-10)
    assert_allclose(np.exp(model.forward(ICE_CREAMS)[1:3, 1:4].T), [[0.1, 0.1], [0.009, 0.063], [0.00135, 0.03591]])


def test_gc_content():
    model = seqhmm.load(DATA / "models" / "gc.toml")
    matrix = model.forward("GGCA")
    assert matrix.rows == ("begin", "high", "low", "end")
    assert_allclose(np.exp(matrix["high"]), [0, 0.15, 0.0345, 0.008415, 0.0013767])
    assert_allclose(np.exp(matrix.to_pandas().loc["low"]), [0, 0.1, 0.027, 0.00669, 0.00246645])
    assert np.exp(matrix["begin"]).tolist() == [1, 0, 0, 0, 0]
    assert matrix["end", -1] == approx(-5.5614629362, abs=1e-10)
    assert model.log_prob("GGCACTGAA") == approx(-12.4828764915, abs=1e-10)


def test_show_prints_the_forward_matrix(cli):
    rows = parse(cli.text("show", "splice", "--forward", SPLICE))
    assert [row["state"] for row in rows] == ["begin", "exon", "site", "intron", "end"]
    assert (rows[0]["0"], rows[0]["1"], rows[1]["1"], rows[-1]["26"]) == ("0.000000", "-inf", "-1.386294", "-40.447426")
