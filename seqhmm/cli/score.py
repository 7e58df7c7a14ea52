from typing import Annotated

from typer import Option

import seqhmm
from seqhmm.cli import parameters
from seqhmm.cli.progress import ProgressBar


def score(
    model: parameters.Model,
    sequences: parameters.Sequences,
    output: Annotated[str, parameters.output("TSV; or .csv, .parquet, .feather, .bedgraph.")] = "-",
    format: parameters.Format = None,
    null: Annotated[
        str | None,
        Option(metavar="NULL", help="background, composition or a model. Default: the model's own, else background."),
    ] = None,
    threads: parameters.Threads = None,
    mode: Annotated[
        str, Option(metavar="MODE", help="For profiles: local, unihit, glocal or glocal-unihit.")
    ] = "local",
    strand: Annotated[
        str | None, Option(metavar="forward|both|best", help="Default: forward; best in a search of nucleotides.")
    ] = None,
    window: parameters.Window = None,
    step: parameters.Step = None,
    regions: Annotated[str | None, Option(metavar="BED", help="Score only these regions, on their strands.")] = None,
    best: Annotated[bool, Option("--best", help="Keep only the best model, with its margin over the next.")] = False,
    min_bits: Annotated[float | None, Option(metavar="B", help="Keep only rows that score at least B.")] = None,
    p_values: Annotated[
        bool, Option("--p-values", help="Add the chance that a null sequence of that length scores as high.")
    ] = False,
    max_evalue: parameters.MaxEvalue = None,
    cutoff: parameters.Cutoff = None,
    targets: parameters.Targets = None,
    force_alphabet: parameters.ForceAlphabet = False,
) -> None:
    """Give every sequence its log-odds score in bits, model against null."""
    options = parameters.keywords(locals())
    with ProgressBar(sequences) as bar:
        seqhmm.score(model, *sequences, output=bar.around(output), progress=bar.advance, **options)
