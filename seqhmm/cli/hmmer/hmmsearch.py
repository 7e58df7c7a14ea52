"""`hmmsearch`: each profile against a file of sequences."""

from collections.abc import Sequence

from seqhmm.cli.hmmer.search_flags import add_database_flags, add_domain_flags, parse, search_flags, search_of


def main(arguments: Sequence[str]) -> None:
    """Run the program with HMMER's arguments."""
    flags = search_flags("hmmsearch", "search profile(s) against a sequence database")
    add_domain_flags(flags)
    add_database_flags(flags)
    flags.add_argument("profiles", metavar="HMMFILE")
    flags.add_argument("sequences", metavar="SEQDB")
    options = parse(flags, arguments)

    # Late, so that `-h` does not wait for numba.
    from seqhmm.cli.hmmer.search_run import SearchRun, read_profiles

    search = search_of(options, read_profiles(options.profiles), whole_targets=True)
    SearchRun("hmmsearch", flags.banner, arguments, options, search).run()
