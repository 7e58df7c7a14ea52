from typing import Annotated

from typer import Option

import seqhmm
from seqhmm.cli import parameters
from seqhmm.cli.progress import ProgressBar


def decode(
    model: parameters.Model,
    sequences: parameters.Sequences,
    output: Annotated[str, parameters.output("BED; or .gff3, .bedgraph, .parquet.")] = "-",
    method: Annotated[
        str, Option(metavar="viterbi|posterior", help="The best path, or each residue's best label.")
    ] = "viterbi",
    label: Annotated[str | None, Option(metavar="NAME", help="Keep only this label.")] = None,
    track: Annotated[bool, Option("--track", help="Write the posterior of --label as bedGraph.")] = False,
    min_gap: Annotated[int, Option(metavar="N", help="Leave runs of so many N unlabelled.")] = 50,
    threads: parameters.Threads = None,
    force_alphabet: parameters.ForceAlphabet = False,
) -> None:
    """Say where in each sequence the model's labels lie."""
    options = parameters.keywords(locals())
    with ProgressBar(sequences) as bar:
        seqhmm.decode(model, *sequences, output=bar.around(output), progress=bar.advance, **options)
