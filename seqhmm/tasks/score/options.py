"""The options of scoring, checked before any input is read."""

from dataclasses import dataclass

from seqhmm.api.hmm import HMM
from seqhmm.api.profile import check_mode
from seqhmm.errors import OptionError, check_number, unknown
from seqhmm.formats.files.paths import PathLike
from seqhmm.formats.files.reading import Progress
from seqhmm.formats.tables.regions import Regions
from seqhmm.kinds.interface import COMPOSITION
from seqhmm.profile_search.options import ProfileThresholds, check_bits
from seqhmm.support.options import DEFAULT_DEVICE, DEFAULT_MODE

STRANDS = ("forward", "both", "best")


@dataclass(frozen=True)
class ScoreOptions:
    """The options of `score` and `score_batches`, checked against each other. `help(seqhmm.score)` explains them."""

    null: HMM | PathLike | None = None
    threads: int | None = None
    device: str = DEFAULT_DEVICE
    mode: str = DEFAULT_MODE
    strand: str | None = None
    window: int | None = None
    step: int | None = None
    regions: Regions | None = None
    feature: str | None = None
    outside: bool = False
    upstream: int | None = None
    best: bool = False
    top: int | None = None
    per_file: bool = False
    min_bits: float | None = None
    p_values: bool = False
    max_evalue: float | None = None
    cutoff: str | None = None
    thresholds: ProfileThresholds | None = None
    targets: int | None = None
    no_filters: bool = False
    translate: bool = False
    genetic_code: int | None = None
    force_alphabet: bool = False
    progress: Progress | None = None

    @property
    def is_search(self) -> bool:
        """Whether only the significant hits of profiles are wanted."""
        return self.max_evalue is not None or self.cutoff is not None or self.thresholds is not None

    @property
    def drops_rows(self) -> bool:
        """Whether only some of the models that a target is scored under get a row."""
        return self.best or self.top is not None or self.min_bits is not None

    def __post_init__(self) -> None:
        if (self.targets is not None or self.no_filters) and not self.is_search:
            raise OptionError("--targets or --no-filters needs --max-evalue, --cutoff or --thresholds")
        if self.is_search and self.window and self.step and self.step > self.window:
            raise OptionError("a search reads every residue, so its --step cannot be longer than its --window")
        check_mode(self.mode)
        if self.strand not in (*STRANDS, None):
            raise OptionError(unknown("strand", self.strand, STRANDS))
        check_bits("min-bits", self.min_bits)
        if self.p_values and self.null == COMPOSITION:
            raise OptionError("--p-values cannot be computed for --null composition, which differs for each sequence")
        check_number("top", self.top, least=1, optional=True)
        if self.top and self.best:
            raise OptionError("--best and --top exclude each other")
        if self.per_file:
            self._check_sums()

    def _check_sums(self) -> None:
        if self.is_search:
            raise OptionError("--per-file sums whole scores, but a search gives only hits; group its rows by `file`")
        if self.window or self.translate:
            raise OptionError("--per-file sums records or regions, not the parts of --window or --translate")
        if self.p_values and (self.regions is not None or self.strand == "best"):
            raise OptionError("--p-values with --per-file are for whole records, and not for --strand best")
