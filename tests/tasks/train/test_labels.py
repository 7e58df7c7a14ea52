"""Labels from regions."""

import pytest

import seqhmm


def test_regions_with_different_labels_may_touch_but_not_overlap(write):
    def train(second_start):
        labels = write(f"r\t0\t4\tfirst\nr\t{second_start}\t8\tsecond\n", "labels.bed")
        return seqhmm.train({"r": "AAAACCCC"}, labels=labels, iterations=1)

    assert [state.label for state in train(second_start=4).states] == ["first", "second"]
    with pytest.raises(seqhmm.InputError, match="overlaps"):
        train(second_start=3)


def test_a_features_type_labels_its_parts_and_not_its_introns(write):
    lines = [f"r\t.\tCDS\t{first}\t{first + 2}\t.\t+\t0\tID=a;Name=dnaA\n" for first in (1, 7)]
    labels = write("##gff-version 3\n" + "".join(lines), "genes.gff3")
    model = seqhmm.train({"r": "AAACCCAAAC"}, labels=labels, feature="CDS", pseudocount=0)
    assert {state.label: state.emit[0, 0] for state in model.states} == {"background": 0, "CDS": 1}
