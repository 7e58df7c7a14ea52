"""Parameters that several commands share."""

from typing import Annotated, Any

from typer import Argument, Option

from seqhmm.errors import OptionError

Model = Annotated[
    str, Argument(metavar="MODEL", help="A built-in name (see `seqhmm show`), a model or HMMER3 file, or a folder.")
]
Sequences = Annotated[
    list[str], Argument(metavar="SEQS...", help="FASTA, FASTQ, GenBank or EMBL, compressed or not; - is stdin.")
]
Format = Annotated[
    str | None, Option(metavar="NAME", help="The format of standard output, or of a file whose suffix names none.")
]
Threads = Annotated[int | None, Option(metavar="N", help="Default: the cores that this job may use.")]
ForceAlphabet = Annotated[bool, Option("--force-alphabet", help="Take input that looks like DNA as protein.")]
Window = Annotated[int | None, Option(metavar="W", help="Windows of W residues in place of whole records.")]
Step = Annotated[int | None, Option(metavar="S", help="From one window to the next. Default: W.")]
MaxEvalue = Annotated[float | None, Option(metavar="E", help="For profiles: only hits with at most this E-value.")]
Cutoff = Annotated[str | None, Option(metavar="ga|tc|nc", help="For profiles: only hits above their own threshold.")]
Targets = Annotated[int | None, Option(metavar="Z", help="The sequences that E-values count. Default: the input's.")]


def output(formats: str) -> object:
    return Option("--output", "-o", metavar="FILE", help=formats, show_default=False)


def keywords(arguments: dict[str, Any]) -> dict[str, Any]:
    """A command's options, which the API takes under the same names, from all its arguments."""
    if [*arguments["sequences"], *(value for name, value in arguments.items() if name != "output")].count("-") > 1:
        raise OptionError("standard input can be read only once")
    return {name: value for name, value in arguments.items() if name not in ("model", "sequences", "output")}
