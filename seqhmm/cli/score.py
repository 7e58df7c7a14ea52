"""`seqhmm score`."""

from typing import Annotated

import seqhmm
from seqhmm.cli import parameters
from seqhmm.cli.parameters import flag, option
from seqhmm.cli.progress import ProgressBar
from seqhmm.support.options import DEFAULT_DEVICE, DEFAULT_MODE


def score(
    model: parameters.Model,
    sequences: parameters.Sequences,
    output: Annotated[
        str,
        parameters.output(
            "TSV; or .csv, .parquet, .feather, .bedgraph, .tblout; .fa or .fq for the records that pass."
        ),
    ] = "-",
    format: parameters.Format = None,
    invert: Annotated[bool, flag("invert")] = False,
    paired: Annotated[bool, flag("paired")] = False,
    mate_output: Annotated[str | None, option("mate_output", "FILE")] = None,
    null: Annotated[str | None, option("null", "NULL")] = None,
    threads: parameters.Threads = None,
    device: parameters.Device = DEFAULT_DEVICE,
    mode: Annotated[str, option("mode", "MODE")] = DEFAULT_MODE,
    strand: Annotated[str | None, option("strand", "forward|both|best")] = None,
    window: parameters.Window = None,
    step: parameters.Step = None,
    regions: parameters.Regions = None,
    feature: parameters.Feature = None,
    outside: parameters.Outside = False,
    upstream: parameters.Upstream = None,
    best: Annotated[bool, flag("best")] = False,
    top: Annotated[int | None, option("top", "K")] = None,
    per_file: Annotated[bool, flag("per_file")] = False,
    min_bits: parameters.MinBits = None,
    p_values: Annotated[bool, flag("p_values")] = False,
    max_evalue: parameters.MaxEvalue = None,
    cutoff: parameters.Cutoff = None,
    thresholds: parameters.Thresholds = None,
    targets: parameters.Targets = None,
    no_filters: parameters.NoFilters = False,
    translate: parameters.Translate = False,
    genetic_code: parameters.GeneticCode = None,
    force_alphabet: parameters.ForceAlphabet = False,
) -> None:
    """Give every sequence its log-odds score in bits, model against null."""
    options = parameters.keywords(locals())
    with ProgressBar(sequences) as bar:
        seqhmm.score(model, *sequences, output=bar.around(output), progress=bar.advance, **options)
