"""Alignments for tests, and the comparison of a profile with the one that HMMER builds."""

import io

import numpy as np
import pyhmmer
import pytest

import seqhmm

LETTERS = {"protein": "ACDEFGHIKLMNPQRSTVWY", "dna": "ACGT", "rna": "ACGU"}
AMBIGUOUS = {"protein": "BJZOUX", "dna": "RYMKSWHBVDN", "rna": "RYN"}
EQUAL_FIELDS = (
    *("name", "accession", "description", "nodes", "max_length", "sequence_count", "effective_sequence_count"),
    *("checksum", "cutoffs", "consensus", "reference", "mask", "structure"),
)
ROUNDING = 1.5e-5  # of -ln p: either file rounds to five decimals


def random_rows(seed, alphabet):
    """Related rows with gappy columns, ambiguity codes, lower case and fragments."""
    rng = np.random.default_rng(seed)
    shape = rng.integers(2, 40), rng.integers(8, 90)
    letters = list(LETTERS[alphabet])
    cells = np.tile(rng.choice(letters, shape[1]), (shape[0], 1))
    for signs, share in (letters, rng.uniform(0.05, 0.6)), (list(AMBIGUOUS[alphabet]), 0.04):
        cells = np.where(rng.random(shape) < share, rng.choice(signs, shape), cells)
    cells = np.where(rng.random(shape) < 0.1, np.char.lower(cells), cells)
    cells[rng.random(shape) < rng.choice([0, 0.1, 0.5, 0.9], shape[1], p=[0.4, 0.3, 0.15, 0.15])] = "-"
    for row in cells[1:][rng.random(shape[0] - 1) < 0.3].tolist():
        start, stop = sorted(rng.integers(0, shape[1] + 1, 2))
        cells[rng.integers(1, shape[0])] = ["-"] * start + row[start:stop] + ["-"] * (shape[1] - stop)
    return {f"row{number}": "".join(row) for number, row in enumerate(cells)}


def stockholm(rows, name="family", **column_features):
    lines = [f"{label} {row}" for label, row in rows.items()]
    lines += [f"#=GC {tag} {line}" for tag, line in column_features.items()]
    return "\n".join(["# STOCKHOLM 1.0", f"#=GF ID {name}", *lines, "//\n"])


def through_text(text, folder):
    path = folder / "compared.hmm"
    path.write_bytes(text.getvalue())
    return seqhmm.load(path)


def hmmers_profile(path, alphabet, folder, format=None, **options):
    """Build with pyhmmer, and read the file that it writes."""
    letters = getattr(pyhmmer.easel.Alphabet, alphabet.replace("protein", "amino"))()
    with pyhmmer.easel.MSAFile(path, format, digital=True, alphabet=letters) as file:
        alignment = file.read()
    alignment.name = alignment.name or path.stem
    hmm, *_ = pyhmmer.plan7.Builder(letters, **options).build_msa(alignment, pyhmmer.plan7.Background(letters))
    text = io.BytesIO()
    hmm.write(text)
    return through_text(text, folder)


def assert_same_profile(ours, theirs, fields=EQUAL_FIELDS):
    """Compare every value of two profiles that were read from files."""
    assert {name: getattr(ours, name) for name in fields} == {name: getattr(theirs, name) for name in fields}
    assert np.array_equal(ours.alignment_columns, theirs.alignment_columns)
    for name in "match_emissions", "insert_emissions", "transitions", "composition":
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=ROUNDING, err_msg=name)
    for score, tail in theirs.statistics.items():
        assert ours.statistics[score].location == pytest.approx(tail.location, abs=2.5e-4), score
        assert ours.statistics[score].slope == pytest.approx(tail.slope, abs=ROUNDING), score
