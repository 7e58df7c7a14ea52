"""`hmmalign`, over `seqhmm.align`."""

from collections.abc import Sequence

import seqhmm
from seqhmm.cli.hmmer.alphabets import add_alphabet_flags
from seqhmm.cli.hmmer.flags import Flags
from seqhmm.errors import ModelError

_INPUT_FORMATS = ("fasta", "embl", "genbank", "uniprot")
_OUTPUT_FORMATS = ("stockholm", "pfam", "a2m", "afa")


def _flags() -> Flags:
    flags = Flags("hmmalign", "align sequences to a profile HMM")
    add = flags.add_argument
    add("-o", dest="output", metavar="FILE", default="-", help="write the alignment here")
    add("--trim", action="store_true", help="leave out the residues before and after the match")
    add_alphabet_flags(flags)
    add("--informat", type=str.lower, choices=_INPUT_FORMATS, help="not needed, since the content shows the format")
    add("--outformat", type=str.lower, choices=_OUTPUT_FORMATS, default="stockholm", help="default: %(default)s")
    add("hmmfile", help="one profile, or - for standard input")
    add("seqfile", help="the sequences, or - for standard input")
    return flags


def main(arguments: Sequence[str]) -> None:
    """Run `hmmalign`."""
    flags = _flags()
    options = flags.parse(arguments)
    if options.hmmfile == options.seqfile == "-":
        flags.error("only one of the two files can be standard input")
    from seqhmm.formats.files.writing import open_output, refuse_overwriting  # late, to keep `-h` quick

    refuse_overwriting(options.output, [options.hmmfile, options.seqfile])
    profile = seqhmm.load(options.hmmfile)
    if options.alphabet not in (None, str(profile.alphabet)):
        raise ModelError(f"{options.hmmfile}: the profile is {profile.alphabet}, not {options.alphabet}")
    with open_output(options.output) as stream:  # as a stream, so that its suffix does not choose the format
        seqhmm.align(
            profile,
            options.seqfile,
            output=stream,
            format=options.outformat,
            trim=options.trim,
            threads=1,  # as HMMER: pipelines start a process for each core
            force_alphabet=True,
        )
