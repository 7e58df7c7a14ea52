"""HMMER3 text files."""

import gzip
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import seqhmm
from seqhmm.formats.models.hmmer import reader
from tests.support.paths import DATA
from tests.support.profiles import FN3, MADE1, SEVENLESS, bits


def older(text, version):
    """Formats before 3/f have fewer annotation columns, and 3/a other statistics."""
    kept = (0, 1, 2, 4) if version == "e" else (0, 2, 4)
    text = re.sub(
        r"(?m)((?: +\S+){21})((?: +\S+){5})$", lambda m: " ".join([m[1], *(m[2].split()[i] for i in kept)]), text
    )
    if version == "a":
        lines = "STATS LOCAL VLAMBDA 0.71847\nSTATS LOCAL VMU -9.4\nSTATS LOCAL FTAU -3.8341\n"
        text = re.sub("(STATS.*\n)+", lines, text)
    return text.replace("HMMER3/f", f"HMMER3/{version}")


SAVED = {
    "no COMPO": lambda text: re.sub(" *COMPO.*\n", "", text),
    "CRLF and a mark": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "comments and blank lines": lambda text: (
        "# note\n\n" + text.replace("\n     10 ", "\n\n# note\n     10 ") + "\n# end"
    ),
    "tabs, no final newline": lambda text: re.sub(" +", "\t", text).rstrip(),
    **{f"3/{version}": lambda text, version=version: older(text, version) for version in "abcde"},
}


@pytest.mark.parametrize("change", SAVED.values(), ids=SAVED)
def test_files_as_people_save_them(write, change, monkeypatch):
    monkeypatch.setattr(reader, "_BLOCK_BYTES", 1001)
    expected, text = seqhmm.score(FN3, [SEVENLESS], p_values=True), change(FN3.read_text())
    assert seqhmm.score(write(text), [SEVENLESS], p_values=True) == expected
    twice = seqhmm.score(write(gzip.compress(f"{text}\n{text}".encode())), [SEVENLESS])
    assert twice["model"].to_pylist() == ["fn3", "fn3#2"]
    assert twice["bits"].to_pylist() == expected["bits"].to_pylist() * 2


@pytest.mark.parametrize(
    ("pattern", "new", "message"),
    [
        ("//\n", "", "model 1 ('fn3'): the model has no closing //"),
        (r"(?s)\n     40 .*", "\n" + FN3.read_text(), "expected the next node's number, found 'HMMER3/f'"),
        (r"(?s)\nNSEQ.*", "\n" + FN3.read_text(), "another model starts inside it"),
        ("LENG  86", "LENG  87", "fewer nodes than its LENG"),
        ("LENG  86", "LENG  85", "expected // after node 85"),
        ("LENG  86", "LENG  100001", "the limit of 100,000"),
        ("NAME.*\n", "", "the NAME line is missing"),
        ("amino", "coins", "ALPH must be"),
        ("HMMER3/f", "HMMER3/g", "expected a line HMMER3/a to HMMER3/f"),
        ("STATS LOCAL MSV.*\n", "", "only some of the three"),
        (r"(\n      2 +)\S+", r"\g<1>3,1", "line 30, model 1 ('fn3'): expected -ln p or *, found '3,1'"),
        (r"(\n      2 +)\S+", r"\g<1>-3.1", "found '-3.1'"),
        (r"(\n      2 +)\S+", r"\1", "line 30"),
        ("//\n", "//\n>a\nACGT\n", "model 2"),
        ("HMMER3/f", "HMMER2.0", "HMMER2 model; convert it to HMMER3 text with `hmmconvert`"),
    ],
)
def test_faults_are_named(cli, write, pattern, new, message):
    assert message in cli.error(write(re.sub(pattern, new, FN3.read_text(), count=1), "x.hmm"), DATA / "globins45.faa")


@pytest.mark.parametrize(
    ("start", "message"),
    [
        ("baedede8", "hmmconvert"),
        ("e8ededb6", "binary"),
        ("b5edede8", "HMMER2"),
        ("f3e6", "pressed"),
        ("f3f0", "pressed"),
        ("d3d3c9b3", "pressed"),
    ],
)
def test_other_hmmer_files_are_refused_by_name(cli, write, start, message):
    assert message in cli.error(write(bytes.fromhex(start) + bytes(100), "x.h3m"), DATA / "globins45.faa")


@given(st.integers(0, 3000), st.integers(0, 30), st.binary(max_size=3))
def test_a_damaged_file_loads_or_is_refused(tmp_path_factory, position, removed, inserted):
    text, path = MADE1.read_bytes(), tmp_path_factory.mktemp("hmm") / "x.hmm"
    path.write_bytes(text[:position] + inserted + text[position + removed :])
    try:
        assert not np.isnan(bits(path, ["ACGT" * 20])).any()
    except seqhmm.ModelError as error:
        assert str(error).startswith(str(path))
