"""One run of scoring: batches to views, views to scores, scores to rows."""

import math
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from seqhmm import views
from seqhmm.errors import OptionError
from seqhmm.formats.bed import STRANDS, read_regions
from seqhmm.formats.inputs import filled, read_inputs
from seqhmm.formats.table import Rows
from seqhmm.grouping import grouped
from seqhmm.kernels import letters
from seqhmm.library import Models, as_library
from seqhmm.parallel import Workers
from seqhmm.profile import Profile
from seqhmm.regions import RegionFinder
from seqhmm.scoring.options import ScoreOptions
from seqhmm.scoring.scorer import Scorer
from seqhmm.sequences import BATCH_RECORDS, Batch, Names, Strings, Text
from seqhmm.views import Strands, Views

Part = TypeVar("Part")

_READ_AHEAD = 1 << 26  # bytes that may wait for the threads while more are read
_SCORES_AT_ONCE = 1 << 20  # so that the whole matrix of sequences by models is never held
_ROWS_AT_ONCE = 1 << 15
_STRAND_NAMES = Strings.of("+-")


@dataclass(frozen=True)
class Scores:
    """The rows that some views give, as numbers. It holds no codes, so those can be freed."""

    names: Names
    columns: dict[str, np.ndarray]  # "record" is a position in `names`

    def __len__(self) -> int:
        return len(self.columns["bits"])

    def sliced(self) -> Iterator["Scores"]:
        for first in range(0, len(self), _ROWS_AT_ONCE):
            columns = {name: column[first : first + _ROWS_AT_ONCE] for name, column in self.columns.items()}
            yield Scores(self.names, columns)


def _bits(log_p: np.ndarray, log_p_null: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return np.where(log_p > -np.inf, (log_p - log_p_null) / math.log(2), -np.inf)


class Job:
    def __init__(self, models: Models, inputs: tuple[Any, ...], options: ScoreOptions) -> None:
        if not inputs:
            raise TypeError("nothing to score: give a path or an iterable of sequences")
        self.options, self._inputs = options, inputs
        self.library = library = as_library(models)
        searches_dna = options.is_search and library.alphabet.complement is not None
        self.regions = None if options.regions is None else read_regions(options.regions)
        strands = {STRANDS[strand] for strand in np.unique(self.regions.strands)} if self.regions else set()
        self.strand = options.strand or ("best" if searches_dna and not strands - {"."} else "forward")
        self._scorer, self._names = Scorer(library, options.null, options.mode), Strings.of(library.names)
        if options.best:
            self._scorer.require_one_null()
        if options.p_values:
            self._scorer.require_calibration("--p-values")
            self._calibrations = [
                None if isinstance(model, Profile) else self._scorer.calibration(column, self.strand == "best")
                for column, model in enumerate(library)
            ]
        if (self.strand != "forward" or "-" in strands) and library.alphabet.complement is None:
            asking = "a region on the minus strand" if self.strand == "forward" else f"--strand {self.strand}"
            raise OptionError(f"{asking} needs DNA or RNA, but the model expects {library.alphabet}")
        self._extra_columns = {
            "start": bool(options.window) or self.regions is not None,
            "end": bool(options.window) or self.regions is not None,
            "strand": self.strand != "forward" or bool(strands - {"."}),
            "margin": options.best,
            "p_value": options.p_values,
        }

    def _views(self, at_once: int, on_shard: Callable[[int | None], None] | None = None) -> Iterator[Views]:
        options, alphabet = self.options, self.library.alphabet
        finder = None if self.regions is None else RegionFinder(self.regions)

        def of_batch(batch: Batch) -> Iterator[Views]:
            if on_shard and batch.whole:
                on_shard(batch.whole.targets(options.window, options.step, finder is not None))
            if finder:
                return views.regions(Strands(batch, alphabet), finder, at_once)
            window = options.window or 0
            return views.windows(Strands(batch, alphabet), window, options.step or window, at_once)

        for batch in filled(read_inputs(self._inputs, alphabet, options.force_alphabet, options.progress)):
            yield from of_batch(batch)
            del batch  # or it would stay in memory while the next one is read
        if finder:
            finder.check_all_found()

    def _log_probs(self, pieces: Views, workers: Workers) -> np.ndarray:
        """(model or null, views, strands, models)."""
        if self.strand != "forward":
            strands = [self._scorer.log_probs(*pieces.on_strand(minus), workers) for minus in (False, True)]
            return np.stack(strands, axis=1).transpose(0, 3, 1, 2)
        if not pieces.minus.any():
            return self._scorer.log_probs(*pieces.on_strand(False), workers)[:, None].transpose(0, 3, 1, 2)
        log_p = np.empty((2, len(pieces), 1, len(self.library)))
        for minus in False, True:
            chosen = pieces.minus == minus
            log_p[:, chosen, 0] = self._scorer.log_probs(*pieces.on_strand(minus, chosen), workers).swapaxes(1, 2)
        return log_p

    def _score(self, pieces: Views, workers: Workers) -> Scores:
        options = self.options
        log_p, log_p_null = self._log_probs(pieces, workers)
        bits = _bits(log_p, log_p_null)
        view, strand, model = np.ix_(*map(np.arange, bits.shape))
        strand = pieces.minus[:, None, None] if self.strand == "forward" else strand
        cells = {"view": view, "strand": strand, "model": model, "bits": bits, "log_p": log_p, "log_p_null": log_p_null}
        cells = dict(zip(cells, np.broadcast_arrays(*cells.values()), strict=True))

        def keep_best(axis: int) -> dict[str, np.ndarray]:
            best = cells["bits"].argmax(axis, keepdims=True)
            return {name: np.take_along_axis(values, best, axis) for name, values in cells.items()}

        if self.strand == "best":
            cells = keep_best(1)
        if options.best:
            runner_up = np.partition(cells["bits"], -2)[..., -2:-1] if len(self.library) > 1 else np.nan
            cells = keep_best(2)
            with np.errstate(invalid="ignore"):
                cells["margin"] = np.where(cells["bits"] == runner_up, 0, cells["bits"] - runner_up)
        kept = slice(None) if options.min_bits is None else cells["bits"] >= options.min_bits
        columns = {name: values[kept].ravel() for name, values in cells.items()}

        view = columns.pop("view")
        columns |= {"record": pieces.records[view], "start": pieces.starts[view], "end": pieces.ends[view]}
        if options.p_values:
            columns |= self._evidence(pieces, view, columns, workers)
        return Scores(pieces.strands.batch.names, columns)

    def _evidence(self, pieces: Views, view: np.ndarray, columns: dict[str, np.ndarray], workers: Workers) -> dict:
        """What a general model's p-value goes by: the informative length, and the score without partial codes."""
        alphabet, model = self.library.alphabet, columns["model"]
        evidence, known_bits = np.zeros(len(view), np.int64), columns["bits"]
        contexts = np.array([calibration.context if calibration else -1 for calibration in self._calibrations])
        for context in set(contexts.tolist()) - {-1}:
            counts = np.empty(len(pieces), np.int64)
            letters.count_evidence(*pieces.on_strand(False), alphabet.size, context, counts)
            np.copyto(evidence, counts[view], where=contexts[model] == context)
        if contexts.max() >= 0 and (masked := pieces.strands.without_partial_codes):
            bits = _bits(*self._log_probs(replace(pieces, strands=masked), workers))
            strand = columns["strand"] if self.strand == "both" else 0
            known_bits = bits.max(axis=1)[view, model] if self.strand == "best" else bits[view, strand, model]
        return {"evidence": evidence, "known_bits": known_bits}

    def _add_p_values(self, scores: Scores, workers: Workers) -> None:
        columns = scores.columns
        columns["p_value"], lengths = np.empty(len(scores)), columns["end"] - columns["start"]
        for rows in grouped(columns["model"]):
            model, calibration = self.library[columns["model"][rows[0]]], self._calibrations[columns["model"][rows[0]]]
            if isinstance(model, Profile):
                p = model.p_values(columns["bits"][rows])
                columns["p_value"][rows] = p * (2 - p) if self.strand == "best" else p
            elif calibration:
                bits = np.stack([columns["bits"][rows], columns["known_bits"][rows]])
                columns["p_value"][rows] = calibration.p_values(bits, lengths[rows], columns["evidence"][rows], workers)

    def _rows(self, scores: Scores) -> Rows:
        columns: dict[str, Any] = dict(scores.columns)
        lengths = columns["end"] - columns["start"]
        with np.errstate(all="ignore"):
            per_residue = np.where(lengths > 0, columns["bits"] / lengths, np.nan)
        columns["strand"] = Text(_STRAND_NAMES, columns["strand"].astype(np.int64))
        first, late = scores.names.columns(columns["record"])
        return {
            **first,
            "length": lengths,
            "model": Text(self._names, columns["model"]),
            "bits": columns["bits"],
            "bits_per_residue": per_residue,
            "log_p": columns["log_p"],
            "log_p_null": columns["log_p_null"],
            **late,
        } | {name: columns[name] for name, wanted in self._extra_columns.items() if wanted}

    def template(self) -> Rows:
        """The table without rows."""
        columns = dict.fromkeys(["record", "start", "end", "strand", "model"], np.empty(0, np.int64))
        numbers = dict.fromkeys(["bits", "log_p", "log_p_null", "margin", "p_value", "bias", "e_value"], np.empty(0))
        return self._rows(Scores(Names.of([]), columns | numbers))

    def _all_scores(self, workers: Workers) -> Iterator[Scores]:
        def held(pieces: Views) -> int:
            codes = len(pieces.strands.batch.codes) * (1 + self._extra_columns["strand"])
            return 16 * len(pieces) * len(self.library) + codes * pieces.is_last

        filtered = self.options.best or self.options.min_bits is not None
        at_once = min(max(_SCORES_AT_ONCE * (1 + filtered) // len(self.library), 16), 2 * BATCH_RECORDS)
        return workers.in_order(lambda pieces: self._score(pieces, workers), self._views(at_once), held, _READ_AHEAD)

    def parts(self, convert: Callable[[Rows], Part]) -> Generator[Part, None, None]:
        """The table in order, in parts that the threads have already converted."""

        def slices() -> Iterator[Scores]:
            for scores in self._all_scores(workers):
                if self.options.p_values:  # here, where every thread is free to help with a simulation
                    self._add_p_values(scores, workers)
                yield from scores.sliced()

        with closing(Workers(self.options.threads)) as workers:
            yield from workers.in_order(lambda s: convert(self._rows(s)), slices(), lambda s: 128 * len(s), _READ_AHEAD)
