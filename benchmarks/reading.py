"""Kinds of input, beside the time that it takes only to read them."""

import shutil
from functools import partial
from pathlib import Path

import numpy as np
from xopen import xopen

import seqhmm
from benchmarks.commands import run
from benchmarks.inputs import Inputs, sticky_model
from benchmarks.measure import fastest, header, row


def _read(path: Path) -> None:
    buffer = bytearray(1 << 18)
    with xopen(path, "rb", threads=0) as stream:
        while stream.readinto(buffer):
            pass


def _with_unknowns(bases: bytes) -> bytes:
    """As a poor draft: a third in gaps of about 300, and scattered ambiguity codes."""
    rng = np.random.default_rng(7)
    letters = np.frombuffer(bases, np.uint8).copy()
    letters[np.resize(np.repeat(rng.random(10_007) < 1 / 3, rng.geometric(1 / 300, 10_007)), len(letters))] = ord("N")
    letters[rng.integers(len(letters), size=len(letters) // 500)] = ord("R")
    return letters.tobytes()


def _soft_masked(bases: bytes) -> bytes:
    return b"".join(bases[i : i + 250].lower() + bases[i + 250 : i + 600] for i in range(0, len(bases), 600))


def floors(inputs: Inputs) -> None:
    """Time scoring each kind of input against only reading it."""
    header("Five states, one thread", "seqhmm, s", "Reading only, s", "`seqkit stats`, s")
    model = sticky_model(5)
    bases = inputs.bases
    reads = inputs.reads(1_000_000)
    for name, path in [
        ("Chromosome, soft-masked", inputs.fasta("masked.fa", [_soft_masked(bases)])),
        ("Chromosome, a third N", inputs.fasta("unknown.fa", [_with_unknowns(bases)])),
        ("Chromosome, gzipped", inputs.fasta("chromosome.fa.gz", [inputs.chromosome])),
        ("A million reads, FASTQ", inputs.fastq("reads.fq", reads)),
        ("A million reads, gzipped FASTQ", inputs.fastq("reads.fq.gz", reads)),
        ("10,000 reads of nanopore lengths, FASTQ", inputs.fastq("long.fq", inputs.long_reads(10_000))),
    ]:
        runs = [partial(seqhmm.score, model, path, threads=1), partial(_read, path)]
        if shutil.which("seqkit"):
            row(name, *fastest(*runs, partial(run, "seqkit", "stats", "-j", 1, path), rounds=3))
        else:
            row(name, *fastest(*runs, rounds=3), "")
