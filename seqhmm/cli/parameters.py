"""Parameters that several commands share."""

from typing import Annotated, Any

from typer import Argument, Option

from seqhmm.errors import OptionError
from seqhmm.support.options import HELP


def option(name: str, metavar: str) -> object:
    """Declare the option that sets this keyword of the API."""
    return Option(metavar=metavar, help=HELP[name])


def flag(name: str) -> object:
    """Declare the flag that sets this keyword of the API to True."""
    return Option(f"--{name.replace('_', '-')}", help=HELP[name])


Model = Annotated[
    str, Argument(metavar="MODEL", help="A built-in name (see `seqhmm show`), a model or HMMER3 file, or a folder.")
]
Sequences = Annotated[
    list[str],
    Argument(metavar="SEQS...", help="FASTA, FASTQ, GenBank or EMBL, compressed or not, or folders; - is stdin."),
]
Format = Annotated[
    str | None, Option(metavar="NAME", help="The format of standard output, or of a file whose suffix names none.")
]
Threads = Annotated[int | None, option("threads", "N")]
Device = Annotated[str, option("device", "cpu|cuda")]
ForceAlphabet = Annotated[bool, flag("force_alphabet")]
Translate = Annotated[bool, flag("translate")]
GeneticCode = Annotated[int | None, option("genetic_code", "N")]
Window = Annotated[int | None, option("window", "W")]
Step = Annotated[int | None, option("step", "S")]
Regions = Annotated[str | None, option("regions", "FILE")]
Feature = Annotated[str | None, option("feature", "TYPE")]
Outside = Annotated[bool, flag("outside")]
Upstream = Annotated[int | None, option("upstream", "N")]
MaxEvalue = Annotated[float | None, option("max_evalue", "E")]
Cutoff = Annotated[str | None, option("cutoff", "ga|tc|nc")]
Thresholds = Annotated[str | None, option("thresholds", "TSV")]
MinBits = Annotated[float | None, option("min_bits", "B")]
NoFilters = Annotated[bool, flag("no_filters")]
Targets = Annotated[int | None, option("targets", "Z")]


def output(formats: str) -> object:
    """Declare `--output`, with a list of the formats as its help."""
    return Option("--output", "-o", metavar="FILE", help=formats, show_default=False)


def keywords(arguments: dict[str, Any]) -> dict[str, Any]:
    """Pick a command's options, which the API takes under the same names, out of all its arguments."""
    options = {name: value for name, value in arguments.items() if name not in ("model", "sequences", "output")}
    may_be_read = [arguments.get("model"), *arguments["sequences"], *options.values()]
    if may_be_read.count("-") > 1:
        raise OptionError("standard input can be read only once")
    return options
