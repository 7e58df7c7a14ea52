"""`seqhmm sample`."""

from typing import Annotated

from typer import Option

import seqhmm
from seqhmm.cli import parameters


def sample(
    model: parameters.Model,
    count: Annotated[int, Option("-n", "--count", metavar="COUNT", help="Sequences to draw.")] = 1,
    length: Annotated[int | None, Option(metavar="L", help="Needed unless the model has an end state.")] = None,
    seed: Annotated[int, Option(metavar="S", help="The same seed gives the same sequences.")] = 0,
    output: Annotated[str, parameters.output("FASTA.")] = "-",
    format: parameters.Format = None,
    path: Annotated[str | None, Option(metavar="FILE", help="Also write the true labels, as decode would.")] = None,
) -> None:
    """Draw random sequences from a model."""
    seqhmm.sample(model, count, length=length, seed=seed, output=output, format=format, path=path)
