"""Summaries for notebooks."""

import numpy as np

from seqhmm.formats.models import summary


def test_html_has_headings_and_escapes_names():
    assert summary.matrix_html(np.array([[0.5]]), ["<b>"], ["a&b"]) == (
        "<table><tr><th></th><th>a&amp;b</th></tr><tr><th>&lt;b&gt;</th><td>0.500</td></tr></table>"
    )
