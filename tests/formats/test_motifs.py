"""Files of motifs, as the databases and tools lay them out."""

import gzip

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import seqhmm
from seqhmm import ModelError, Motif

COUNTS = [[4, 16, 0, 0], [19, 0, 1, 0], [0, 20, 0, 0], [0, 0, 20, 0]]
BY_LETTER = ["4 19 0 0", "16 0 20 0", "0 1 0 20", "0 0 0 0"]
SHARES = "".join(" " + "  ".join(f"{count / 20:.6f}" for count in row) + " \n" for row in COUNTS)
JASPAR = ">MA0004.1\tArnt\n" + "".join(f"{letter}  [ {row} ]\n" for letter, row in zip("ACGT", BY_LETTER, strict=True))
MEME_HEAD = (
    "MEME version 4\n\nALPHABET= ACGT\n\nstrands: + -\n\nBackground letter frequencies\nA 0.3 C 0.2 G 0.2 T 0.3\n\n"
)
MEME = f"MOTIF MA0004.1 Arnt\nletter-probability matrix: alength= 4 w= 4 nsites= 20 E= 0\n{SHARES}URL http://x/y\n\n"
TRANSFAC_ROWS = "".join(f"0{i}\t" + "\t".join(f"{n}.0" for n in row) + "\n" for i, row in enumerate(COUNTS, 1))
TRANSFAC = f"AC MA0004.1\nXX\nID Arnt\nXX\nDE Arnt ; From JASPAR\nPO\tA\tC\tG\tT\n{TRANSFAC_ROWS}XX\nCC a:b\nXX\n//\n"
RULE = "-" * 80 + "\n"
MEME_TEXT = (
    f"{'*' * 80}\nMEME - Motif discovery tool\n{'*' * 80}\nMEME version 5.5.0 (Release date: today)\n\nALPHABET= ACGT\n"
    f"MOTIF MA0004.1 Arnt\twidth =   4  sites =  20  llr = 9  E-value = 1.1e-006\n{RULE}"
    f"log-odds matrix: alength= 4 w= 4 n= 99 bayes= 5.3 E= 1.1e-006\n  -90  165 -1081 -1081\n{RULE}"
    f"letter-probability matrix: alength= 4 w= 4 nsites= 20 E= 1.1e-006 \n{SHARES}{RULE}\nSUMMARY OF MOTIFS\n"
)
SITES = "".join(
    '<contributing_site sequence_id="s" position="0" strand="plus" pvalue="0.1"><site>'
    + "".join(f'<letter_ref letter_id="{letter}"/>' for letter in site)
    + "</site></contributing_site>"
    for site in ["AACG"] * 4 + ["CACG"] * 15 + ["CGCG"]
)
LETTERS = "".join(f'<value letter_id="{letter}">0.25</value>' for letter in "ACGT")
MEME_XML = (
    "<?xml version='1.0' encoding='UTF-8'?>\n<!-- Begin document body -->\n<MEME version='5.5.0'><training_set>"
    f'<sequence id="s" name="s"/><letter_frequencies><alphabet_array>{LETTERS}</alphabet_array></letter_frequencies>'
    '</training_set><model><command_line>meme</command_line></model><motifs><motif id="m" name="MA0004.1" alt="Arnt"'
    f' width="4" sites="20" e_value="1"><contributing_sites>{SITES}</contributing_sites></motif></motifs></MEME>'
)
FILES = {
    "JASPAR": JASPAR,
    "JASPAR from Windows": "\ufeff" + JASPAR.replace("\n", "\r\n"),
    "JASPAR with bars": JASPAR.replace("[", "|").replace("]", ""),
    "JASPAR without letters": ">MA0004.1 Arnt\n" + "\n".join(BY_LETTER) + "\n",
    "JASPAR without letters or a last line end": ">MA0004.1 Arnt\n" + "\n".join(BY_LETTER),
    "MEME double spaced": f"MEME version 5\nMOTIF MA0004.1 Arnt\nletter-probability matrix:\n{SHARES}".replace(
        "\n", "\n\n"
    ),
    "MEME": MEME_HEAD + MEME,
    "MEME without options": f"MEME version 5\nMOTIF MA0004.1 Arnt\n\nletter-probability matrix:\n{SHARES}",
    "MEME's text": MEME_TEXT,
    "MEME's XML": MEME_XML,
    "TRANSFAC": TRANSFAC,
    "TRANSFAC with a version": "VV  TRANSFAC MATRIX TABLE\nXX\n//\n" + TRANSFAC.replace("\t", "     ") + "\n",
}


@pytest.mark.parametrize("text", FILES.values(), ids=FILES)
def test_every_layout_gives_the_same_motif(write, text):
    motif = seqhmm.load(write(gzip.compress(text.encode()), "x.txt.gz"))
    assert (motif.name, motif.accession, motif.consensus) == ("Arnt", "MA0004.1", "CACG")
    assert motif.probabilities == pytest.approx((np.array(COUNTS) + 0.25) / 21)


@pytest.mark.parametrize(("head", "entry"), [("", JASPAR), (MEME_HEAD, MEME), ("", TRANSFAC)])
def test_motifs_of_one_name_stay_apart(write, head, entry):
    library = seqhmm.load(write(head + entry + entry.replace("MA0004.1", "MA0005.2"), "x"))
    assert library.names == ("Arnt", "Arnt#2")
    assert library["MA0005"] is library[1]


@pytest.mark.parametrize("text", [JASPAR, MEME_HEAD + MEME, TRANSFAC])
def test_joined_files_keep_their_byte_order_marks(write, text):
    library = seqhmm.load(write(f"\ufeff{text}\ufeff{text.replace('MA0004.1', 'MA0005.2')}", "x"))
    assert [motif.accession for motif in library] == ["MA0004.1", "MA0005.2"]


@pytest.mark.parametrize(("before", "after"), [("", "\n"), ("", ""), ("\n", "\n  \n")])
def test_a_bare_matrix_is_named_for_its_file(write, before, after):
    motif = seqhmm.load(write(before + "\n".join(BY_LETTER) + after, "MA0004.pfm"))
    assert (motif.name, motif.counts.tolist()) == ("MA0004", COUNTS)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MEME_HEAD + MEME.replace("nsites= 20", "nsites= 1e999"), "after nsites= is too large"),
        (TRANSFAC.replace("PO\t", "PO \f"), "line 1: its matrix cannot be read"),
    ],
)
def test_a_damaged_head_of_a_matrix(write, text, message):
    with pytest.raises(ModelError, match=message):
        seqhmm.load(write(text, "x"))


def test_probabilities_are_not_rounded_to_counts(write):
    text = "MEME version 4\nALPHABET= ACGU\nMOTIF a\nletter-probability matrix: nsites= 2.5\n0.1 0.2 0.3 0.4\n"
    motif = seqhmm.load(write(text, "x"))
    assert motif.counts[0] == pytest.approx([0.25, 0.5, 0.75, 1])
    assert motif.alphabet.name == "rna"


def test_probabilities_in_place_of_counts_stand_for_twenty_sites(write):
    assert seqhmm.load(write("P0 A C G T\n01 0.1 0.2 0.3 0.4\n//\n", "x")).counts[0] == pytest.approx([2, 4, 6, 8])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (JASPAR + JASPAR[:-4], "line 6: a row lacks a bracket"),
        (JASPAR.replace("19", "-19"), "position 2: -19 is not a count"),
        (JASPAR.replace("19", "19 3"), "line 1: it cannot be read"),
        (">x\n" + "0.1 0.2 0.3 0.4\n" * 6, "HOMER"),
        (MEME_HEAD + MEME.replace("w= 4", "w= 5"), "line 10: the matrix has 4 rows, but w= 5"),
        (MEME_HEAD + MEME.replace("0.95", "0.55"), "do not sum to 1"),
        (MEME_HEAD + "MOTIF empty\n" + MEME, "line 10: expected a name and a letter-probability matrix"),
        (MEME_HEAD.replace("ACGT", "ACDEFGHIKLMNPQRSTVWY") + MEME, "for DNA or RNA"),
        (TRANSFAC + TRANSFAC[:-3], "line 15: it does not end with //"),
        (TRANSFAC[:-3] + TRANSFAC, "expected one matrix"),
    ],
)
def test_damage_is_refused_with_its_place(write, text, message):
    with pytest.raises(ModelError, match=message):
        seqhmm.load(write(text, "x"))


@given(st.sampled_from(list(FILES.values())), st.data())
def test_any_damage_gives_motifs_or_a_model_error(tmp_path_factory, text, data):
    at = data.draw(st.integers(0, len(text)))
    path = tmp_path_factory.getbasetemp() / "damaged motif"
    path.write_text(
        text[:at] + data.draw(st.text("\n>/[.-e9 ", max_size=3)) + text[at + data.draw(st.integers(0, 30)) :]
    )
    try:
        loaded = seqhmm.load(path)
    except ModelError:
        return
    assert isinstance(loaded, Motif | seqhmm.Library)


@pytest.mark.parametrize(
    "counts", [[], [[1, 2, 3]], [[1] * 4] * 65, [[1, 2, 3, np.nan]], {"A": [1]}, [[1e300, 0, 0, 0]] * 2]
)
def test_counts_are_checked(counts):
    with pytest.raises(ModelError):
        Motif(counts)


def test_show_gives_a_summary_a_list_and_a_logo(cli, write):
    path = write(JASPAR, "x")
    assert "2         0.917  0.012  0.060  0.012" in cli.text("show", path)
    assert "Arnt#2  width: 4  MA0004.1  CACG" in cli.text("show", write(JASPAR * 2, "y"))
    assert "Arnt (MA0004.1)</text>" in cli.text("show", path, "--format", "svg")
