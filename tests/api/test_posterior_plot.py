"""Posteriors as a picture."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from pytest import approx

import seqhmm


def bands(posterior, *labels, **options):
    axes = posterior.plot(*labels, ax=Figure().subplots(), **options)
    names = [text.get_text() for text in axes.get_legend().get_texts()][::-1]
    return dict(zip(names, (patch.get_data() for patch in axes.patches), strict=True))


def test_each_band_is_as_high_as_its_labels_posterior():
    posterior = seqhmm.load("splice").posterior("CTTCATGTGAAAGCAGACGTAAGTCA")
    drawn = bands(posterior, start=5, end=20)
    assert list(drawn) == ["exon", "site", "intron"]
    for label, band in drawn.items():
        assert band.values - band.baseline == approx(posterior.of_label(label)[5:20])
        assert band.edges.tolist() == list(range(5, 21))


def test_a_long_sequence_is_averaged():
    posterior = seqhmm.load("casino").posterior("1626366" * 1001)
    (band,) = bands(posterior, "loaded").values()
    assert len(band.values) <= 2000
    assert band.values @ np.diff(band.edges) == approx(posterior.of_label("loaded").sum())


def test_an_empty_range_is_refused():
    with pytest.raises(seqhmm.OptionError, match="nothing to plot"):
        seqhmm.load("casino").posterior("16").plot(start=2)
