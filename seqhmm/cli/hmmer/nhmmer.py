"""`nhmmer`: each profile, alignment or sequence against both strands of nucleotide sequences."""

from collections.abc import Sequence
from dataclasses import replace

from seqhmm.cli.hmmer.flags import number
from seqhmm.cli.hmmer.search_flags import (
    POSITIVE,
    add_database_flags,
    add_format,
    parse,
    search_flags,
    search_of,
)

_QUERY_FORMATS = "hmm", "fasta", "afa", "a2m", "stockholm", "pfam", "clustal", "clustallike", "phylip", "phylips"
_LEAST_WINDOW, _MOST_WINDOW = 4, 10**9
_MEGABASE = 1_000_000


def main(arguments: Sequence[str]) -> None:
    """Run the program with HMMER's arguments."""
    flags = search_flags("nhmmer", "search a DNA model, alignment, or sequence against a DNA database")
    add_database_flags(flags)
    add_format(flags, "--qformat", _QUERY_FORMATS)
    add = flags.add_argument
    add("-Z", metavar="MB", type=POSITIVE, help="the megabases of one strand of the targets, for E-values")
    window = number(int, lambda value: _LEAST_WINDOW <= value <= _MOST_WINDOW, f"{_LEAST_WINDOW} to {_MOST_WINDOW:,}")
    add("--w_length", metavar="N", type=window, help="the longest match to expect")
    add("--singlemx", action="store_true", help="score an alignment of one row by a substitution matrix")
    strands = flags.add_mutually_exclusive_group()
    strands.add_argument("--watson", action="store_true", help="search the plus strand only")
    strands.add_argument("--crick", action="store_true", help="search the minus strand only")
    alphabets = flags.add_mutually_exclusive_group()
    for name in "dna", "rna":
        alphabets.add_argument(
            f"--{name}", dest="alphabet", action="store_const", const=name, help=f"the queries are {name.upper()}"
        )
    add("profiles", metavar="QUERYFILE", help="profiles, alignments or sequences")
    add("sequences", metavar="SEQDB")
    options = parse(flags, arguments)

    # Late, so that `-h` does not wait for numba.
    from seqhmm.cli.hmmer.nhmmer_queries import read_queries
    from seqhmm.cli.hmmer.search_run import SearchRun

    search = search_of(options, read_queries(options), whole_targets=False)
    search = replace(
        search,
        settings=replace(search.settings, window_length=options.w_length),
        targets=options.Z and options.Z * _MEGABASE,
        both_strands=not options.watson,
        minus_only=options.crick,
    )
    SearchRun("nhmmer", flags.banner, arguments, options, search).run()
