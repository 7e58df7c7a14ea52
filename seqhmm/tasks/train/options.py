"""The options of training, checked before any input is read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields

from seqhmm.api.hmm import HMM
from seqhmm.errors import OptionError, check_number, unknown
from seqhmm.formats.files.paths import Destination, PathLike
from seqhmm.formats.files.reading import Progress
from seqhmm.formats.output_formats import Content, choose_optional_output
from seqhmm.formats.sequences.alignment_parsers import PARSERS
from seqhmm.formats.tables.regions import Regions
from seqhmm.sequences.alphabet import Alphabet
from seqhmm.support import training_defaults as defaults

TRANSITIONS = "transitions"
EMISSIONS = "emissions"

_FIXABLE = (TRANSITIONS, EMISSIONS)
_STRANDS = ("forward", "both")
_FOR_PROFILES = ("profile", "hand", "residue_fraction", "single_sequence", "input_format")
_FOR_ANY_MODEL = ("alphabet", "name", "threads", "force_alphabet", "progress")


@dataclass(frozen=True)
class TrainOptions:
    """The options of `train`, which describes them, once they are known to be in range and to fit together."""

    start: HMM | PathLike | None = None
    fix: str | None = None
    states: int | Mapping[str, int] | None = None
    labels: Regions | None = None
    label: str | None = None
    regions: Regions | None = None
    feature: str | None = None
    outside: bool = False
    upstream: int | None = None
    order: int | None = None
    period: int = defaults.PERIOD
    strand: str = defaults.STRAND
    per_file: bool = False
    alphabet: Alphabet | str | Sequence | None = None
    pseudocount: float | None = None
    iterations: int = defaults.ITERATIONS
    tolerance: float = defaults.TOLERANCE
    restarts: int | None = None
    seed: int = defaults.SEED
    profile: bool = False
    hand: bool = False
    residue_fraction: float = defaults.RESIDUE_FRACTION
    single_sequence: bool = False
    input_format: str | None = None
    name: str | None = None
    threads: int | None = None
    force_alphabet: bool = False
    progress: Progress | None = None

    @property
    def is_chain(self) -> bool:
        """Whether the model is a Markov chain, which is fitted by counting."""
        return self.start is None and self.states is None and self.labels is None

    @property
    def flat_pseudocount(self) -> float | None:
        """What is added to every count, or None if the pseudocounts follow the probabilities of `start`."""
        if self.pseudocount is None and self.start is None:
            return defaults.PSEUDOCOUNT
        return self.pseudocount

    @property
    def common_label(self) -> str | None:
        """The label of all regions, or None if each has its name. A feature's own name is that of one gene."""
        return self.label or self.feature

    @property
    def both_strands(self) -> bool:
        """Whether the reverse complements are trained on too."""
        return self.strand == "both"

    def asks_for_profiles(self, output: Destination | None, format: str | None) -> bool:
        """Tell whether profiles are to be built: by an option that only they have, or by the output's format."""
        if any(map(self._is_given, _FOR_PROFILES)):
            return True
        destination = choose_optional_output(output, Content.MODEL, Content.PROFILES, name=format)
        return destination is not None and Content.PROFILES in destination.format.holds

    def _is_given(self, name: str) -> bool:
        value, default = getattr(self, name), getattr(TrainOptions, name)
        return value is not None if default is None else value != default

    def __post_init__(self) -> None:
        self._check_values()
        self._check_combination()
        if self.profile:
            self._check_profile()

    def _check_values(self) -> None:
        if isinstance(self.states, Mapping):
            for count in self.states.values():
                check_number("states", count, least=1)
        else:
            check_number("states", self.states, least=1, optional=True)
        check_number("period", self.period, least=1)
        check_number("restarts", self.restarts, least=1, optional=True)
        check_number("iterations", self.iterations, least=1)
        check_number("seed", self.seed, least=0, optional=True)
        check_number("pseudocount", self.pseudocount, least=0, whole=False, optional=True)
        check_number("tolerance", self.tolerance, least=0, whole=False)
        if self.strand not in _STRANDS:
            raise OptionError(unknown("strand", self.strand, _STRANDS))
        if self.fix is not None and self.fix not in _FIXABLE:
            raise OptionError(f"--fix: {unknown('part', self.fix, _FIXABLE)}")

    def _check_profile(self) -> None:
        check_number("residue-fraction", self.residue_fraction, least=0, most=1, whole=False)
        if self.hand and self._is_given("residue_fraction"):
            raise OptionError("--hand and --residue-fraction exclude each other")
        if self.input_format is not None and self.input_format not in PARSERS:
            raise OptionError(unknown("input format", self.input_format, PARSERS))
        for option in fields(self):
            if option.name not in _FOR_PROFILES + _FOR_ANY_MODEL and self._is_given(option.name):
                flag = "from" if option.name == "start" else option.name.replace("_", "-")
                raise OptionError(f"--{flag} is for general models, not for a profile")

    def _check_combination(self) -> None:
        if self.start is not None:
            for name in "states", "order", "alphabet", "restarts":
                if getattr(self, name) is not None:
                    raise OptionError(f"--{name} cannot change the model given with --from")
        elif self.fix is not None:
            raise OptionError("--fix needs --from, the model whose values are to be kept")
        if self.period > 1 and not self.is_chain and self.labels is None:
            raise OptionError("--period is for Markov chains or --labels, and not for --from or --states alone")
        if self.label is not None and self.labels is None:
            raise OptionError("--label needs --labels")
        if isinstance(self.states, Mapping) and self.labels is None:
            raise OptionError("--states by label needs --labels")
        if self.regions is not None and (self.labels is not None or self.per_file):
            raise OptionError(f"--regions and --{'per-file' if self.per_file else 'labels'} exclude each other")
        if self.feature is not None and self.regions is None and self.labels is None:
            raise OptionError("--feature needs --regions or --labels")
        if (self.outside or self.upstream is not None) and self.regions is None:
            raise OptionError(f"--{'outside' if self.outside else 'upstream'} needs --regions")
        if self.per_file and self.name is not None:
            raise OptionError("--per-file names each model after its file, so takes no --name")
        if self.per_file and self.labels is not None:
            raise OptionError("--per-file and --labels exclude each other")
