"""Whole commands: wall time and peak memory, start-up included."""

import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.inputs import DATA, Inputs
from benchmarks.measure import fastest, header, row

SEQHMM = str(Path(sys.executable).with_name("seqhmm"))

# A child starts with its parent's peak memory, so a small process goes between.
_MEASURED = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(time.perf_counter() - start, peak * (1 if sys.platform == "darwin" else 1024))
"""


class Cost(NamedTuple):
    """The wall time and peak memory of a command."""

    seconds: float
    megabytes: int


def run(*command: object, **environment: str) -> bytes:
    """Run a command with extra environment variables, and return its output."""
    arguments = list(map(str, command))
    return subprocess.run(arguments, check=True, capture_output=True, env=os.environ | environment).stdout


def seconds_and_megabytes(*arguments: object) -> Cost:
    """Measure one run of seqhmm."""
    seconds, peak = run(sys.executable, "-c", _MEASURED, SEQHMM, *arguments).split()
    return Cost(float(seconds), int(peak) // 10**6)


def _best_of_four(name: str, *arguments: object) -> None:
    row(name, *min(seconds_and_megabytes(*arguments) for _ in range(4)))


def whole_commands(inputs: Inputs) -> None:
    """Measure `score` and `decode` on large inputs."""
    header("`seqhmm score` under `cpg`, all cores", "Seconds", "Peak MB")
    reads = inputs.fasta("reads.fa", inputs.reads(1_000_000), 150)
    chromosome = inputs.fasta("chromosome.fa.gz", [inputs.chromosome])
    _best_of_four("Chromosome, gzipped", "score", "cpg", chromosome)
    _best_of_four(
        "Ten such chromosomes, plain", "score", "cpg", *[inputs.fasta("chromosome.fa", [inputs.chromosome])] * 10
    )
    for method in "viterbi", "posterior":
        _best_of_four(f"Chromosome, `decode --method {method}`", "decode", "cpg", chromosome, "--method", method)
    for suffix in "tsv", "parquet":
        _best_of_four(
            f"Five million reads to {suffix}", "score", "cpg", *[reads] * 5, "-o", inputs.folder / f"out.{suffix}"
        )


def reports(inputs: Inputs) -> None:
    """Measure `report` on large tables."""
    header("`seqhmm report`, ten million rows", "Seconds", "Peak MB", "Page, KB")
    table = inputs.folder / "many.tsv"
    page = inputs.folder / "report.html"
    for name, arguments in [
        ("Reads under two models", [inputs.fasta("reads.fa", inputs.reads(1_000_000), 150)] * 5),
        ("Windows under two models", [inputs.fasta("chromosome.fa", [inputs.chromosome]), "--window=100", "--step=12"]),
    ]:
        run(SEQHMM, "score", "cpg-plus,cpg-minus", *arguments, "-o", table)
        row(name, *seconds_and_megabytes("report", table, "-o", page), page.stat().st_size // 1000)


def startup(inputs: Inputs) -> None:
    """Time a small job against the least that any numba program takes."""
    bare = inputs.folder / "bare.py"
    # With SciPy hidden: numba imports it where it is installed, which would make the yardstick slower.
    bare.write_text(
        "import sys\nsys.modules['scipy'] = None\nimport numba\n\n"
        "@numba.njit(cache=True)\ndef f(x):\n    return x + 1\n\nf(1)\n"
    )
    small = SEQHMM, "score", "cpg", DATA / "lambda.fa"
    times = fastest(partial(run, sys.executable, bare), partial(run, *small), partial(run, SEQHMM, "--help"), rounds=9)
    header("Start-up", "Seconds", "Against bare numba")
    names = "Import numba and call one cached function", "`seqhmm score cpg data/lambda.fa`", "`seqhmm --help`"
    for name, seconds in zip(names, times, strict=True):
        row(name, seconds, f"{seconds / times[0]:.2f}x")
    start = time.perf_counter()
    run(*small, NUMBA_CACHE_DIR=str(inputs.folder / "empty cache"))
    row("The same small job on an empty cache", time.perf_counter() - start, "")
