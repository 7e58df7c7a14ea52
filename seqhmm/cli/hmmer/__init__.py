"""`seqhmm hmmer`: HMMER's programs, with its flags and its text. Each is the `main` of the module of its name."""

from collections.abc import Sequence
from importlib import import_module

from seqhmm.errors import OptionError, unknown

PROGRAMS = ("hmmsearch", "hmmscan", "nhmmer", "hmmbuild", "hmmalign")


def run(arguments: Sequence[str]) -> None:
    """Hand the arguments after a program's name to that program."""
    program, *rest = arguments or [""]
    if program not in PROGRAMS:
        raise OptionError(unknown("program", program, PROGRAMS))
    import_module(f"{__name__}.{program}").main(rest)
