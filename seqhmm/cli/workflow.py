"""`seqhmm workflow`."""

from typing import Annotated

from typer import Argument

import seqhmm


def workflow(folder: Annotated[str, Argument(metavar="FOLDER", help="Then run `snakemake -c2` in it.")]) -> None:
    """Write a working copy of the Snakemake workflow."""
    seqhmm.workflow(folder)
