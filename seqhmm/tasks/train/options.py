"""The options of training, checked before any input is read."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from seqhmm.api.hmm import HMM
from seqhmm.errors import OptionError, check_number, unknown
from seqhmm.formats.files.paths import PathLike
from seqhmm.formats.files.reading import Progress
from seqhmm.formats.tables.bed import Regions

DEFAULT_PSEUDOCOUNT = 1.0


@dataclass(frozen=True)
class TrainOptions:
    """The keywords of `train`. The command has the same, with `-` for `_` and `--from` for `start`.

    Attributes:
        start: ScoreFn Baum-Welch from this model, keeping its zeros.
        states: ScoreFn Baum-Welch on so many new states: in all, or for each label, or as a count by label.
        labels: BED regions whose names label the residues; the rest is "background".
        label: One label for all those regions, in place of their names.
        order: Residues that an emission depends on. Default: 0.
        period: For a Markov chain: a table for each of so many phases, counted from each record's start. The
            model starts in any phase.
        strand: "forward", or "both" to train on the reverse complements too.
        per_file: One model for each input file, named after it, as a library.
        alphabet: Default: that of `start`, else DNA.
        pseudocount: Added to every count. Default: 1; with `start`, as many in all, shared out as that model's
            probabilities are. Only 0 lets training make new zeros.
        iterations: The most Baum-Welch updates.
        tolerance: Stop once the log-likelihood changes by less than this share of itself.
        restarts: Starting points for new states, of which the best is kept. Default: 3, but 1 with labels.
        seed: For those starting points.
        name: Default: the output's stem, else the name of `start`.
    """

    start: HMM | PathLike | None = None
    states: int | Mapping[str, int] | None = None
    labels: Regions | None = None
    label: str | None = None
    order: int | None = None
    period: int = 1
    strand: str = "forward"
    per_file: bool = False
    alphabet: Any = None
    pseudocount: float | None = None
    iterations: int = 200
    tolerance: float = 1e-7
    restarts: int | None = None
    seed: int = 0
    name: str | None = None
    threads: int | None = None
    force_alphabet: bool = False
    progress: Progress | None = None

    @property
    def is_chain(self) -> bool:
        return self.start is None and self.states is None and self.labels is None

    @property
    def flat_pseudocount(self) -> float | None:
        """What is added to every count, or None if the pseudocounts follow the probabilities of `start`."""
        if self.pseudocount is None and self.start is None:
            return DEFAULT_PSEUDOCOUNT
        return self.pseudocount

    def __post_init__(self) -> None:
        counts = self.states.values() if isinstance(self.states, Mapping) else [self.states]
        for count in counts:
            check_number("states", count, 1, optional=count is self.states)
        for name, least in ("period", 1), ("restarts", 1), ("iterations", 1), ("seed", 0):
            check_number(name, getattr(self, name), least, optional=name in ("restarts", "seed"))
        for name in "pseudocount", "tolerance":
            check_number(name, getattr(self, name), 0, whole=False, optional=name == "pseudocount")
        if self.strand not in ("forward", "both"):
            raise OptionError(unknown("strand", self.strand, ("forward", "both")))
        for name in ("states", "order", "alphabet", "restarts") if self.start is not None else ():
            if getattr(self, name) is not None:
                raise OptionError(f"--{name} cannot change the model given with --from")
        for wrong, message in [
            (
                self.period > 1 and not self.is_chain,
                "--period is for Markov chains, without --from, --states or --labels",
            ),
            (self.label is not None and self.labels is None, "--label needs --labels"),
            (isinstance(self.states, Mapping) and self.labels is None, "--states by label needs --labels"),
            (self.per_file and self.name is not None, "--per-file names each model after its file, so takes no --name"),
            (self.per_file and self.labels is not None, "--per-file and --labels exclude each other"),
        ]:
            if wrong:
                raise OptionError(message)
