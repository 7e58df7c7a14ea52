"""Labels with a period."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import seqhmm

# The letter tells the kind: T between genes, and A, C, G at the codon positions.
PLUS = "ACG" * 4
MINUS = PLUS[::-1]


def gene(start, end, strand="+"):
    return "r", start, end, "CDS", 0, strand


def train(sequence, genes, **options):
    return seqhmm.train({"r": sequence}, labels=genes, period=3, **{"iterations": 2, "pseudocount": 0} | options)


def letters(model):
    """The letters that each state emits, but for traces."""
    return {state.name: "".join(np.array(list("ACGT"))[state.emit[0] > 0.01]) for state in model.states}


def steps(model):
    names = [state.name for state in model.states]
    return {(names[k], names[j]) for k, j in np.argwhere(model.transitions)}


ONE_LETTER_EACH = {"background": "T"} | {
    f"CDS {position}/3{strand}": letter for strand in ("", " (-)") for position, letter in enumerate("ACG", 1)
}


def test_each_strand_gets_a_ring_that_is_entered_and_left_between_codons():
    model = train(f"TT{PLUS}T{MINUS}TT", [gene(2, 14), gene(15, 27, "-")], pseudocount=1)
    firsts = "background", "CDS 1/3", "CDS 3/3 (-)"
    lasts = "background", "CDS 3/3", "CDS 1/3 (-)"
    within = {("CDS 1/3", "CDS 2/3"), ("CDS 2/3", "CDS 3/3")}
    within |= {(f"{later} (-)", f"{earlier} (-)") for earlier, later in within}
    assert steps(model) == within | {(last, first) for last in lasts for first in firsts}


def test_positions_count_from_the_five_prime_end():
    assert letters(train(f"TT{PLUS}T{MINUS}TT", [gene(2, 14), gene(15, 27, "-")])) == ONE_LETTER_EACH


def test_the_reverse_complement_trains_the_other_ring():
    found = letters(train(f"TT{PLUS}T", [gene(2, 14)], strand="both"))
    assert [found[f"CDS {position}/3 (-)"] for position in (1, 2, 3)] == ["T", "G", "C"]


def test_spliced_genes_keep_their_positions_across_introns(write):
    rows = [(3, 7, "+", 1, "a"), (10, 14, "+", 2, "a"), (17, 21, "-", 2, "b"), (24, 27, "-", 0, "b")]
    lines = [
        f"r\t.\tCDS\t{start}\t{end}\t.\t{strand}\t{phase}\tID={name}\n" for start, end, strand, phase, name in rows
    ]
    labels = write("##gff-version 3\n" + "".join(lines), "genes.gff3")
    model = train("TTTACGATTCGACGTTGCAGCTTAGCAT", labels, feature="CDS")
    assert letters(model) == ONE_LETTER_EACH
    assert {("CDS 1/3", "background"), ("background", "CDS 2/3")} <= steps(model)


def test_overlaps_and_broken_frames_teach_no_wrong_letters():
    genes = [gene(2, 14), gene(15, 27, "-"), gene(4, 10, "-"), gene(19, 23)]
    assert letters(train(f"TT{PLUS}T{MINUS}TT", genes, iterations=50, tolerance=0)) == ONE_LETTER_EACH


@settings(max_examples=40, deadline=None)
@given(
    st.lists(st.tuples(st.integers(0, 25), st.integers(0, 15), st.sampled_from("+-")), max_size=6),
    st.sampled_from([1, 2]),
    st.sampled_from(["forward", "both"]),
)
def test_any_genes_have_a_path(places, states, strand):
    genes = [gene(45, 60), *(gene(start, start + length, side) for start, length, side in places)]
    model = train("ACGT" * 15, genes, states=states, strand=strand, pseudocount=1, iterations=1)
    assert np.isfinite(model.training.log_likelihoods).all()


def test_a_given_models_rings_are_held_to_the_frame():
    start = train(f"TT{PLUS}T", [gene(2, 14)])
    assert letters(train(f"T{PLUS}TT", [gene(1, 13)], start=start)) == letters(start)
    with pytest.raises(seqhmm.InputError, match=r"record 1 \('r'\).* no path with its labels emits residue 3$"):
        train(f"TTCG{PLUS}T", [gene(2, 14)], start=start)


@pytest.mark.parametrize(
    ("sequence", "failure"), [("AAT", "reaches the end state"), ("AATCC", "minus strand,.* emits residue 5$")]
)
def test_an_impossible_record_is_placed_on_its_own_coordinates(sequence, failure):
    states = {
        "body": {"emit": {"A": 0.5, "T": 0.5}, "next": {"body": 0.5, "tail": 0.5}},
        "tail": {"emit": {"C": 1}, "next": {"tail": 0.5, "end": 0.5}},
    }
    start = seqhmm.HMM(alphabet="dna", begin={"body": 1}, states=states)
    with pytest.raises(seqhmm.InputError, match=failure):
        seqhmm.train([sequence], start=start, strand="both")


def test_only_broken_frames_are_refused():
    with pytest.raises(seqhmm.InputError, match="no multiple of 3"):
        train(PLUS, [gene(1, 11)])


def test_too_many_positions_are_refused():
    with pytest.raises(seqhmm.OptionError, match="limit of 127"):
        seqhmm.train({"r": PLUS}, labels=[gene(0, 12)], period=128)
