"""P-values under nulls whose two strands differ."""

import numpy as np
import pytest

import seqhmm
from tests.support.models import one_state

UNIFORM = one_state([0.25] * 4)
WITHOUT_T = one_state([1 / 3, 1 / 3, 1 / 3, 0], name="null")


def row(sequence, **options):
    (found,) = seqhmm.score(UNIFORM, {"s": sequence}, null=WITHOUT_T, p_values=True, **options).to_pylist()
    assert found["bits"] == float("inf")
    return found


def test_what_the_null_never_draws_has_no_chance():
    found = row("ACGT")
    assert (found["p_value"], found["p_is_bound"]) == (0, False)


@pytest.mark.slow
@pytest.mark.parametrize("length", [2, 5, 50])
def test_the_null_may_forbid_the_other_strand_of_its_own_draws(length):
    with_an_a = 1 - (2 / 3) ** length
    found = row("A" * length, strand="best")
    assert found["p_is_bound"]
    assert 0.98 * with_an_a <= found["p_value"] <= 1


def ring(name, *rows):
    states = {k: {"emit": row, "next": {(k + 1) % len(rows): 1}} for k, row in enumerate(rows)}
    return seqhmm.HMM(name=name, alphabet="dna", begin={0: 1}, states=states)


@pytest.mark.slow
@pytest.mark.parametrize("length", [33, 34, 35])
def test_the_better_strand_is_uniform_under_a_ring_in_each_phase(length):
    null = ring("null", [0.5, 0.3, 0.15, 0.05], [0.1, 0.2, 0.3, 0.4], [0.22, 0.41, 0.06, 0.31])
    rng = np.random.default_rng(0)
    columns = [rng.choice(list("ACGT"), 4000, p=null.emissions[i % 3]) for i in range(length)]
    draws = {str(number): "".join(letters) for number, letters in enumerate(zip(*columns, strict=True))}
    p_values = seqhmm.score(UNIFORM, draws, null=null, p_values=True, strand="best")["p_value"].to_numpy()
    assert [np.mean(p_values <= level) for level in (0.1, 0.5)] == pytest.approx([0.1, 0.5], rel=0.15)
