"""HMMER3 text files."""

import gzip
import pickle
import re
import shutil
import subprocess
import sys
from dataclasses import fields, replace

import numpy as np
import pyhmmer
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyhmmer.plan7 import HMMFile

import seqhmm
from seqhmm.api.library import as_library
from seqhmm.formats.models.hmmer import reader
from seqhmm.sequences.alphabet import DNA, PROTEIN, RNA
from tests.support.paths import DATA
from tests.support.profiles import FN3, MADE1, PKINASE, PUBLIC, SEVENLESS, bits, random_profile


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
        (r"(\n      2 +)2.7", r"\g<1>2.:", "found '2.:0230'"),
        (r"(\n      2 +)2.7", r"\g<1>2,7", "found '2,70230'"),
        (r"(\n      2 +2.70230) ", r"\1x", "found '2.70230x'"),
        ("4.25623 ", "4.25623x ", "found '4.25623x'"),
        ("3 s - - -", "3 s - -", "line 30, model 1 ('fn3'): the line has the wrong number of columns"),
        ("3 s - - -", "3 s - - - -", "the wrong number of columns"),
        ("HMM  .*", "", "column headings, from HMM on, are missing"),
        ("COMPO   2", "COMPO   1", "COMPO: the probabilities sum to"),
        (r"(\n      2 +)2", r"\g<1>1", "node 2, match emissions: the probabilities sum to"),
        ("2.68629", "1.68629", "node 1, insert emissions"),
        ("0.09796", "0.19796", "node 1, transitions from the match state"),
        ("0.10064", "0.20064", "node 1, transitions from the insert state"),
        ("0.48576", "0.58576", "node 1, transitions from the delete state"),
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


FILES = pytest.mark.parametrize("path", [FN3, PKINASE, MADE1, *PUBLIC], ids=lambda path: path.name)


def text_of(path):
    data = path.read_bytes()
    return (gzip.decompress(data) if path.suffix == ".gz" else data).decode()


def bodies(text):
    return re.findall(r"(?ms)^ +m->m.*?^//", text)


def assert_same(profile, expected):
    for field in fields(expected):
        np.testing.assert_equal(getattr(profile, field.name), getattr(expected, field.name), err_msg=field.name)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("block_bytes", [100, 50_001, 1 << 20])
def test_errors_carry_the_file_and_the_line(write, monkeypatch, block_bytes, newline):
    monkeypatch.setattr(reader, "_BLOCK_BYTES", block_bytes)
    text = FN3.read_text()
    path = write((text * 3 + text.replace("2.70230", "two")).replace("\n", newline).encode())
    with pytest.raises(seqhmm.ModelError, match="model 4") as caught:
        seqhmm.load(path)
    assert caught.value.path == str(path)
    assert caught.value.line == 3 * text.count("\n") + 30


def test_an_insert_line_that_differs_in_one_digit_is_no_repeat(write):
    text = MADE1.read_text()
    line = text.index("1.38629", text.index("\n      2 "))
    original = seqhmm.load(MADE1).insert_emissions
    for column in range(4):
        for place in range(3, 7):
            i = line + 9 * column + place
            inserts = seqhmm.load(write(text[:i] + str(int(text[i]) - 1) + text[i + 1 :])).insert_emissions
            assert np.argwhere(inserts != original).tolist() == [[2, column]]


@pytest.mark.slow
def test_importing_the_reader_leaves_numba_and_pyhmmer_out():
    code = "import sys, seqhmm.formats.models.hmmer; assert not {'numba', 'pyhmmer'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", code], check=True)


@FILES
def test_a_profile_holds_what_pyhmmer_reads(path):
    for profile, theirs in zip(as_library(path), list(HMMFile(path)), strict=True):
        np.testing.assert_allclose(profile.match_emissions, np.array(theirs.match_emissions)[1:], rtol=3e-6)
        np.testing.assert_allclose(profile.insert_emissions, np.array(theirs.insert_emissions), rtol=3e-6)
        np.testing.assert_allclose(profile.transitions, np.array(theirs.transition_probabilities), rtol=3e-6)
        assert profile.reference == (theirs.reference or "")
        assert profile.mask == (theirs.model_mask or "")
        assert profile.structure == (theirs.consensus_structure or "")
        assert profile.sequence_count == theirs.nseq
        assert profile.checksum == theirs.checksum


def test_spacing_and_slabs_change_no_number(write, monkeypatch):
    expected = seqhmm.load(FN3)
    monkeypatch.setattr(reader, "_SLAB_VALUES", 3000)
    text = FN3.read_text()
    for profile in seqhmm.load(write(text + re.sub("(?<=[0-9]) +(?=[0-9][.])", " ", text) + text * 3)):
        assert_same(profile, expected)


def test_repeated_insert_rows_are_stored_once():
    profile = seqhmm.load(PKINASE)
    distinct = len(np.unique(profile.insert_emissions, axis=0))
    assert len(profile._insert_emissions.rows) <= distinct + 1 < profile.nodes / 2
    assert_same(pickle.loads(pickle.dumps(profile)), profile)


@FILES
def test_saving_loses_nothing(path, tmp_path):
    library = as_library(path)
    library.save(tmp_path / "saved.hmm")
    for saved, original in zip(as_library(tmp_path / "saved.hmm"), library, strict=True):
        assert_same(saved, replace(original, consensus=original.consensus or saved.consensus))
    if text_of(path).startswith("HMMER3/f"):
        assert bodies(text_of(tmp_path / "saved.hmm")) == bodies(text_of(path))


@pytest.mark.parametrize("path", [FN3, MADE1], ids=lambda path: path.name)
def test_show_writes_hmmers_own_text(path, tmp_path):
    seqhmm.show(path, output=tmp_path / "x.hmm.gz")
    assert text_of(tmp_path / "x.hmm.gz").splitlines()[1:] == path.read_text().splitlines()[1:]


@pytest.fixture(params=[PROTEIN, DNA, RNA], ids=str)
def awkward(request, tmp_path):
    """A saved profile with zeros, tiny probabilities, and text that would break out of its line."""
    profile = random_profile(np.random.default_rng(0), 5, request.param, zeros=0.3)
    profile.match_emissions[0] = 1e-20
    profile.match_emissions[0, 0] = 1
    profile = replace(
        profile,
        name="#two words\n//",
        description="one\r\nLENG 3 # é",
        commands=("a\n//", "b # c"),
        mask="m. \n.",
        alignment_columns=np.array([1, 20, 300, 999_999, 12_345_678]),
        cutoffs={"ga": (1.125, 2)},
    )
    profile.save(tmp_path / "x.hmm")
    return profile, tmp_path / "x.hmm"


def test_a_users_text_stays_on_its_line(awkward):
    profile, path = awkward
    saved = seqhmm.load(path)
    assert saved.name == HMMFile(path).read().name == "_two_words_//"
    assert saved.description == "one LENG 3 # é"
    assert saved.commands == ("a //", "b # c")
    assert saved.mask == "m...."
    assert saved.cutoffs == profile.cutoffs
    assert saved.consensus[0] == "A"
    np.testing.assert_equal(saved.alignment_columns, profile.alignment_columns)
    np.testing.assert_allclose(saved.match_emissions, profile.match_emissions, rtol=1e-5)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("hmmstat"), reason="HMMER is not installed")
def test_hmmer_reads_what_is_saved(awkward):
    subprocess.run(["hmmstat", awkward[1]], check=True, capture_output=True)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("hmmsearch"), reason="HMMER is not installed")
def test_hmmsearch_finds_the_same_with_a_saved_profile(tmp_path):
    def report(model):
        done = subprocess.run(["hmmsearch", model, DATA / "7LESS_DROME.faa"], check=True, capture_output=True)
        return [line for line in done.stdout.splitlines() if not line.startswith(b"#")]

    replace(seqhmm.load(FN3), consensus="").save(tmp_path / "x.hmm")
    assert report(tmp_path / "x.hmm") == report(FN3)


def test_what_cannot_be_saved_is_refused(tmp_path):
    path = tmp_path / "x.hmm"
    with pytest.raises(seqhmm.ModelError, match="general models cannot be saved as HMMER3"):
        as_library([MADE1, "cpg-plus"]).save(path)
    with pytest.raises(seqhmm.ModelError, match="mask has a length of 1, but it has 86 nodes"):
        replace(seqhmm.load(FN3), mask="m").save(path)
    with pytest.raises(seqhmm.OptionError, match=r"profiles cannot be written as \.toml"):
        seqhmm.load(FN3).save(tmp_path / "x.toml")
    assert not list(tmp_path.iterdir())


def test_pyhmmers_profiles_are_models():
    expected = seqhmm.score(FN3, [SEVENLESS], p_values=True)
    hmm = HMMFile(FN3).read()
    with HMMFile(FN3) as file:
        for model in hmm, [hmm], file, seqhmm.Library([hmm]):
            assert seqhmm.score(model, [SEVENLESS], p_values=True) == expected
    assert seqhmm.decode(hmm, [SEVENLESS]) == seqhmm.decode(FN3, [SEVENLESS])


def test_a_library_answers_to_accessions():
    fn3 = seqhmm.load(FN3)
    library = seqhmm.Library([seqhmm.load(PKINASE), fn3])
    assert library["PF00041.13"] is library["PF00041"] is fn3
    assert "PF00041" in library

    newer = replace(fn3, name="newer", accession="PF00041.14")
    library = seqhmm.Library([fn3, newer])
    assert library["PF00041.14"] is newer
    assert "PF00041" not in library
    with pytest.raises(KeyError, match="both 'fn3' and 'newer'"):
        library["PF00041"]

    named = replace(newer, name="PF00041.13")
    assert seqhmm.Library([fn3, named])["PF00041.13"] is named


def test_probabilities_are_rounded_as_hmmer_rounds_them():
    with pyhmmer.plan7.HMMFile(FN3) as file:
        theirs = file.read()
    ours = seqhmm.load(FN3)
    # C's expf misses the nearest float once in some thousands; NumPy's float32 exp does so two times in five.
    assert np.mean(ours.match_emissions != np.asarray(theirs.match_emissions)[1:]) < 0.002
    assert ours.transitions.tolist() == np.asarray(theirs.transition_probabilities).tolist()
