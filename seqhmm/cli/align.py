"""`seqhmm align`."""

from typing import Annotated

from typer import Argument

import seqhmm
from seqhmm.cli import parameters
from seqhmm.cli.parameters import flag
from seqhmm.cli.progress import ProgressBar


def align(
    model: Annotated[str, Argument(metavar="PROFILE", help="A HMMER3 file of one profile.")],
    sequences: parameters.Sequences,
    output: Annotated[str, parameters.output("Stockholm; or aligned FASTA for .afa or .fa, A2M for .a2m.")] = "-",
    format: parameters.Format = None,
    trim: Annotated[bool, flag("trim")] = False,
    match_only: Annotated[bool, flag("match_only")] = False,
    threads: parameters.Threads = None,
    force_alphabet: parameters.ForceAlphabet = False,
) -> None:
    """Align sequences to a profile, as hmmalign does."""
    options = parameters.keywords(locals())
    with ProgressBar(sequences) as bar:
        seqhmm.align(model, *sequences, output=bar.around(output), progress=bar.advance, **options)
