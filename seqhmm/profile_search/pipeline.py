"""The steps of a search: the prefilter, windows in long records, Forward, domains and their bias."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

from seqhmm.api.library import Library
from seqhmm.api.profile import Profile
from seqhmm.engines.iid import IndependentLetters
from seqhmm.engines.profile.domains import Domain, DomainFinder
from seqhmm.engines.profile.forward import ProfileForward
from seqhmm.errors import OptionError
from seqhmm.kernels.constants import LN2
from seqhmm.models.profile import log_null1
from seqhmm.profile_search import prefilter
from seqhmm.profile_search.bias import Correction
from seqhmm.profile_search.threshold import Threshold
from seqhmm.profile_search.windows import find_windows, shortest_windowed
from seqhmm.sequences.batch import BATCH_RECORDS, Batch
from seqhmm.sequences.spans import lengths
from seqhmm.support.parallel import READ_AHEAD, Workers
from seqhmm.targets.selection import Selection
from seqhmm.targets.targets import Orientation, Targets

_ESTIMATE_SLACK = 3  # bits by which a long record may score more than its windows suggest


class Hit(NamedTuple):
    """It holds all that a table needs, so that its batch can be freed."""

    view: int
    minus: bool
    model: int
    record: tuple[str, str, int]  # id, file and number
    start: int
    end: int
    log_p: float
    log_p_null: float
    bits: float
    bias: float
    p_value: float  # of bits - bias
    domains: list[tuple[Domain, float]]  # each with its corrected bits


@dataclass(frozen=True)
class _Strand:
    """One strand of some views, by rising length."""

    views: Targets
    minus: bool
    positions: np.ndarray  # among the views
    codes: np.ndarray
    spans: np.ndarray
    log_null1: np.ndarray
    prefilter_costs: np.ndarray

    @classmethod
    def of(cls, views: Targets, minus: bool, chosen: np.ndarray) -> "_Strand":
        positions = chosen[np.argsort((views.ends - views.starts)[chosen], kind="stable")]
        codes, spans = views.oriented(Orientation(minus), positions)
        sizes = lengths(spans)
        return cls(views, minus, positions, codes, spans, log_null1(sizes), prefilter.length_costs(sizes))

    def sequence(self, row: int) -> np.ndarray:
        return self.codes[self.spans[row, 1] : self.spans[row, 2]]


class Search:
    def __init__(self, library: Library, threshold: Threshold, exact: bool) -> None:
        """Unless `exact`, a long record's `bits` leave out what lies between its windows, which is far quicker."""
        self.profiles: list[Profile] = []
        for model in library:
            if not isinstance(model, Profile):
                raise OptionError(f"a search needs HMMER3 profiles, and {model.name!r} is none; see --p-values")
            threshold.check(model)
            self.profiles.append(model)
        self._threshold, self._exact, self._alphabet = threshold, exact, library.alphabet
        self._letters = IndependentLetters(library.alphabet.background)

    def _may_pass(self, model: int, log_odds: np.ndarray, null1: np.ndarray, slack: float = 0) -> np.ndarray:
        """The correction only lowers a score and the count only grows, so this drops nothing that could still pass."""
        bits = (log_odds - null1) / LN2 + slack
        return np.flatnonzero(self._threshold.passes(self.profiles[model], bits) & (bits > -np.inf))

    def _forward(self, model: int, strand: _Strand, rows: np.ndarray, workers: Workers) -> np.ndarray:
        forward, spans = ProfileForward(self.profiles[model], "local", alone=len(rows) == 1), strand.spans[rows]
        return forward.log_odds(strand.codes, spans[:, 1].copy(), lengths(spans), workers)

    def _hit(self, model: int, strand: _Strand, row: int, log_odds: float, score: float, domains: list) -> Hit:
        """`score` is in bits, after the correction."""
        views, view, null1 = strand.views, int(strand.positions[row]), strand.log_null1[row]
        place = views.strands.batch.names[views.records[view]], views.starts[view], views.ends[view]
        log_letters, bits = self._letters.log_prob(strand.sequence(row)), (log_odds - null1) / LN2
        logs, bias = (log_odds + log_letters, null1 + log_letters), max(bits - score, 0)
        p_value = float(self.profiles[model].p_values(bits - bias))
        return Hit(view, strand.minus, model, *place, *logs, bits, bias, p_value, domains)

    def _taken_whole(self, model: int, strand: _Strand, count: int, workers: Workers) -> list[Hit]:
        """Among the first `count` rows."""
        profile, costs = self.profiles[model], strand.prefilter_costs[:count]
        if not len(rows := prefilter.passing(profile, strand.codes, strand.spans[:count], costs, workers)):
            return []
        log_odds = self._forward(model, strand, rows, workers)
        if not (hopeful := self._may_pass(model, log_odds, strand.log_null1[rows]).tolist()):
            return []
        finder = DomainFinder(profile)

        def hit(i: int) -> Hit:
            codes = strand.sequence(rows[i])
            found, _ = finder.find(codes, None, workers)
            correction = Correction(found, len(codes), strand.log_null1[rows[i]])
            return self._hit(model, strand, rows[i], log_odds[i], correction.of_whole(log_odds[i]), correction.domains)

        return workers.map(hit, hopeful)

    def _taken_in_windows(self, model: int, strand: _Strand, first: int, workers: Workers) -> list[Hit]:
        """Among the rows from `first` on."""
        profile, records = self.profiles[model], strand.spans[first:]
        windows = find_windows(profile, strand.codes, records, workers)
        estimates = windows.estimates(lengths(records))
        if not (hopeful := self._may_pass(model, estimates, strand.log_null1[first:], _ESTIMATE_SLACK).tolist()):
            return []
        finder = DomainFinder(profile)

        def hit(record: int) -> Hit | None:
            row, codes = first + record, strand.sequence(first + record)
            found, log_odds = finder.find(codes, windows.of(record), workers)
            correction = Correction(found, len(codes), strand.log_null1[row])
            if not self._threshold.passes(profile, score := correction.of_clear_domains(log_odds)):
                return None
            if self._exact:
                log_odds = self._forward(model, strand, np.array([row]), workers)[0]
            return self._hit(model, strand, row, log_odds, score, correction.domains)

        return list(filter(None, workers.map(hit, hopeful)))

    def _search(self, model: int, strand: _Strand, workers: Workers) -> list[Hit]:
        short = int(np.searchsorted(lengths(strand.spans), shortest_windowed(self.profiles[model])))
        hits = self._taken_whole(model, strand, short, workers) if short else []
        return hits + (self._taken_in_windows(model, strand, short, workers) if short < len(strand.positions) else [])

    def _provisional_hits(self, views: Targets, workers: Workers) -> list[Hit]:
        """The hits that may pass once the count is known."""
        chosen = {
            minus: np.flatnonzero(self._threshold.both_strands | (views.minus == minus)) for minus in (False, True)
        }
        strands = [_Strand.of(views, minus, own) for minus, own in chosen.items() if len(own)]
        work = [(model, strand) for model in range(len(self.profiles)) for strand in strands]
        found = workers.map(lambda item: self._search(*item, workers), work)
        return sorted(chain.from_iterable(found), key=lambda hit: (hit.view, hit.minus, hit.model))

    def run(self, batches: Iterable[Batch], selection: Selection, workers: Workers) -> list[list[Hit]]:
        """The significant hits in parts, each by view, strand and model."""

        def with_shards_counted() -> Iterator[Batch]:
            for batch in batches:
                if batch.shard and not batch.records:  # a shard opens with its one empty batch
                    self._threshold.count_shard(batch.shard, selection.count_in_whole(batch.shard))
                yield batch
                del batch  # or it would stay in memory while the next one is read

        def counted_views() -> Iterator[Targets]:
            for views in selection.targets(with_shards_counted(), self._alphabet, BATCH_RECORDS):
                if not views.strands.batch.shard:
                    self._threshold.count(len(views))
                yield views
                del views

        def held(views: Targets) -> int:
            return 2 * len(views.strands.batch.codes) * views.is_last

        def is_significant(hit: Hit) -> bool:
            return bool(self._threshold.passes(self.profiles[hit.model], hit.bits - hit.bias))

        parts = counted_views()
        found = list(workers.in_order(lambda views: self._provisional_hits(views, workers), parts, held, READ_AHEAD))
        return [kept for hits in found if (kept := [hit for hit in hits if is_significant(hit)])]
