"""The options of scoring, checked before any input is read."""

import math
from dataclasses import dataclass

from seqhmm.api.hmm import HMM
from seqhmm.api.profile import check_mode
from seqhmm.errors import OptionError, unknown
from seqhmm.formats.files.paths import PathLike
from seqhmm.formats.files.reading import Progress
from seqhmm.formats.tables.bed import Regions

STRANDS = ("forward", "both", "best")


@dataclass(frozen=True)
class ScoreOptions:
    """The keywords of `score` and `score_batches`. The command has the same, with `-` for `_`.

    Attributes:
        null: "background", "composition" or a model. Default: each model's own, else the background.
        threads: Default: the cores that this process may use. The scores do not depend on it.
        mode: For profiles: "local" (multihit, as in hmmsearch), "unihit", "glocal" or "glocal-unihit".
        strand: "forward", "both" (a row each) or "best" (the higher; + on a tie). Default: "forward", but
            "best" in a search with nucleotide profiles.
        window: Score windows of this many residues instead of whole records.
        step: From one window to the next. Default: the window.
        regions: Score only these pieces: a BED file, or tuples of its columns.
        best: Keep only each sequence's best model, with its `margin` in bits over the runner-up.
        min_bits: Keep only rows that score at least this.
        p_values: Add the chance that a null sequence of the same length scores as high.
        max_evalue: Search with profiles: give only the pairs with at most this E-value, with `bias` and `e_value`.
        cutoff: Likewise, by each profile's own threshold: "ga", "tc" or "nc".
        targets: The number of sequences that E-values count. Default: those of the whole input.
        force_alphabet: Score input that looks like DNA under a protein model.
        progress: Called with the size of each piece read from a file.
    """

    null: HMM | PathLike | None = None
    threads: int | None = None
    mode: str = "local"
    strand: str | None = None
    window: int | None = None
    step: int | None = None
    regions: Regions | None = None
    best: bool = False
    min_bits: float | None = None
    p_values: bool = False
    max_evalue: float | None = None
    cutoff: str | None = None
    targets: int | None = None
    force_alphabet: bool = False
    progress: Progress | None = None

    @property
    def is_search(self) -> bool:
        return self.max_evalue is not None or self.cutoff is not None

    def __post_init__(self) -> None:
        if self.targets is not None and not self.is_search:
            raise OptionError("--targets needs --max-evalue or --cutoff")
        if self.is_search and self.window and self.step and self.step > self.window:
            raise OptionError("a search reads every residue, so its --step cannot be longer than its --window")
        check_mode(self.mode)
        if self.strand not in (*STRANDS, None):
            raise OptionError(unknown("strand", self.strand, STRANDS))
        if self.min_bits is not None and math.isnan(self.min_bits):
            raise OptionError("--min-bits must be a number")
        if self.p_values and self.null == "composition":
            raise OptionError("--p-values cannot be computed for --null composition, which differs for each sequence")
