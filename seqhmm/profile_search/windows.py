"""Where in long nucleotide records a profile may match, so that the rest can be left out.

The records are cut into chunks for the prefilter. Those that pass are widened and merged into windows, and a window is
kept if its Forward score leaves it a fair chance of holding a domain in a record of that length.
"""

from typing import NamedTuple

import numpy as np

from seqhmm.api.profile import Profile
from seqhmm.engines.profile.forward import ProfileGroup
from seqhmm.profile_search.prefilter import length_costs, passing
from seqhmm.sequences.spans import cut, lengths, whole
from seqhmm.support.parallel import Workers

_LEAST_ODDS = 0.5  # of a domain in a window against none; one of 0 bits has about 3


class Windows(NamedTuple):
    """In the order of the records, and along each."""

    records: np.ndarray
    starts: np.ndarray  # within the record
    stops: np.ndarray
    log_odds: np.ndarray  # of a domain here against none; too high where there are several

    def of(self, record: int) -> np.ndarray:
        """Rows (start, stop)."""
        own = slice(*np.searchsorted(self.records, [record, record + 1]))
        return np.column_stack([self.starts[own], self.stops[own]])

    def estimates(self, sizes: np.ndarray) -> np.ndarray:
        """About what Forward would give each record, from at least one domain in its windows."""
        any_number = np.bincount(self.records, np.logaddexp(0, self.log_odds), len(sizes))
        with np.errstate(divide="ignore"):
            return any_number + np.log(-np.expm1(-any_number)) + _log_no_domain(sizes)


def _log_no_domain(sizes: np.ndarray) -> np.ndarray:
    """What the length model gives a path that goes straight from N to C."""
    return np.log(3 / (sizes + 3)) - sizes * np.log1p(3 / sizes)


def shortest_windowed(profile: Profile) -> float:
    """Proteins are always taken whole, as in hmmsearch."""
    return np.inf if profile.alphabet.complement is None else max(5000, 20 * profile.nodes)


def find_windows(profile: Profile, codes: np.ndarray, records: np.ndarray, workers: Workers) -> Windows:
    margin = profile.nodes + 100  # as far as a domain may reach beyond its best diagonal
    chunks, bounds = cut(records, lengths(records) // (3 * profile.nodes + 200) + 1)
    chunks[:, 1] = np.maximum(chunks[:, 1] - profile.nodes, chunks[:, 0])  # so that no diagonal is cut in two
    passed = passing(profile, codes, chunks, length_costs(lengths(chunks)), workers)

    owners = np.searchsorted(bounds, passed, "right") - 1
    starts = np.maximum(chunks[passed, 1] - margin, records[owners, 1])
    stops = np.minimum(chunks[passed, 2] + margin, records[owners, 2])
    opens = np.ones(len(passed), bool)
    opens[1:] = (owners[1:] != owners[:-1]) | (starts[1:] > stops[:-1])
    owners, starts, stops = owners[opens], starts[opens], stops[np.roll(opens, -1)]

    sizes, origins = stops - starts, records[owners, 1]
    forward = ProfileGroup([profile], "local").log_odds(codes, whole(starts, stops), workers)[0]
    log_odds = forward - _log_no_domain(sizes) + np.log((sizes + 3) / (lengths(records)[owners] + 3))
    kept = log_odds >= np.log(_LEAST_ODDS)
    return Windows(owners[kept], (starts - origins)[kept], (stops - origins)[kept], log_odds[kept])
