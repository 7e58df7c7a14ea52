"""`hmmscan`: each sequence against a library. It is the search of hmmsearch, counted and shown by sequence."""

from collections.abc import Sequence
from dataclasses import replace

from seqhmm.cli.hmmer.search_flags import SEQUENCE_FORMATS, add_domain_flags, add_format, parse, search_flags, search_of


def main(arguments: Sequence[str]) -> None:
    """Run the program with HMMER's arguments."""
    flags = search_flags("hmmscan", "search sequence(s) against a profile database")
    add_domain_flags(flags)
    add_format(flags, "--qformat", SEQUENCE_FORMATS)
    flags.add_argument("profiles", metavar="HMMDB", help="HMMER3 text; the files of hmmpress are not needed")
    flags.add_argument("sequences", metavar="SEQFILE")
    options = parse(flags, arguments)

    # Late, so that `-h` does not wait for numba.
    from seqhmm.cli.hmmer.search_run import SearchRun, read_profiles

    search = search_of(options, read_profiles(options.profiles), whole_targets=True)
    SearchRun("hmmscan", flags.banner, arguments, options, replace(search, per_sequence=True)).run()
