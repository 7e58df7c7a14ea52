"""`seqhmm train`."""

from collections import deque
from typing import Annotated

from typer import Option

import seqhmm
from seqhmm.cli import parameters
from seqhmm.cli.progress import ProgressBar
from seqhmm.support import training_defaults as defaults


def _state_counts(text: str) -> int | dict[str, int]:
    """Read --states: one count, or counts by label such as a=3,b=1."""
    try:
        if "=" not in text:
            return int(text)
        return {label.strip(): int(count) for label, _, count in (part.rpartition("=") for part in text.split(","))}
    except ValueError:
        raise seqhmm.OptionError(f"--states must be a number, or counts such as a=3,b=1; not {text!r}") from None


def train(
    sequences: parameters.Sequences,
    output: Annotated[
        str, parameters.output("The model: TOML, or binary for .npz; .hmm for profiles from alignments.")
    ],
    format: parameters.Format = None,
    start: Annotated[str | None, Option("--from", metavar="MODEL", help="Run Baum-Welch from this model.")] = None,
    fix: Annotated[
        str | None, Option(metavar="PART", help="With --from: keep its transitions, or its emissions.")
    ] = None,
    states: Annotated[
        str | None,
        Option(metavar="N", help="Run Baum-Welch on N new states; with --labels, per label or as a=3,b=1."),
    ] = None,
    labels: Annotated[str | None, Option(metavar="FILE", help="Known labels; the rest is `background`.")] = None,
    label: Annotated[str | None, Option(metavar="NAME", help="One label for all regions, not their names.")] = None,
    regions: Annotated[str | None, Option(metavar="FILE", help="Train on these only, each on its strand.")] = None,
    feature: parameters.Feature = None,
    outside: parameters.Outside = False,
    upstream: parameters.Upstream = None,
    order: Annotated[
        int | None, Option(metavar="K", help=f"Residues that an emission depends on. Default: {defaults.ORDER}.")
    ] = None,
    period: Annotated[
        int, Option(metavar="P", help="A ring of P states, for a chain or for each label and strand.")
    ] = defaults.PERIOD,
    strand: Annotated[str, Option(metavar="forward|both", help="Which strands to learn from.")] = defaults.STRAND,
    per_file: Annotated[bool, Option("--per-file", help="A library with one model for each input file.")] = False,
    alphabet: Annotated[
        str | None, Option(metavar="NAME", help="dna (the default), rna, protein, or symbols such as 1,2,3.")
    ] = None,
    pseudocount: Annotated[
        float | None,
        Option(metavar="C", help=f"Default: {defaults.PSEUDOCOUNT:g}; with --from, shared out as in that model."),
    ] = None,
    iterations: Annotated[int, Option(metavar="N", help="The most Baum-Welch updates.")] = defaults.ITERATIONS,
    tolerance: Annotated[
        float, Option(metavar="T", help="Stop at this relative change of the log-likelihood.")
    ] = defaults.TOLERANCE,
    restarts: Annotated[
        int | None,
        Option(
            metavar="N",
            help=f"Starts for new states. Default: {defaults.RESTARTS}; {defaults.RESTARTS_WITH_LABELS} with labels.",
        ),
    ] = None,
    seed: Annotated[int, Option(metavar="S", help="For those starts.")] = defaults.SEED,
    profile: Annotated[bool, Option("--profile", help="Build profiles from alignments, as -o x.hmm does.")] = False,
    hand: Annotated[bool, Option("--hand", help="For a profile: the match columns are those that RF marks.")] = False,
    residue_fraction: Annotated[
        float, Option(metavar="F", help="For a profile: the least share of residues in a match column.")
    ] = defaults.RESIDUE_FRACTION,
    single_sequence: Annotated[
        bool, Option("--single-sequence", help="For a profile of one sequence: phmmer's model.")
    ] = False,
    input_format: Annotated[
        str | None, Option(metavar="NAME", help="stockholm, afa, a2m, clustal or phylip. Default: by content.")
    ] = None,
    name: Annotated[
        str | None, Option(metavar="TEXT", help="Default: the output's stem; for a profile, its alignment's name.")
    ] = None,
    threads: parameters.Threads = None,
    force_alphabet: parameters.ForceAlphabet = False,
) -> None:
    """Fit a Markov chain, an HMM (with --from, --states or --labels), or the profile of an alignment (-o x.hmm)."""
    options = parameters.keywords(locals())
    options["states"] = None if states is None else _state_counts(states)
    del options["format"]
    asks_for_profiles = seqhmm.TrainOptions(**options).asks_for_profiles(output, format)
    with ProgressBar(sequences) as bar:
        options |= {"output": bar.around(output), "format": format, "progress": bar.advance}
        if asks_for_profiles:
            deque(seqhmm.train_profiles(*sequences, **options), maxlen=0)  # written, and not kept
        else:
            seqhmm.train(*sequences, **options)
