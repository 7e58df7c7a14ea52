"""The commands, gathered for typer."""

from typing import Annotated

import typer

from seqhmm.cli.align import align
from seqhmm.cli.command import Command
from seqhmm.cli.decode import decode
from seqhmm.cli.hmmer.links import hmmer
from seqhmm.cli.report import report
from seqhmm.cli.sample import sample
from seqhmm.cli.score import score
from seqhmm.cli.show import show
from seqhmm.cli.split import split
from seqhmm.cli.train import train
from seqhmm.cli.workflow import workflow

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _command in score, decode, align, train, sample, show, report, split, workflow, hmmer:
    app.command(cls=Command)(_command)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"seqhmm {version('seqhmm')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Score DNA and protein sequences under hidden Markov models."""
