"""Profile search against hmmsearch and pyhmmer, as whole commands."""

import shutil
import sys
from functools import partial
from pathlib import Path

from xopen import xopen

import seqhmm
from benchmarks.commands import SEQHMM, run
from benchmarks.inputs import DATA, Inputs
from benchmarks.measure import fastest, header, row

_PYHMMER = """
import sys, pyhmmer
profiles, proteins, threads, table = sys.argv[1:]
with pyhmmer.easel.SequenceFile(proteins, digital=True) as file, open(table, "wb") as out:
    for hits in pyhmmer.hmmsearch(pyhmmer.plan7.HMMFile(profiles), file.read_block(), cpus=int(threads), E=1e-5):
        hits.write(out, format="domains", header=False)
"""


def _unpacked(path: Path, folder: Path) -> Path:
    with xopen(path, "rb") as stream:
        (folder / f"plain {path.stem}").write_bytes(stream.read())
    return folder / f"plain {path.stem}"


def agreement(library: Path, proteins: Path, table: Path) -> tuple[int, float, float, float]:
    """HMMER's hits at E <= 1e-5; the shares of them found, of ours among them, and of their domains overlapped."""
    lines = [line.split() for line in table.read_text().splitlines()]
    theirs = {(line[0], line[3]) for line in lines}
    hits = seqhmm.score(library, proteins, max_evalue=1e-5).to_pydict()
    ours, places = set(zip(hits["id"], hits["model"], strict=True)), {}
    for domain in seqhmm.decode(library, proteins, max_evalue=1e-5).to_pylist():
        places.setdefault((domain["id"], domain["model"]), []).append((domain["start"], domain["end"]))
    overlapped = [
        any(start < int(line[18]) and int(line[17]) <= end for start, end in places.get((line[0], line[3]), []))
        for line in lines
        if float(line[11]) <= 0.01  # the domains that hmmsearch includes
    ]
    return (
        len(theirs),
        len(ours & theirs) / len(theirs),
        len(ours & theirs) / len(ours),
        sum(overlapped) / len(overlapped),
    )


def against_hmmer(inputs: Inputs) -> None:
    header("Proteins (needs `--search`)", "Threads", "seqhmm, s", "pyhmmer, s", "hmmsearch, s", "Against the faster")
    library, table, shares = _unpacked(inputs.library, inputs.folder), inputs.folder / "domains.txt", []
    for source in inputs.search:
        proteins = _unpacked(source, inputs.folder)
        for threads in 1, 2:
            commands = [
                (SEQHMM, "score", library, proteins, "--max-evalue=1e-5", f"--threads={threads}"),
                (sys.executable, "-c", _PYHMMER, library, proteins, threads, table),
            ]
            if shutil.which("hmmsearch"):  # with --cpu 0 it runs on the calling thread
                commands.append(
                    ("hmmsearch", "--cpu", threads * (threads > 1), "--noali", "-E", 1e-5, library, proteins)
                )
            ours, *peers = fastest(*(partial(run, *command) for command in commands), rounds=1)
            row(f"`{source.name}`", threads, ours, *[*peers, ""][:2], f"{min(peers) / ours:.1f}x")
        count, *found = agreement(library, proteins, table)
        shares.append((f"`{source.name}`", f"{count:,}", *(f"{share:.1%}" for share in found)))
    print()
    header("At E ≤ 1e-5", "HMMER's hits", "Of those, found", "Of ours, among those", "Their domains overlapped")
    for cells in shares:
        row(*cells)


def against_nhmmer(inputs: Inputs) -> None:
    header("MADE1 on the chromosome, both strands", "`seqhmm decode`, s", "nhmmer, s", "Ratio")
    work = DATA / "models" / "MADE1.hmm", inputs.fasta("chromosome.fa", [inputs.chromosome])
    for threads in (1, 2) if shutil.which("nhmmer") else ():
        ours, theirs = fastest(
            partial(run, SEQHMM, "decode", *work, "--threads", threads),
            partial(run, "nhmmer", "--noali", "--cpu", threads * (threads > 1), *work),
            rounds=3,
        )
        row(f"{threads} thread{'s' * (threads > 1)}", ours, theirs, f"{theirs / ours:.1f}x")
