"""`seqhmm align` against hmmalign, as whole commands from file to file."""

import shutil
from functools import partial
from pathlib import Path

import seqhmm
from benchmarks.commands import SEQHMM, run
from benchmarks.inputs import DATA, Inputs, read_fasta
from benchmarks.measure import fastest, header, row

_EMITTED = 10_000


def _same_rows(profile: Path, sequences: Path, folder: Path) -> float:
    """Find the share of rows that agree. A2M has no padding, by which one row would change all others."""
    ours, peers = folder / "ours.a2m", folder / "peers.a2m"
    seqhmm.align(profile, sequences, output=ours)
    run("hmmalign", "--outformat", "A2M", "-o", peers, profile, sequences)
    pairs = list(zip(*(path.read_text().split("\n>") for path in (ours, peers)), strict=True))
    return sum(one == other for one, other in pairs) / len(pairs)


def against_hmmalign(inputs: Inputs) -> None:
    """Time both on sequences that a profile emits and on the proteome, and count the rows that agree."""
    if not shutil.which("hmmalign"):
        print("hmmalign is not installed.")
        return
    header("To Stockholm", "Rows", "seqhmm, s", "Two threads, s", "hmmalign, s", "Ratio, one thread", "Same rows")
    pkinase, made1 = (DATA / "models" / f"{name}.hmm" for name in ("Pkinase", "MADE1"))
    cases = {"Pkinase, the proteome": (pkinase, inputs.fasta("p.faa", inputs.proteins))}
    for profile in pkinase, made1:
        emitted = inputs.folder / f"{profile.stem}.fa"
        run("hmmemit", "-N", _EMITTED, "--seed", 1, "-o", emitted, profile)
        cases[f"{profile.stem}, emitted"] = profile, emitted
    out = inputs.folder / "aligned.sto"
    for name, (profile, sequences) in cases.items():
        ours = (partial(run, SEQHMM, "align", profile, sequences, "-o", out, "--threads", n) for n in (1, 2))
        one, two, peer = fastest(*ours, partial(run, "hmmalign", "-o", out, profile, sequences), rounds=2)
        same = _same_rows(profile, sequences, inputs.folder)
        row(name, len(read_fasta(sequences)), one, two, peer, f"{peer / one:.1f}x", f"{same:.2%}")
