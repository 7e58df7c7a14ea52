"""The flags by which `hmmbuild` and `hmmalign` are told the alphabet."""

from seqhmm.cli.hmmer.flags import Flags

_ALPHABETS = {"--amino": "protein", "--dna": "DNA", "--rna": "RNA"}


def add_alphabet_flags(flags: Flags) -> None:
    """Declare `--amino`, `--dna` and `--rna`, which set `alphabet` to its name."""
    one_of = flags.add_mutually_exclusive_group()
    for flag, name in _ALPHABETS.items():
        one_of.add_argument(flag, dest="alphabet", action="store_const", const=name, help=f"the input is {name}")
