"""HMMER3 profiles against HMMER itself."""

import itertools
from functools import partial

import pyhmmer
from xopen import xopen

import seqhmm
from benchmarks.commands import seconds_and_megabytes
from benchmarks.hmmer_oracle import forward_seconds
from benchmarks.inputs import Inputs
from benchmarks.measure import fastest, header, row
from seqhmm.api.library import as_library


def forward(inputs: Inputs) -> None:
    """Compare Forward's cells per second with those of HMMER's own routine."""
    header(
        "Profiles on the proteome", "seqhmm, Gcell/s", "HMMER, Gcell/s", "Ratio", "Two threads", "`unihit`", "`glocal`"
    )
    path = inputs.fasta("p.faa", inputs.proteins)
    proteins = [protein.decode() for protein in inputs.proteins]
    for file in inputs.library, *inputs.profiles:
        library = as_library(file)
        nodes = sum(profile.nodes for profile in library)
        sample = proteins[:: 1 + len(library) // 20]
        modes = (partial(seqhmm.score, library, path, threads=1, mode=mode) for mode in ("local", "unihit"))
        seconds, unihit = fastest(*modes, rounds=3)
        longer = path if len(library) > 1 else inputs.fasta("ten.faa", inputs.proteins * 10)
        one, two = fastest(*(partial(seqhmm.score, library, longer, threads=n) for n in (1, 2)), rounds=2)
        (glocal,) = fastest(partial(seqhmm.score, library, sample, threads=1, mode="glocal"), rounds=1)
        cells, sample_cells = (nodes * sum(map(len, part)) / 1e9 for part in (proteins, sample))
        peer = sample_cells / min(forward_seconds(file, sample) for _ in range(2))
        name = (
            f"{library.names[0]}, M = {nodes:,}"
            if len(library) == 1
            else f"{len(library)} profiles, M = {nodes:,} in all"
        )
        row(
            name,
            cells / seconds,
            peer,
            f"{cells / seconds / peer:.1f}x",
            f"{one / two:.2f}x",
            cells / unihit,
            sample_cells / glocal,
        )


def libraries(inputs: Inputs) -> None:
    """Measure loading and scoring libraries of Pfam's size."""
    with xopen(inputs.library, "rb") as stream:
        models = [model + b"//\n" for model in stream.read().split(b"//\n")[:-1]]
    small = inputs.folder / "small.hmm"
    large = inputs.folder / "large.hmm"
    for path, count in (small, 2000), (large, 25_000):
        with path.open("wb") as stream:
            stream.writelines(itertools.islice(itertools.cycle(models), count))
    header("The library's profiles, repeated", "Seconds", "Peak MB")
    ours, peer = fastest(partial(seqhmm.load, small), lambda: list(pyhmmer.plan7.HMMFile(small)), rounds=2)
    row("Loading 2,000: `seqhmm.load`", ours, "")
    row("Loading 2,000: pyhmmer", peer, "")
    measured = seconds_and_megabytes("score", large, inputs.fasta("some.faa", inputs.proteins[:400]), "--best")
    row("`seqhmm score --best`: 25,000 on 400 proteins, all cores", *measured)
    large.unlink()
