"""Cutting spans, and dividing them into tasks."""

import numpy as np

from seqhmm.sequences.spans import TASK_NANOSECONDS, cut, records, tasks


def test_chunks_cover_their_spans_and_keep_the_origin():
    chunks, bounds = cut(np.array([[0, 2, 12], [12, 12, 12], [12, 12, 15]]), np.array([3, 0, 1]))
    assert chunks.tolist() == [[0, 2, 5], [0, 5, 8], [0, 8, 12], [12, 12, 15]]
    assert bounds.tolist() == [0, 3, 3, 4]


def test_tasks_take_whole_groups():
    spans = records(np.arange(11) * 1000)
    assert tasks(spans, cost=TASK_NANOSECONDS / 1000, group=4) == [slice(0, 4), slice(4, 8), slice(8, 10)]
    assert tasks(spans, cost=1, group=4) == [slice(0, 10)]
    assert tasks(spans[:0], cost=1) == []
