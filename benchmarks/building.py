"""Building profiles from alignments, against HMMER's builder."""

from collections import deque
from functools import partial
from pathlib import Path

import numpy as np
import pyhmmer

import seqhmm
from benchmarks.commands import seconds_and_megabytes
from benchmarks.inputs import Inputs
from benchmarks.measure import fastest, header, row

_AMINO_ACIDS = b"ACDEFGHIKLMNPQRSTVWY"
_FAMILIES = 100


def _family(rng: np.random.Generator, letters: bytes, rows: int, columns: int) -> bytes:
    """Make a Stockholm alignment whose rows are 60% as their ancestor, with a fifth of the columns mostly gaps."""
    choices = np.frombuffer(letters, np.uint8)
    shape = rows, columns
    cells = np.where(rng.random(shape) < 0.6, rng.choice(choices, columns), rng.choice(choices, shape))
    cells[rng.random(shape) < rng.choice([0.03, 0.9], columns, p=[0.8, 0.2])] = ord("-")
    lines = b"".join(b"row%-8d %s\n" % (number, cell.tobytes()) for number, cell in enumerate(cells))
    return b"# STOCKHOLM 1.0\n#=GF ID family%d\n%s//\n" % (rng.integers(1 << 30), lines)


def _with_seqhmm(source: Path, output: Path, threads: int) -> None:
    deque(seqhmm.train_profiles(source, output=output, threads=threads), maxlen=0)


def _with_pyhmmer(source: Path, output: Path) -> None:
    with pyhmmer.easel.MSAFile(source, digital=True) as alignments, output.open("wb") as stream:
        builder = pyhmmer.plan7.Builder(alignments.alphabet)
        background = pyhmmer.plan7.Background(alignments.alphabet)
        for alignment in alignments:
            hmm, *_ = builder.build_msa(alignment, background)
            hmm.write(stream)


def against_pyhmmer(inputs: Inputs) -> None:
    """Build libraries from file to file, and one deep alignment."""
    rng = np.random.default_rng(0)
    source = inputs.folder / "families.sto"
    output = inputs.folder / "families.hmm"
    header(f"{_FAMILIES} families, file to file", "seqhmm, s", "pyhmmer, s", "Ratio", "Two threads")
    for name, letters in ("Protein", _AMINO_ACIDS), ("DNA", b"ACGT"):
        shapes = rng.integers((10, 50), (150, 400), (_FAMILIES, 2))
        source.write_bytes(b"".join(_family(rng, letters, *shape) for shape in shapes))
        ours = (partial(_with_seqhmm, source, output, threads) for threads in (1, 2))
        one, two, peer = fastest(*ours, partial(_with_pyhmmer, source, output), rounds=2)
        row(name, one, peer, f"{peer / one:.1f}x", f"{one / two:.2f}x")
    print()
    header("`seqhmm train` on one alignment", "File, MB", "Seconds", "Peak MB")
    for rows in 100, 100_000:
        source.write_bytes(_family(rng, _AMINO_ACIDS, rows, 400))
        cost = seconds_and_megabytes("train", source, "-o", output)
        row(f"{rows:,} rows of 400 columns", source.stat().st_size / 1e6, *cost)
