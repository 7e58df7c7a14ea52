"""`seqhmm show`."""

from typing import Annotated

from typer import Argument, Option

import seqhmm
from seqhmm.cli import parameters


def show(
    model: Annotated[str | None, Argument(metavar="[MODEL]", help="A built-in name, a file or a folder.")] = None,
    forward: Annotated[
        str | None, Option(metavar="SEQUENCE", help="Print ln f_k(i) for this sequence, begin and end rows included.")
    ] = None,
    output: Annotated[
        str,
        parameters.output("Text; a diagram for .svg or .dot, or a profile's logo; the model for .toml, .npz, .hmm."),
    ] = "-",
    format: parameters.Format = None,
) -> None:
    """List the built-in models, sum up or draw one model, or print its Forward matrix for a sequence."""
    seqhmm.show(model, forward=forward, output=output, format=format)
