"""Logos."""

import re
import xml.etree.ElementTree as ET
from dataclasses import replace

import numpy as np
import pytest

import seqhmm
from seqhmm.formats.models import logo
from seqhmm.sequences.alphabet import DNA
from tests.support.models import MARKUP
from tests.support.profiles import FN3, MADE1, PKINASE

SVG = "{http://www.w3.org/2000/svg}"
LINK = "{http://www.w3.org/1999/xlink}href"


def test_heights_are_shares_of_the_information():
    probabilities = np.array([[1, 0, 0, 0], [0, 0.5, 0.5, 0], [0.25] * 4])
    assert logo.letter_heights(probabilities, np.full(4, 0.25)).tolist() == [[2, 0, 0, 0], [0, 0.5, 0.5, 0], [0] * 4]
    letters = list(ET.fromstring(logo.to_svg(probabilities, DNA, "")).iter(f"{SVG}use"))
    assert [letter.get(LINK) for letter in letters] == ["#dna-A", "#dna-C", "#dna-G"]
    scales = [float(letter.get("transform").split()[3]) for letter in letters]
    assert scales[0] == pytest.approx(4 * scales[1])


@pytest.mark.parametrize(("path", "rows"), [(PKINASE, 5), (MADE1, 2)])
def test_show_draws_a_profile_in_rows(cli, tmp_path, path, rows):
    cli.text("show", path, "-o", tmp_path / "logo.svg")
    picture = ET.parse(tmp_path / "logo.svg")
    assert len(list(picture.iter(f"{SVG}g"))) == rows
    outlines = {f"#{outline.get('id')}" for outline in picture.find(f"{SVG}defs")}
    assert {letter.get(LINK) for letter in picture.iter(f"{SVG}use")} == outlines


def test_a_notebook_shows_names_as_text():
    shown = replace(seqhmm.load(FN3), name=MARKUP, description="")._repr_html_()
    assert ET.fromstring(shown).find(f"{SVG}text").text == MARKUP
    assert re.search("The first 9 of 86 nodes", logo.of_profile(seqhmm.load(FN3), most_nodes=9))


def test_a_library_has_no_logo(tmp_path):
    with pytest.raises(seqhmm.ModelError, match="needs one model"):
        seqhmm.show([FN3, PKINASE], output=tmp_path / "logo.svg")
