"""`seqhmm hmmer`: HMMER's programs, with its flags and its text. Each is the `main` of the module of its name."""

from collections.abc import Sequence
from importlib import import_module

from seqhmm.errors import OptionError

PROGRAMS = ("hmmsearch", "hmmscan", "nhmmer", "hmmbuild", "hmmalign")


def names_program(arguments: Sequence[str]) -> bool:
    """Tell whether a command line is `hmmer PROGRAM ...`, whose flags are HMMER's and not for typer."""
    return len(arguments) > 1 and arguments[0] == "hmmer" and not arguments[1].startswith("-")


def run(program: str, arguments: Sequence[str]) -> None:
    """Hand the arguments to one of the programs."""
    if program not in PROGRAMS:
        raise OptionError(f"seqhmm does not stand in for {program!r}, only for {', '.join(PROGRAMS)}")
    import_module(f"{__name__}.{program}").main(list(arguments))
