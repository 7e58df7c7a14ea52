"""Each command on a job, and on ten times that job."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.commands import SEQHMM, run, seconds_and_megabytes
from benchmarks.inputs import DATA, Inputs, banded, write_fasta
from benchmarks.measure import header, row


def _jobs(inputs: Inputs, times: int) -> Iterator[tuple[str, list]]:
    def at(name: str) -> Path:
        return inputs.folder / f"{times} {name}"

    size = 5_000_000 * times
    bases = inputs.bases
    record = write_fasta(at("record.fa"), [bases[:size]])
    reads = inputs.fastq(f"{times} reads.fq", inputs.reads(size // 100))
    long = inputs.fastq(f"{times} long.fq", inputs.long_reads(1000 * times))
    proteins = write_fasta(at("proteins.faa"), inputs.proteins * times)
    at("regions.bed").write_text("".join(f"seq1\t{i}\t{i + 60}\tx\n" for i in range(0, size - 60, 100)))
    banded(2000 * times).save(at("sparse.toml"))
    fn3, made1 = (DATA / "models" / f"{name}.hmm" for name in ("fn3", "MADE1"))
    yield "`score`, 50,000 reads", ["score", "cpg", reads, "-o", at("reads.tsv")]
    yield "`score --regions`, 50,000 of them", ["score", "cpg", record, "--regions", at("regions.bed")]
    yield "`score` of reads to bedGraph", ["score", "cpg", reads, "-o", at("x.bedgraph")]
    yield "`score --p-values`, 1,000 long reads", ["score", "cpg", long, "--p-values"]
    yield "`score`, an end state, long reads", ["score", "splice", long]
    yield "`score --null composition --strand both`", ["score", "cpg", reads, "--null=composition", "--strand=both"]
    yield "`score --mode unihit`, a proteome", ["score", fn3, proteins, "--mode=unihit"]
    yield "`score`, 2,000 sparse states", ["score", at("sparse.toml"), DATA / "hiv1.fa"]
    yield "`decode cpg-human`, 5 Mb", ["decode", "cpg-human", record]
    yield "`decode cpg-human --track`", ["decode", "cpg-human", record, "--track", "--label=island"]
    yield "`decode` of reads to GFF3", ["decode", "cpg", reads, "-o", at("x.gff3")]
    yield "`decode MADE1.hmm`, 5 Mb", ["decode", made1, record]
    yield "`train --order 8`, 5 Mb", ["train", record, "--order=8", "-o", at("x.npz")]
    yield "`train --states 3`, 5 updates", ["train", record, "--states=3", "--iterations=5", "-o", at("x.toml")]
    yield "`train --labels`, order 2", ["train", record, "--labels", at("regions.bed"), "--order=2", "-o", at("x.toml")]
    yield "`sample`, 5 Mb", ["sample", "cpg", "--length", size]
    yield "`sample`, 50,000 to their end", ["sample", "splice", "-n", size // 100]
    yield "`show`, 2,000 states", ["show", at("sparse.toml")]
    yield "`split`, 50,000 reads", ["split", "cpg", reads, "--shards=20", "-o", at("shards")]
    yield "`report`, 50,000 rows", ["report", at("reads.tsv"), "-o", at("x.html")]


def tenfold(inputs: Inputs) -> None:
    """Show how time and memory grow with the job."""
    header("Command, all cores", "Seconds", "Peak MB", "Ten times the job, s", "Peak MB")
    for (name, small), (_, large) in zip(_jobs(inputs, 1), _jobs(inputs, 10), strict=True):
        run(SEQHMM, *small)  # it may have to compile
        row(name, *seconds_and_megabytes(*small), *seconds_and_megabytes(*large))
