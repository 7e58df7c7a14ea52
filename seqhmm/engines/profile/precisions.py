"""The types of float that striped Forward can run in, and when each gives the right score.

| Mode | Tried in turn, before extended floats |
|---|---|
| `local` | float32 |
| `unihit` | float32, float64 |
| `glocal`, `glocal-unihit` | float64 |

Every match state is entered afresh at each residue, so a cell that underflows is negligible beside that entry, as long
as the entry itself is in range. In a glocal mode the entry is as small as deleting the whole profile. Without J it
also sinks as the score rises, so a score is right only up to a ceiling.
"""

import numpy as np

from seqhmm.engines.profile.tables import ProfileTables
from seqhmm.kernels.constants import DD, DM, LN2, MD, MM
from seqhmm.kernels.profile import striping
from seqhmm.kernels.profile.forward import FLOAT64_LIFT_BITS
from seqhmm.models.profile import ProfileDefinition, is_local, is_multihit

FLOAT_TYPES: dict[str, tuple[type, ...]] = {
    "local": (np.float32,),
    "unihit": (np.float32, np.float64),
    "glocal": (np.float64,),
    "glocal-unihit": (np.float64,),
}

_SAFE_BITS = 800  # below 1 in float64, which leaves room for the smallest odds and for a full mantissa
_MOST_DELETION_BITS = 1400  # entries and exits must each fit float64 with half of the lift
_RELATIVE_ERROR = 1e-7
_LARGEST = float(np.finfo(float).max)


def can_be_striped(profile: ProfileDefinition) -> bool:
    """Tell whether a profile has no zero for an inner M->M or M->D, which the layout divides by."""
    inner = profile.transitions[1:-1]
    return min(inner[:, MM].min(initial=1), inner[:, MD].min(initial=1)) >= striping.SMALLEST_TRANSITION


def glocal_ends(profile: ProfileDefinition) -> tuple[np.ndarray, np.ndarray]:
    """Compute for each M_k the log2 of coming to it from B, and of going from it to E, through deletions alone."""
    with np.errstate(divide="ignore"):
        log2_t = np.log2(profile.transitions, dtype=float)
        first = np.log2(1 - float(profile.transitions[0, MD]))
    inner = log2_t[1:-1]
    before = log2_t[0, MD] + np.cumsum(np.append(0, inner[:, DD]))[:-1]
    after = np.cumsum(np.append(0, inner[::-1, DD]))[-2::-1]
    return np.append(first, before + inner[:, DM]), np.append(inner[:, MD] + after, 0)


class StripedGroup:
    """Some profiles laid out for one mode in one type of float.

    Attributes:
        holds: For each profile, whether it can be run so.
    """

    def __init__(self, tables: ProfileTables, mode: str, dtype: type) -> None:
        self._nodes = tables.nodes
        self._mode = mode
        self._negligible = striping.negligible(np.dtype(dtype).itemsize)
        self._deletion_bits = np.zeros(len(tables.nodes))
        self.holds = np.array([can_be_striped(profile) for profile in tables.profiles])
        self.profiles = tables.striped if dtype is np.float32 else self._in_float64(tables)

    def _in_float64(self, tables: ProfileTables) -> striping.StripedProfiles:
        if is_local(self._mode):
            lift = 2.0 ** (FLOAT64_LIFT_BITS / 2)
            return tables.stripe(np.float64, (tables.striped.entry * lift, tables.striped.exits * lift))
        ends = np.concatenate([glocal_ends(profile) for profile in tables.profiles], axis=1)
        self._deletion_bits = -np.minimum.reduceat(ends.sum(axis=0), tables.first_node[:-1])
        self.holds &= self._deletion_bits <= _MOST_DELETION_BITS
        entry, exits = np.exp2(np.maximum(ends, -_MOST_DELETION_BITS) + FLOAT64_LIFT_BITS / 2)
        return tables.stripe(np.float64, (entry, exits))

    def ceiling(self, profiles: np.ndarray | int, lengths: np.ndarray | int) -> np.ndarray | float:
        """Compute the log-odds up to which the scores of these pairs are right. None that overflowed is below it."""
        if is_multihit(self._mode):
            return _LARGEST
        moves = 2 * np.log(2 / (lengths + 2))
        if not is_local(self._mode):
            return LN2 * (_SAFE_BITS + np.minimum(FLOAT64_LIFT_BITS - self._deletion_bits[profiles], 0)) + moves
        # Let S be the odds without the two moves. A path through a deletion that was dropped as negligible weighs at
        # most S * negligible * S over an entry of about 1 / M ** 2. Nothing that matters can underflow by then either.
        return np.log(_RELATIVE_ERROR / self._negligible / self._nodes[profiles] ** 2) + moves
