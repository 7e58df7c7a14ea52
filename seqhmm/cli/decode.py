"""`seqhmm decode`."""

from typing import Annotated

import seqhmm
from seqhmm.cli import parameters
from seqhmm.cli.parameters import flag, option
from seqhmm.cli.progress import ProgressBar
from seqhmm.support.options import DEFAULT_DEVICE, DEFAULT_MIN_GAP

_FORMATS = (
    "BED, or TSV for domains and sites; or .gff3, .bedgraph, .csv, .parquet, .feather, .tblout, .domtblout."
    " Domains aligned: .sto, .afa, .a2m; cut out: .faa, .fna, .fa."
)


def decode(
    model: parameters.Model,
    sequences: parameters.Sequences,
    output: Annotated[str, parameters.output(_FORMATS)] = "-",
    format: parameters.Format = None,
    regions: parameters.Regions = None,
    feature: parameters.Feature = None,
    outside: parameters.Outside = False,
    upstream: parameters.Upstream = None,
    method: Annotated[str | None, option("method", "viterbi|posterior")] = None,
    label: Annotated[list[str] | None, option("label", "NAME")] = None,
    track: Annotated[bool, flag("track")] = False,
    min_gap: Annotated[int, option("min_gap", "N")] = DEFAULT_MIN_GAP,
    max_evalue: parameters.MaxEvalue = None,
    cutoff: parameters.Cutoff = None,
    thresholds: parameters.Thresholds = None,
    targets: parameters.Targets = None,
    no_filters: parameters.NoFilters = False,
    min_bits: parameters.MinBits = None,
    domain_evalue: Annotated[float | None, option("domain_evalue", "E")] = None,
    domain_bits: Annotated[float | None, option("domain_bits", "B")] = None,
    no_overlap: Annotated[bool, flag("no_overlap")] = False,
    max_pvalue: Annotated[float | None, option("max_pvalue", "P")] = None,
    null: Annotated[str | None, option("null", "NULL")] = None,
    threads: parameters.Threads = None,
    device: parameters.Device = DEFAULT_DEVICE,
    translate: parameters.Translate = False,
    genetic_code: parameters.GeneticCode = None,
    force_alphabet: parameters.ForceAlphabet = False,
) -> None:
    """Say where in each sequence a model's labels, a profile's domains or a motif's sites lie."""
    options = parameters.keywords(locals())
    options["label"] = label or None
    with ProgressBar(sequences) as bar:
        seqhmm.decode(model, *sequences, output=bar.around(output), progress=bar.advance, **options)
