from typing import Annotated

from typer import Option

import seqhmm
from seqhmm.cli import parameters
from seqhmm.cli.progress import ProgressBar


def decode(
    model: parameters.Model,
    sequences: parameters.Sequences,
    output: Annotated[str, parameters.output("BED; or .gff3, .bedgraph, .tsv, .csv, .parquet, .feather.")] = "-",
    format: parameters.Format = None,
    method: Annotated[
        str | None, Option(metavar="viterbi|posterior", help="The best path (default), or each residue's best label.")
    ] = None,
    label: Annotated[list[str] | None, Option(metavar="NAME", help="Keep only this label. May be repeated.")] = None,
    track: Annotated[bool, Option("--track", help="Write the posterior of --label as bedGraph.")] = False,
    min_gap: Annotated[int, Option(metavar="N", help="Leave runs of so many N unlabelled.")] = 50,
    max_evalue: parameters.MaxEvalue = None,
    cutoff: parameters.Cutoff = None,
    targets: parameters.Targets = None,
    threads: parameters.Threads = None,
    force_alphabet: parameters.ForceAlphabet = False,
) -> None:
    """Say where in each sequence a model's labels, or a profile's domains, lie."""
    options = parameters.keywords(locals())
    options["label"] = label or None
    with ProgressBar(sequences) as bar:
        seqhmm.decode(model, *sequences, output=bar.around(output), progress=bar.advance, **options)
