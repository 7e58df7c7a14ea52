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
