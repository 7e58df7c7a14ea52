"""How profiles are scored."""

import pytest

import seqhmm
from tests.support.paths import DATA


def test_the_better_of_two_strands_has_two_chances():
    made1 = seqhmm.load(DATA / "models" / "MADE1.hmm")
    (row,) = seqhmm.score(made1, ["TTAGGTTGGTGCAAAAG"], strand="best", p_values=True).to_pylist()
    one_strand = made1.p_values(row["bits"])
    assert 1e-9 < one_strand < 0.5
    assert row["p_value"] == pytest.approx(1 - (1 - one_strand) ** 2)
