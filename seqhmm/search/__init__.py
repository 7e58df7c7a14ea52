"""Profile search: a cheap prefilter, Forward on what passes, then domains and a correction for composition."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

from seqhmm.engines.domains import Domain, DomainFinder
from seqhmm.engines.letters import IndependentLetters
from seqhmm.engines.profiles import ProfileGroup
from seqhmm.engines.stretches import lengths
from seqhmm.errors import InputError, ModelError, OptionError, check_number, unknown
from seqhmm.kernels.scaled import LN2
from seqhmm.library import Library
from seqhmm.models.profile import log_null1
from seqhmm.parallel import Workers
from seqhmm.profile import Profile
from seqhmm.search import prefilter
from seqhmm.search.windows import find_windows, shortest_windowed
from seqhmm.views import Views

CUTOFFS = ("ga", "tc", "nc")
_NULL2_PRIOR = 1 / 256
_ESTIMATE_SLACK = 3  # bits by which a long record may score more than its windows suggest
_READ_AHEAD = 1 << 26  # bytes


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


def _bias(log_null2: float) -> float:
    return float(np.logaddexp(0, math.log(_NULL2_PRIOR) + log_null2))


@dataclass(frozen=True)
class _Strand:
    """One strand of some views, by rising length."""

    pieces: Views
    minus: bool
    views: np.ndarray
    codes: np.ndarray
    stretches: np.ndarray
    log_null1: np.ndarray
    prefilter_costs: np.ndarray

    @classmethod
    def of(cls, pieces: Views, minus: bool, chosen: np.ndarray) -> "_Strand":
        views = chosen[np.argsort((pieces.ends - pieces.starts)[chosen], kind="stable")]
        codes, stretches = pieces.on_strand(minus, views)
        sizes = lengths(stretches)
        return cls(pieces, minus, views, codes, stretches, log_null1(sizes), prefilter.length_costs(sizes))


class _Candidate(NamedTuple):
    row: int  # in a `_Strand`
    log_odds: float | None  # Forward against the letters' background, unless it has been left out
    windows: np.ndarray | None  # in a long record


class Search:
    """One search of a whole input. An E-value needs the number of targets, which is known only at the end."""

    def __init__(
        self,
        library: Library,
        max_evalue: float | None,
        cutoff: str | None,
        targets: int | None,
        both_strands: bool,
        exact: bool,
    ) -> None:
        """Unless `exact`, a long record's score leaves out what lies between its windows, which is far quicker."""
        self._exact = exact
        check_number("max-evalue", max_evalue, 0, whole=False)
        check_number("targets", targets, 1, 10**18)
        if cutoff is not None and cutoff not in CUTOFFS:
            raise OptionError(unknown("cutoff", cutoff, CUTOFFS))
        if cutoff and max_evalue is not None:
            raise OptionError("--max-evalue and --cutoff exclude each other")
        self.profiles: list[Profile] = []
        for model in library:
            if not isinstance(model, Profile):
                raise OptionError(f"a search needs HMMER3 profiles, and {model.name!r} is none; see --p-values")
            if cutoff and cutoff not in model.cutoffs:
                raise ModelError(f"profile {model.name!r} has no {cutoff.upper()} line")
            for score in "MSV", "FORWARD":
                model.calibration(score)
            self.profiles.append(model)
        self._max_evalue, self.cutoff, self._both_strands = max_evalue, cutoff, both_strands
        self._targets, self._counting = targets or 0, targets is None
        self._letters = IndependentLetters(library.alphabet.background)

    def _count(self, pieces: Views) -> Views:
        self._targets += len(pieces) * self._counting
        return pieces

    def use_count_of_whole(self, targets: int | None) -> None:
        """A shard brings the number of targets in the input that it was cut from."""
        if self._counting:
            if targets is None:
                raise InputError(
                    "the shard was split with other windows or regions; split it with these, or give --targets"
                )
            self._targets, self._counting = targets, False

    def e_values(self, p_values: np.ndarray | float) -> np.ndarray | float:
        """By the targets counted so far; each strand is one more try."""
        return p_values * self._targets * (1 + self._both_strands)

    def _passes(self, model: int, bits: np.ndarray | float, p_values: np.ndarray | float) -> np.ndarray | bool:
        if self.cutoff:
            return bits >= self.profiles[model].cutoffs[self.cutoff][0]
        return (self.e_values(p_values) <= (self._max_evalue or 0)) & (p_values < 1)  # 1 stands for any poor score

    def _corrected(self, domains: Iterable[Domain], bits: float, length: int, null1: float) -> tuple[float, list]:
        """The bias in bits, and each domain with its own corrected score."""

        def score(chosen: list[Domain]) -> float:
            rest = (length - sum(domain.end - domain.start for domain in chosen)) * math.log(length / (length + 3))
            log_odds, log_null2 = (sum(values) for values in zip(*(domain[-2:] for domain in chosen), strict=True))
            return (log_odds + rest - null1 - _bias(log_null2)) / LN2

        domains = list(domains)
        bias = _bias(sum(domain.log_null2 for domain in domains)) / LN2
        # A biased stretch should not pull down the good domains beside it.
        if good := [domain for domain in domains if domain.log_odds > domain.log_null2]:
            bias = min(bias, max(bits - score(good), 0))
        return bias, [(domain, score([domain])) for domain in domains]

    def _may_pass(self, model: int, log_odds: np.ndarray, null1: np.ndarray, slack: float = 0) -> list[int]:
        """The correction only lowers a score and the count only grows, so this drops nothing that could still pass."""
        bits = (log_odds - null1) / LN2 + slack
        return np.flatnonzero(
            self._passes(model, bits, self.profiles[model].p_values(bits)) & (bits > -np.inf)
        ).tolist()

    def _forward(self, model: int, strand: _Strand, rows: np.ndarray, workers: Workers) -> np.ndarray:
        return ProfileGroup([self.profiles[model]], "local").log_odds(strand.codes, strand.stretches[rows], workers)[0]

    def _taken_whole(self, model: int, strand: _Strand, count: int, workers: Workers) -> list[_Candidate]:
        """Among the first `count` rows."""
        stretches, costs = strand.stretches[:count], strand.prefilter_costs[:count]
        if not count or not len(
            rows := prefilter.passing(self.profiles[model], strand.codes, stretches, costs, workers)
        ):
            return []
        log_odds = self._forward(model, strand, rows, workers)
        return [_Candidate(rows[i], log_odds[i], None) for i in self._may_pass(model, log_odds, strand.log_null1[rows])]

    def _taken_in_windows(self, model: int, strand: _Strand, first: int, workers: Workers) -> list[_Candidate]:
        """Among the rows from `first` on."""
        if not len(records := strand.stretches[first:]):
            return []
        windows = find_windows(self.profiles[model], strand.codes, records, workers)
        rows = self._may_pass(model, windows.estimates(lengths(records)), strand.log_null1[first:], _ESTIMATE_SLACK)
        exact = (
            self._forward(model, strand, np.array(rows, int) + first, workers) if self._exact else [None] * len(rows)
        )
        return [_Candidate(first + row, log_odds, windows.of(row)) for row, log_odds in zip(rows, exact, strict=True)]

    def _search(self, model: int, strand: _Strand, workers: Workers) -> list[Hit]:
        profile, pieces = self.profiles[model], strand.pieces
        short = int(np.searchsorted(lengths(strand.stretches), shortest_windowed(profile)))
        candidates = self._taken_whole(model, strand, short, workers)
        candidates += self._taken_in_windows(model, strand, short, workers)
        if not candidates:
            return []
        finder = DomainFinder(profile)

        def hit(candidate: _Candidate) -> Hit:
            view, null1 = int(strand.views[candidate.row]), strand.log_null1[candidate.row]
            codes = strand.codes[slice(*strand.stretches[candidate.row, 1:])]
            found, in_windows = finder.find(codes, candidate.windows, workers)
            log_odds = in_windows if candidate.log_odds is None else candidate.log_odds
            bits = (log_odds - null1) / LN2
            bias, domains = self._corrected(found, bits, len(codes), null1)
            place = pieces.strands.batch.names[pieces.records[view]], pieces.starts[view], pieces.ends[view]
            log_letters, p_value = self._letters.log_prob(codes), float(profile.p_values(bits - bias))
            logs = log_odds + log_letters, null1 + log_letters
            return Hit(view, strand.minus, model, *place, *logs, bits, bias, p_value, domains)

        return workers.map(hit, candidates)

    def _hopeful(self, pieces: Views, workers: Workers) -> list[Hit]:
        """The hits that may pass once the count is known."""
        chosen = {minus: np.flatnonzero(self._both_strands | (pieces.minus == minus)) for minus in (False, True)}
        strands = [_Strand.of(pieces, minus, views) for minus, views in chosen.items() if len(views)]
        work = [(model, strand) for model in range(len(self.profiles)) for strand in strands]
        found = workers.map(lambda item: self._search(*item, workers), work)
        return sorted(chain.from_iterable(found), key=lambda hit: (hit.view, hit.minus, hit.model))

    def run(self, views: Iterable[Views], workers: Workers) -> list[list[Hit]]:
        """The significant hits of those views that have any, by view, strand and model."""

        def held(pieces: Views) -> int:
            return 2 * len(pieces.strands.batch.codes) * pieces.is_last

        found = list(workers.in_order(lambda v: self._hopeful(v, workers), map(self._count, views), held, _READ_AHEAD))
        kept = ([hit for hit in hits if self._passes(hit.model, hit.bits - hit.bias, hit.p_value)] for hits in found)
        return list(filter(None, kept))
