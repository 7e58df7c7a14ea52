"""`hmmbuild`, over `seqhmm.train_profiles`."""

import os
from argparse import Namespace
from collections import deque
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, BinaryIO

import seqhmm
from seqhmm.cli.hmmer.alphabets import add_alphabet_flags
from seqhmm.cli.hmmer.flags import RULE, Flags
from seqhmm.cli.hmmer.processors import add_cpu_flag, thread_count, time_line
from seqhmm.errors import SeqhmmError
from seqhmm.support.training_defaults import RESIDUE_FRACTION

if TYPE_CHECKING:
    from seqhmm.api.profile import Profile
    from seqhmm.formats.sequences.alignments import SourcedAlignment

# HMMER's names of formats, and seqhmm's.
_INPUT_FORMATS = {
    "stockholm": "stockholm",
    "pfam": "stockholm",
    "afa": "afa",
    "a2m": "a2m",
    "clustal": "clustal",
    "clustallike": "clustal",
    "phylip": "phylip",
    "phylips": "phylip",
}

# The options that the messages of `train` name, and HMMER's for them.
_FLAGS_IN_MESSAGES = {
    "--alphabet protein, dna or rna": "--amino, --dna or --rna",
    "--alphabet": "--amino, --dna or --rna",
    "--residue-fraction": "--symfrac",
    "--input-format": "--informat",
    "--name": "-n",
}

# The summary's columns between the name and the description, with their widths.
_WIDTHS = {"nseq": 5, "alen": 5, "mlen": 5, "W": 5, "eff_nseq": 8, "re/pos": 6}
_INDEX_WIDTH = 5
_NAME_WIDTH = 20
_LABEL_WIDTH = 33


def _flags() -> Flags:
    flags = Flags("hmmbuild", "profile HMM construction from multiple sequence alignments")
    add = flags.add_argument
    add("-n", dest="name", help="the profile's name, for one alignment")
    add("-o", dest="summary", metavar="FILE", help="write the summary here")
    add_alphabet_flags(flags)
    columns = flags.add_mutually_exclusive_group()
    columns.add_argument("--fast", action="store_true", help="choose the match columns by --symfrac (the default)")
    columns.add_argument("--hand", action="store_true", help="take the match columns from the RF line")
    add("--symfrac", type=float, metavar="X", help=f"least share of residues in a match column ({RESIDUE_FRACTION})")
    add("--singlemx", action="store_true", help="use substitution scores for an alignment of one row")
    add("--informat", type=str.lower, choices=_INPUT_FORMATS, help="default: what the content shows")
    add_cpu_flag(flags)
    add("hmmfile_out", help="where the profiles go")
    add("msafile", help="the alignments, or - for standard input")
    return flags


def _settings(options: Namespace) -> str:
    """Word the lines that repeat the command line."""
    settings = {
        "input alignment file": options.msafile,
        "output HMM file": options.hmmfile_out,
        "name (the single) HMM": options.name,
        "output directed to file": options.summary,
        "input alignment is asserted as": options.alphabet,
        "model architecture construction": "hand-specified by RF annotation" if options.hand else None,
        "sym fraction for model structure": None
        if options.symfrac in (None, RESIDUE_FRACTION)
        else f"{options.symfrac:.3f}",
        "use score matrix for 1-seq MSAs": "on" if options.singlemx else None,
        "number of worker threads": options.cpu,
    }
    lines = [f"# {label + ':':{_LABEL_WIDTH}} {value}\n" for label, value in settings.items() if value is not None]
    return f"{''.join(lines)}{RULE}\n\n"


def _line(index: str, name: str, cells: dict[str, object], description: str) -> str:
    middle = " ".join(f"{cell:>{_WIDTHS[column]}}" for column, cell in cells.items())
    return f"{index:{_INDEX_WIDTH}} {name:{_NAME_WIDTH}} {middle} {description}\n"


def _summary_of(profile: "Profile", source: "SourcedAlignment", given_name: str | None) -> str:
    """Word a profile's row, after the headings if it is the first."""
    from seqhmm.formats.files.paths import stem
    from seqhmm.tasks.train.profiles.estimation import mean_relative_entropy

    values = {
        "nseq": profile.sequence_count,
        "alen": source.alignment.columns,
        "mlen": profile.nodes,
        "W": profile.max_length,  # which proteins lack
        "eff_nseq": f"{profile.effective_sequence_count:.2f}",
        "re/pos": f"{mean_relative_entropy(profile.match_emissions, profile.alphabet):.3f}",
    }
    cells: dict[str, object] = {column: value for column, value in values.items() if value is not None}
    # The row names the alignment, where a profile of --singlemx has the name of its sequence.
    features = source.alignment.features
    name = given_name or features.get("ID") or stem(source.path or "")
    row = _line(str(source.number), name, cells, features.get("DE", ""))
    if source.number > 1:
        return row
    headings = _line("# idx", "name", {column: column for column in cells}, "description")
    dashes = _line("#----", "-" * _NAME_WIDTH, {column: "-" * _WIDTHS[column] for column in cells}, "-----------")
    return headings + dashes + row


def _build(options: Namespace, library: BinaryIO) -> Iterator[str]:
    """Write the profiles to `library`, and yield the summary of each."""
    from seqhmm.formats.sequences.alignments import read_alignments

    in_work: deque[SourcedAlignment] = deque()  # kept for what a profile does not tell

    def alignments() -> Iterator["SourcedAlignment"]:
        for source in read_alignments([options.msafile], _INPUT_FORMATS.get(options.informat)):
            in_work.append(source)
            yield source

    profiles = seqhmm.train_profiles(
        alignments(),
        output=library,
        name=options.name,
        alphabet=options.alphabet and options.alphabet.lower(),
        hand=options.hand,
        residue_fraction=RESIDUE_FRACTION if options.symfrac is None else options.symfrac,
        single_sequence=options.singlemx,
        threads=thread_count(options.cpu),
    )
    for profile in profiles:
        yield _summary_of(profile, in_work.popleft(), options.name)


def _with_hmmers_flags(message: str) -> str:
    for ours, theirs in _FLAGS_IN_MESSAGES.items():
        message = message.replace(ours, theirs)
    return message


def main(arguments: Sequence[str]) -> None:
    """Run `hmmbuild`."""
    flags = _flags()
    options = flags.parse(arguments)
    if options.hmmfile_out == "-":
        flags.error("the profiles need a file, not -")
    from seqhmm.formats.files.writing import open_output, refuse_one_file_twice, refuse_overwriting

    outputs = options.hmmfile_out, options.summary
    if os.devnull not in outputs:
        refuse_one_file_twice(outputs)
    for output in outputs:
        refuse_overwriting(output, [options.msafile])
    started = os.times()
    with open_output(options.summary or "-") as summary, open_output(options.hmmfile_out) as library:
        summary.write(os.fsencode(flags.banner + _settings(options)))
        try:
            for text in _build(options, library):
                summary.write(os.fsencode(text))
        except SeqhmmError as error:
            flags.error(_with_hmmers_flags(str(error)))
        summary.write(f"\n{time_line(started)}".encode())
