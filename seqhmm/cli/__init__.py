"""The command line. Commands parse, call the API and write; they import the API late to keep `--help` quick."""

import atexit
import gc
import logging
import os
import signal
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from seqhmm.cli import hmmer
from seqhmm.cli.align import align
from seqhmm.cli.command import Command
from seqhmm.cli.decode import decode
from seqhmm.cli.report import report
from seqhmm.cli.sample import sample
from seqhmm.cli.score import score
from seqhmm.cli.show import show
from seqhmm.cli.split import split
from seqhmm.cli.train import train
from seqhmm.cli.workflow import workflow
from seqhmm.errors import SeqhmmError

_SIGNAL_STATUS = 128  # plus its number is how shells report death by a signal

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _command in score, decode, align, train, sample, show, report, split, workflow:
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


class _Messages(logging.Handler):
    """Prints the package's log to standard error."""

    def emit(self, record: logging.LogRecord) -> None:
        print(f"seqhmm: {record.getMessage()}", file=sys.stderr)  # as it is now: a progress bar may stand in for it


def _fail(message: str) -> int:
    print(f"seqhmm: error: {message}", file=sys.stderr)
    return 1


def _take_over_process() -> None:
    """Make the settings that only the owner of the process may make."""
    for ending in signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM):
        if signal.getsignal(ending) == signal.SIG_DFL:  # not under nohup
            signal.signal(ending, lambda number, _: sys.exit(_SIGNAL_STATUS + number))  # removes temporary files
    sys.stderr = sys.stderr or open(os.devnull, "w")  # noqa: SIM115
    atexit.register(gc.freeze)  # the last collection would only free what the exit frees anyway
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # unused, but it would start a thread per core


def _run(arguments: list[str]) -> None:
    if arguments[:1] == ["hmmer"]:  # its flags are HMMER's, which typer cannot read
        hmmer.run(arguments[1:])
    else:
        app(arguments, prog_name="seqhmm")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status. Without `arguments`, run as the process's own command line."""
    if arguments is None:
        _take_over_process()
        if sys.stdout is None:
            return _fail("standard output is closed")
    log = logging.getLogger("seqhmm")
    handler = _Messages()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        _run(sys.argv[1:] if arguments is None else list(arguments))
    except SystemExit as leaving:  # also Ctrl-C and a closed pipe, which typer ends quietly
        return int(leaving.code or 0)
    except SeqhmmError as error:
        return _fail(str(error))
    except OSError as error:
        if error.filename is None:  # or Python would try the same write again as it exits
            sys.stdout = open(os.devnull, "w")  # noqa: SIM115
        return _fail(f"{error.filename or 'standard output'}: {error.strerror or error}")
    except MemoryError:
        return _fail("out of memory")
    finally:
        log.removeHandler(handler)
    return 0
