from typing import Annotated

from typer import Argument, Option

import seqhmm
from seqhmm.cli.progress import ProgressBar


def score(
    model: Annotated[str, Argument(metavar="MODEL", help="A built-in name (see `seqhmm show`) or a model file.")],
    sequences: Annotated[
        list[str], Argument(metavar="SEQS...", help="FASTA, FASTQ, GenBank or EMBL, compressed or not; - is stdin.")
    ],
    output: Annotated[
        str, Option("--output", "-o", metavar="FILE", help="TSV, or Parquet by its suffix.", show_default=False)
    ] = "-",
    null: Annotated[
        str | None,
        Option(metavar="NULL", help="background, composition or a model. Default: the model's own, else background."),
    ] = None,
    threads: Annotated[int | None, Option(metavar="N", help="Default: the cores that this job may use.")] = None,
    force_alphabet: Annotated[
        bool, Option("--force-alphabet", help="Score input that looks like DNA under a protein model.")
    ] = False,
) -> None:
    """Give every sequence its log-odds score in bits, model against null."""
    with ProgressBar(sequences) as bar:
        seqhmm.score(
            model,
            *sequences,
            output=bar.around(output),
            null=null,
            threads=threads,
            force_alphabet=force_alphabet,
            progress=bar.advance,
        )
