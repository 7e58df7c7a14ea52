"""`seqhmm report`."""

from typing import Annotated

from typer import Argument, Option

import seqhmm
from seqhmm.cli import parameters


def report(
    tables: Annotated[
        list[str], Argument(metavar="TABLE...", help="Scores, domains or sites; one table for each sample.")
    ],
    output: Annotated[str, parameters.output("The HTML page.")],
    format: parameters.Format = None,
    summary: Annotated[str | None, Option(metavar="FILE", help="Also write a table by sample and model.")] = None,
    multiqc: Annotated[
        str | None, Option(metavar="FILE", help="Also write a table for MultiQC, as x_mqc.json.")
    ] = None,
    whole_scores: Annotated[
        bool, Option("--whole-scores", help="Never draw bits per residue. That suits profiles and motifs.")
    ] = False,
) -> None:
    """Make one self-contained page from tables of scores, domains or sites."""
    seqhmm.report(*tables, output=output, format=format, summary=summary, multiqc=multiqc, whole_scores=whole_scores)
