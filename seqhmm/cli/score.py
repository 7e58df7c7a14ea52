from typing import Annotated

from typer import Argument, Option

import seqhmm
from seqhmm.cli.progress import ProgressBar


def score(
    model: Annotated[
        str,
        Argument(
            metavar="MODEL", help="A built-in name (see `seqhmm show`), a model or HMMER3 file, or a folder of them."
        ),
    ],
    sequences: Annotated[
        list[str], Argument(metavar="SEQS...", help="FASTA, FASTQ, GenBank or EMBL, compressed or not; - is stdin.")
    ],
    output: Annotated[
        str, Option("--output", "-o", metavar="FILE", help="TSV; or .parquet, .bedgraph.", show_default=False)
    ] = "-",
    null: Annotated[
        str | None,
        Option(metavar="NULL", help="background, composition or a model. Default: the model's own, else background."),
    ] = None,
    threads: Annotated[int | None, Option(metavar="N", help="Default: the cores that this job may use.")] = None,
    mode: Annotated[
        str, Option(metavar="MODE", help="For profiles: local, unihit, glocal or glocal-unihit.")
    ] = "local",
    strand: Annotated[str, Option(metavar="forward|both|best", help="Which strands to score.")] = "forward",
    window: Annotated[int | None, Option(metavar="W", help="Score windows of W residues.")] = None,
    step: Annotated[int | None, Option(metavar="S", help="From one window to the next. Default: W.")] = None,
    regions: Annotated[str | None, Option(metavar="BED", help="Score only these regions, on their strands.")] = None,
    best: Annotated[bool, Option("--best", help="Keep only the best model, with its margin over the next.")] = False,
    min_bits: Annotated[float | None, Option(metavar="B", help="Keep only rows that score at least B.")] = None,
    p_values: Annotated[
        bool, Option("--p-values", help="Add the chance that a null sequence of that length scores as high.")
    ] = False,
    force_alphabet: Annotated[
        bool, Option("--force-alphabet", help="Score input that looks like DNA under a protein model.")
    ] = False,
) -> None:
    """Give every sequence its log-odds score in bits, model against null."""
    if [model, null, regions, *sequences].count("-") > 1:
        raise seqhmm.OptionError("standard input can be read only once")
    with ProgressBar(sequences) as bar:
        seqhmm.score(
            model,
            *sequences,
            output=bar.around(output),
            null=null,
            threads=threads,
            mode=mode,
            strand=strand,
            window=window,
            step=step,
            regions=regions,
            best=best,
            min_bits=min_bits,
            p_values=p_values,
            force_alphabet=force_alphabet,
            progress=bar.advance,
        )
