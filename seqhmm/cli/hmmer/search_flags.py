"""The flags that hmmsearch, hmmscan and nhmmer share, and the search that they stand for."""

import math
import secrets
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from seqhmm.cli.hmmer.flags import COUNT, Flags, number
from seqhmm.cli.hmmer.processors import add_cpu_flag

if TYPE_CHECKING:
    from seqhmm.api.profile import Profile
    from seqhmm.profile_search.pipeline import Search
    from seqhmm.profile_search.thresholds import Thresholds

SEQUENCE_FORMATS = "fasta", "embl", "genbank"

_SEED_BITS = 31
_CUTOFFS = {"ga": "gathering", "tc": "trusted", "nc": "noise"}
_FILTERS = {"F1": "msv_p", "F2": "viterbi_p", "F3": "forward_p"}


POSITIVE = number(float, lambda value: 0 < value < math.inf, "a number above 0")
_BITS = number(float, lambda value: not math.isnan(value), "a number")
_CHANCE = number(float, lambda value: value >= 0, "a number from 0")


def search_flags(program: str, purpose: str) -> Flags:
    """Declare the flags of all three programs. Those that only some have read as not given in the others."""
    flags = Flags(program, purpose)
    flags.set_defaults(A=None, domtblout=None, domE=None, domT=None, incdomE=None, incdomT=None, domZ=None)
    add = flags.add_argument
    add("-o", metavar="FILE", default="-", help="write the report here")
    add("--tblout", metavar="FILE", help="write a table of the hits")
    add("--acc", action="store_true", help="show accessions in the report, where there are any, instead of names")
    add("--noali", action="store_true", help="leave the alignments out of the report")
    add("--notextw", action="store_true", help="neither wrap nor cut the report's lines")
    _add_threshold(flags, "-", "report hits")
    _add_threshold(flags, "--inc", "include hits")
    for name, word in _CUTOFFS.items():
        add(f"--cut_{name}", action="store_true", help=f"report and include by each profile's {word} cutoffs")
    add("--max", action="store_true", help="turn the filters off")
    for name, stage in zip(_FILTERS, ("ungapped", "Viterbi", "Forward"), strict=True):
        add(f"--{name}", metavar="P", type=_CHANCE, help=f"the highest p-value that passes the {stage} filter")
    add("--nobias", action="store_true", help="turn the filter of biased composition off")
    add("--nonull2", action="store_true", help="do not correct scores for biased composition")
    add("--seed", metavar="N", type=COUNT, help="seed the sampling of domains; 0 takes any seed")
    add_cpu_flag(flags)
    return flags


def add_domain_flags(flags: Flags) -> None:
    """Declare the flags of hmmsearch and hmmscan, whose hits have domains."""
    flags.add_argument("--domtblout", metavar="FILE", help="write a table of the domains")
    _add_threshold(flags, "--dom", "report domains")
    _add_threshold(flags, "--incdom", "include domains")
    flags.add_argument("-Z", metavar="N", type=POSITIVE, help="the number of targets, for E-values")
    flags.add_argument("--domZ", metavar="N", type=POSITIVE, help="the number of hits, for conditional E-values")


def add_database_flags(flags: Flags) -> None:
    """Declare the flags of hmmsearch and nhmmer, whose targets are sequences."""
    flags.add_argument("-A", metavar="FILE", help="write an alignment of the included domains")
    add_format(flags, "--tformat", SEQUENCE_FORMATS)


def add_format(flags: Flags, flag: str, formats: Sequence[str]) -> None:
    """Declare a flag that names a file's format."""
    flags.add_argument(flag, type=str.lower, choices=formats, help="the file's format, which its content also tells")


def _add_threshold(flags: Flags, prefix: str, effect: str) -> None:
    flags.add_argument(f"{prefix}E", metavar="X", type=POSITIVE, help=f"{effect} up to this E-value")
    flags.add_argument(f"{prefix}T", metavar="X", type=_BITS, help=f"{effect} from this score on, instead")


def parse(flags: Flags, arguments: Sequence[str]) -> Namespace:
    """Read the arguments, and refuse those that contradict each other."""
    options = flags.parse(arguments)
    given = {name for name, value in vars(options).items() if value is not None and value is not False}
    cutoffs = [f"cut_{name}" for name in _CUTOFFS]
    exclusive = [[*cutoffs, f"{prefix}E", f"{prefix}T"] for prefix in ("", "dom", "inc", "incdom")]
    exclusive += [["max", name] for name in (*_FILTERS, "nobias")]
    for names in exclusive:
        clashing = [f"-{name}" if len(name) == 1 else f"--{name}" for name in names if name in given]
        if len(clashing) > 1:
            flags.error(f"{' and '.join(clashing)} exclude each other")
    if options.profiles == options.sequences == "-":
        flags.error("only one of the two files can be standard input")
    return options


def _thresholds(options: Namespace, profiles: Sequence["Profile"], has_domains: bool) -> "Thresholds":
    from seqhmm.profile_search.thresholds import INCLUDED_EVALUE, REPORTED_EVALUE, Level, Thresholds, curated_cutoffs

    given = vars(options)
    for name in _CUTOFFS:
        if given[f"cut_{name}"]:
            curated = Level(cutoffs=curated_cutoffs(profiles, name))
            return Thresholds(curated, curated)

    def level(prefix: str, default: float) -> Level:
        bits = given[f"{prefix}T"]
        domain_bits = given[f"{prefix}domT"]
        return Level(
            max_evalue=(given[f"{prefix}E"] or default) if bits is None else None,
            min_bits=bits,
            domain_evalue=(given[f"{prefix}domE"] or default) if domain_bits is None and has_domains else None,
            domain_bits=domain_bits,
        )

    return Thresholds(level("", REPORTED_EVALUE), level("inc", INCLUDED_EVALUE))


def search_of(options: Namespace, profiles: Sequence["Profile"], *, whole_targets: bool) -> "Search":
    """Make the search that the shared flags ask for."""
    # Late, so that `-h` does not wait for numba.
    from seqhmm.models.profile_set import ProfileSet
    from seqhmm.profile_search.pipeline import Search
    from seqhmm.profile_search.settings import default_settings
    from seqhmm.sequences.alphabet import PROTEIN

    settings = default_settings(PROTEIN if whole_targets else profiles[0].alphabet, filters=not options.max)
    changes = {field: value for flag, field in _FILTERS.items() if (value := getattr(options, flag)) is not None}
    if options.seed is not None:
        changes["seed"] = options.seed or secrets.randbits(_SEED_BITS)
    if options.nobias:
        changes["bias_filter"] = False
    aligns = not options.noali or options.A is not None
    return Search(
        ProfileSet.of(profiles),
        replace(settings, null2=not options.nonull2, **changes),
        _thresholds(options, profiles, has_domains=whole_targets),
        targets=options.Z,
        significant=options.domZ,
        keeps_residues=aligns,
        keeps_steps=aligns,
        whole_targets=whole_targets,
    )
