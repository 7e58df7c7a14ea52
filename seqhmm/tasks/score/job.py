"""One run of scoring. Start reading at `Job.run`."""

from collections.abc import Callable, Generator, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from seqhmm.api.library import Models, as_library
from seqhmm.api.profile import Profile
from seqhmm.engines.devices import open_card
from seqhmm.errors import OptionError
from seqhmm.formats.sequences.inputs import coalesced, read_inputs
from seqhmm.formats.tables.table import Rows
from seqhmm.sequences.batch import BATCH_RECORDS, Batch
from seqhmm.support.options import DEFAULT_MODE
from seqhmm.support.parallel import READ_AHEAD, Workers
from seqhmm.targets.selection import Selection
from seqhmm.targets.targets import Targets
from seqhmm.targets.translation import Stretches, choose_translation
from seqhmm.tasks.score.options import ScoreOptions
from seqhmm.tasks.score.p_values import PValues
from seqhmm.tasks.score.ranking import kept_rows
from seqhmm.tasks.score.schema import Scores, ScoreTable, When
from seqhmm.tasks.score.scorer import LogProbs, Scorer

if TYPE_CHECKING:
    from seqhmm.tasks.score.hits import HitSearch
    from seqhmm.tasks.score.shortlist import Shortlist

Part = TypeVar("Part")

_SCORES_AT_ONCE = 1 << 20  # so that the whole matrix of targets by models is never held
_FEWEST_TARGETS_AT_ONCE = 16
_MOST_TARGETS_AT_ONCE = 2 * BATCH_RECORDS
_BYTES_PER_SCORE = 16  # ln P under the model and under the null
_BYTES_PER_ROW = 128


class Job:
    """One run of scoring. Making it checks all that can be checked before any input is read."""

    def __init__(self, models: Models, inputs: Sequence[object], options: ScoreOptions, *, track: bool = False) -> None:
        """With `track`, the rows are for a bedGraph."""
        if not inputs:
            raise TypeError("nothing to score: give a path or an iterable of sequences")
        self._inputs = inputs
        self.options = options
        self.library = as_library(models)
        translation = choose_translation(self.library.alphabet, options.translate, options.genetic_code, options.strand)
        self.selection = Selection(
            options.window,
            options.step,
            options.regions,
            feature=options.feature,
            outside=options.outside,
            translation=translation,
            track=track,
            to_the_end=options.is_search,
        )
        self.strand = self._choose_strand()
        self.finds_places = options.is_search and self.library.alphabet.complement is not None
        self._shows_strands = self.strand != "forward" or bool(self.selection.named_strands) or self.finds_places
        self._card = open_card(options.device)
        self._search = self._new_search() if options.is_search else None
        if not self._search:
            nulls = self._scorer.nulls  # which checks them, and the mode
            if options.best:
                nulls.require_one()
        elif options.null is not None or options.mode != DEFAULT_MODE:
            self._scorer.require_p_values("a search")
        self._shortlist = self._new_shortlist()
        self._p_values = PValues(self._scorer, best_strand=self.strand == "best") if options.p_values else None
        cases = {
            When.ALWAYS: True,
            When.PARTS: self.selection.takes_parts or self.finds_places,
            When.STRANDS: self._shows_strands or options.translate,
            When.NAMES: bool(self.selection.names),
            When.FRAMES: options.translate,
            When.BEST: options.best,
            When.P_VALUES: options.p_values,
            When.SEARCH: options.is_search,
        }
        self.table = ScoreTable(
            self.library.names, [case for case, holds in cases.items() if holds], self.selection.names
        )

    def run(self, convert: Callable[[Rows], Part]) -> Generator[Part, None, None]:
        """Read, select, score, rank and write: yield the table in order, in parts that `convert` has made.

        Each step is lazy, so the threads work on some batches while the next is read.
        """

        def score_and_rank(targets: Targets) -> Scores:
            if self._shortlist:
                columns = self._shortlist.kept_rows(targets, self.strand, workers)
            else:
                columns = self._rank(targets, self._scorer.score(targets, self.strand != "forward", workers))
            return self._placed(targets, columns, workers)

        with Workers(self.options.threads) as workers:
            batches = self._read()
            if self._search:
                scores = self._search.scores(batches, self.selection, workers)
            else:
                selected = self._select(batches)
                scores = workers.in_order(score_and_rank, selected, self._bytes_held, READ_AHEAD)
            yield from self._write(scores, convert, workers)

    def hmmer_table(self) -> Generator[bytes, None, None]:
        """Yield the rows of a search in the layout of HMMER's `--tblout`."""
        assert self._search
        with Workers(self.options.threads) as workers:
            yield from self._search.hmmer_table(self._read(descriptions=True), self.selection, workers)

    def _new_search(self) -> "HitSearch":
        from seqhmm.tasks.score.hits import HitSearch  # late, so that plain scoring starts sooner

        return HitSearch(self.library, self.options, self.strand, self._card)

    def _new_shortlist(self) -> "Shortlist | None":
        options = self.options
        if not self._card or self._search or options.mode != DEFAULT_MODE or not options.drops_rows:
            return None
        profiles = [model for model in self.library if isinstance(model, Profile)]
        if len(profiles) < len(self.library):
            return None
        from seqhmm.tasks.score.shortlist import Shortlist  # late, since it loads CUDA

        return Shortlist(self._scorer, profiles, self._card, options.best, options.min_bits)

    @cached_property
    def _scorer(self) -> Scorer:
        """Made on demand, since a search of many profiles seldom needs it."""
        return Scorer(self.library, self.options.null, self.options.mode, self._card)

    def _read(self, descriptions: bool = False) -> Iterator[Batch]:
        options = self.options
        alphabet = self.selection.input_alphabet(self.library.alphabet)
        return coalesced(
            read_inputs(self._inputs, alphabet, options.force_alphabet, options.progress, descriptions=descriptions)
        )

    def _select(self, batches: Iterator[Batch]) -> Iterator[Targets]:
        scores_at_once = 2 * _SCORES_AT_ONCE if self.options.drops_rows else _SCORES_AT_ONCE
        if self._shortlist:
            scores_at_once = self._shortlist.pairs_at_once
        at_once = min(max(scores_at_once // len(self.library), _FEWEST_TARGETS_AT_ONCE), _MOST_TARGETS_AT_ONCE)
        return self.selection.targets(batches, self.library.alphabet, at_once)

    def _rank(self, targets: Targets, log_probs: LogProbs) -> dict[str, np.ndarray]:
        bits = log_probs.bits()
        target, strand, model = np.ix_(*map(np.arange, bits.shape))
        if self.strand == "forward":  # one row each, on the strand that its region names
            strand = targets.minus[:, None, None]
        cells = {"target": target, "strand": strand, "model": model}
        cells |= {"bits": bits, "log_p": log_probs.model, "log_p_null": log_probs.null}
        return kept_rows(
            cells, best_strand=self.strand == "best", best_model=self.options.best, min_bits=self.options.min_bits
        )

    def _placed(self, targets: Targets, columns: dict[str, np.ndarray], workers: Workers) -> Scores:
        """Add to the kept rows where their targets lie."""
        target_of_row = columns.pop("target")
        columns["record"] = targets.records[target_of_row]
        span = targets.starts[target_of_row], targets.ends[target_of_row]
        columns["start"], columns["end"] = targets.strands.on_record(*span)
        columns["name"] = targets.names_of(target_of_row)
        columns["length"] = targets.lengths[target_of_row]
        if isinstance(targets, Stretches):
            columns["frame"] = targets.frames[target_of_row]
        evidence = self._p_values.evidence(targets, target_of_row, columns, workers) if self._p_values else None
        return Scores(targets.strands.batch.names, columns, evidence)

    def _write(self, all_scores: Iterator[Scores], convert: Callable[[Rows], Part], workers: Workers) -> Iterator[Part]:
        def slices() -> Iterator[Scores]:
            for scores in all_scores:
                if self._p_values:
                    self._p_values.add_to(scores, workers)
                yield from self.table.in_slices(scores)

        def converted(scores: Scores) -> Part:
            return convert(self.table.rows(scores))

        return workers.in_order(converted, slices(), lambda scores: _BYTES_PER_ROW * len(scores), READ_AHEAD)

    def _bytes_held(self, targets: Targets) -> int:
        """Estimate the memory that is freed once these targets are scored."""
        held = _BYTES_PER_SCORE * len(targets) * (1 if self._shortlist and self.options.best else len(self.library))
        strands = 2 if self._shows_strands else 1
        if targets.strands.splice:
            held += strands * len(targets.strands.splice.codes)
        if targets.is_last:
            held += strands * len(targets.strands.batch.codes)
        return held

    def _choose_strand(self) -> str:
        alphabet = self.library.alphabet
        asked = self.options.strand
        if self.options.translate:  # the selection has taken the strands, and each stretch is read on its own
            return "forward"
        if alphabet.complement is not None:
            takes_both = self.options.is_search and not self.selection.named_strands
            return asked or ("both" if takes_both else "forward")
        if asked not in (None, "forward"):
            raise OptionError(f"--strand {asked} needs DNA or RNA, but the model expects {alphabet}")
        if "-" in self.selection.named_strands:
            raise OptionError(f"a region on the minus strand needs DNA or RNA, but the model expects {alphabet}")
        return "forward"
