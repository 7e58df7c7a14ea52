"""Sums by file with the best models, and reads that are filtered."""

from functools import partial

import numpy as np
from xopen import xopen

import seqhmm
from benchmarks.commands import SEQHMM, run
from benchmarks.inputs import Inputs, write_fasta
from benchmarks.measure import fastest, header, row

HOSTS = 64
HOST_BASES = 500_000
PHAGES = 200
CONTIGS = 5
CONTIG_BASES = 10_000
TESTED_HOSTS = 16
TESTED_BASES = 2_000_000
READS = 1_000_000


def hosts(inputs: Inputs) -> None:
    """Time the ranking of hosts for a folder of phages against the plain table."""
    bases = inputs.bases
    host_folder, phage_folder = inputs.folder / "hosts", inputs.folder / "phages"
    for folder, files, records, length in (
        (host_folder, HOSTS, 1, HOST_BASES),
        (phage_folder, PHAGES, CONTIGS, CONTIG_BASES),
    ):
        folder.mkdir()
        for number in range(files):
            starts = [(number * records + i) * length % (len(bases) - length) for i in range(records)]
            write_fasta(folder / f"{number}.fa", [bases[start : start + length] for start in starts])
    library = seqhmm.train(host_folder, per_file=True, order=8)
    score = partial(seqhmm.score, library, phage_folder, output=inputs.folder / "hosts.tsv", threads=1)
    cases = {"Every contig and host": score, "`--per-file --top 5`": partial(score, per_file=True, top=5)}
    header(f"{PHAGES} phages of {CONTIGS} contigs, {HOSTS} hosts of order 8, one thread", "Seconds")
    for name, seconds in zip(cases, fastest(*cases.values()), strict=True):
        row(name, seconds)


def host_p_values(inputs: Inputs) -> None:
    """Time whole commands with `--p-values` against those without, for hosts of order 8 and contigs of 2 to 40 kb."""
    bases = inputs.bases
    rng = np.random.default_rng(7)

    def piece(length: int) -> bytes:
        start = rng.integers(len(bases) - length)
        return bases[start : start + length]

    library, null, phages = (inputs.folder / name for name in ("tested.npz", "null.npz", "tested"))
    chains = [seqhmm.train(piece(TESTED_BASES), order=8, strand="both", name=f"h{i}") for i in range(TESTED_HOSTS + 1)]
    chains.pop().save(null)
    seqhmm.Library(chains).save(library)
    phages.mkdir()
    for number in range(PHAGES):
        lengths = rng.integers(2000, 40_000, rng.integers(1, CONTIGS))
        write_fasta(phages / f"{number}.fa", [piece(length) for length in lengths])
    header(f"{PHAGES} phages, {TESTED_HOSTS} hosts of order 8, one thread", "Without, s", "`--p-values`, s", "Ratio")
    command = partial(run, SEQHMM, "score", library, phages, "--threads=1", "-o", inputs.folder / "tested.tsv")
    for name, flags in {
        "Every contig and host": [],
        "Another chain as `--null`": ["--null", null],
        "`--strand best`": ["--strand=best"],
        "`--per-file`": ["--per-file"],
        "`--per-file --top 5`, with that null": ["--per-file", "--top=5", "--null", null],
    }.items():
        without, tested = fastest(partial(command, *flags), partial(command, *flags, "--p-values"), rounds=1)
        row(name, without, tested, f"{tested / without:.1f}x")


def kept_reads(inputs: Inputs) -> None:
    """Time `-o kept.fq.gz` against the same table plus the compression of the same reads."""
    reads = inputs.fastq("filtered.fq", inputs.reads(READS))
    bits = seqhmm.score("cpg", reads)["bits"].to_numpy()

    def compress(text: bytes) -> None:
        with xopen(inputs.folder / "alone.gz", "wb", compresslevel=1, threads=0) as stream:
            stream.write(text)

    header(
        f"{READS:,} reads under `cpg`, one thread", "Table, s", "Compression, s", "`-o kept.fq.gz`, s", "Against both"
    )
    for name, least in ("All pass", bits.min()), ("Those above the mean", bits.mean()), ("Only the best", bits.max()):
        score = partial(seqhmm.score, "cpg", reads, min_bits=float(least), threads=1)
        score(output=inputs.folder / "kept.fq")
        table, compression, kept = fastest(
            partial(score, output=inputs.folder / "kept.tsv"),
            partial(compress, (inputs.folder / "kept.fq").read_bytes()),
            partial(score, output=inputs.folder / "kept.fq.gz"),
        )
        row(name, table, compression, kept, f"{kept / (table + compression):.2f}x")
