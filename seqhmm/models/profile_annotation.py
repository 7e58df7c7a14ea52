"""What `hmmbuild` derives from a profile's probabilities."""

import math

import numpy as np

from seqhmm.kernels.constants import DD, DM, II, IM, MD, MI, MM
from seqhmm.models.profile import ProfileDefinition
from seqhmm.sequences.alphabet import PROTEIN, Alphabet

_CONSERVED_AMINO_ACID = 0.5
_CONSERVED_NUCLEOTIDE = 0.9

TAIL_MASS = 1e-7  # of the matches that are longer than MAXL; HMMER's --w_beta
_NEGLIGIBLE_MASS = 1e-20
_LEAST_MAX_LENGTH = 3
_MOST_RESIDUES_PER_NODE = 20
_MOST_RESIDUES = 100_000


def occupancy(profile: ProfileDefinition) -> np.ndarray:
    """Compute (M,) the probability that a path through the whole profile uses the match state of nodes 1 to M."""
    occupied = [1.0]  # M_0 is the begin state
    for t in profile.transitions[:-1].tolist():
        occupied.append(occupied[-1] * (t[MM] + t[MI]) + (1 - occupied[-1]) * t[DM])
    return np.array(occupied[1:])


def mean_composition(profile: ProfileDefinition) -> np.ndarray:
    """Compute (K,) HMMER's COMPO: the emissions of all states, weighted by how often each is used."""
    t = profile.transitions
    match_uses = np.append(1.0, occupancy(profile))
    insert_uses = match_uses * t[:, MI] / np.maximum(t[:, IM], _NEGLIGIBLE_MASS)
    counts = match_uses[1:] @ profile.match_emissions + insert_uses @ profile.inserts_or_background()
    return (counts / counts.sum()).astype(np.float32)


def conserved_probability(alphabet: Alphabet) -> float:
    """Give the least probability of a consensus letter in upper case."""
    return _CONSERVED_AMINO_ACID if alphabet is PROTEIN else _CONSERVED_NUCLEOTIDE


def consensus_sequence(profile: ProfileDefinition) -> str:
    """Spell each node's most probable letter, in upper case where it is conserved."""
    letters = np.array(profile.alphabet.symbols)[profile.match_emissions.argmax(axis=1)]
    is_conserved = profile.match_emissions.max(axis=1) >= conserved_probability(profile.alphabet)
    return "".join(np.where(is_conserved, letters, np.char.lower(letters)).tolist())


def expected_max_length(profile: ProfileDefinition) -> int:
    """Compute HMMER's MAXL: the length that all but 1e-7 of the paths from M_1 to the last node stay within."""
    if profile.nodes == 1:
        return 1
    limit = max(profile.nodes, min(_MOST_RESIDUES_PER_NODE * profile.nodes, _MOST_RESIDUES))
    live, done = _masses_by_length(profile.transitions.tolist(), limit)
    is_long_enough = live < TAIL_MASS * (live + done)
    is_long_enough[:_LEAST_MAX_LENGTH] = False
    return int(is_long_enough.argmax()) if is_long_enough.any() else limit


def _masses_by_length(transitions: list[list[float]], limit: int) -> tuple[np.ndarray, np.ndarray]:
    """The mass of the paths that are under way, and of those that have ended, after 0 to `limit` residues.

    m, i and d hold the mass in one node's states by the number of residues emitted. Only a band of lengths has any
    to speak of, so the work grows more slowly than nodes times lengths.
    """
    live = np.zeros(limit + 2)
    m = np.zeros(limit + 2)
    d = np.zeros(limit + 2)
    m[1] = 1
    band = slice(1, 2)
    for k in range(1, len(transitions) - 1):
        t = transitions[k]
        growth = _longest_insertion(t[II], limit) + 1  # and the next match state emits one more
        band = slice(band.start, min(band.stop + growth, limit + 1))
        i = _insert_masses(m[band], t[MI], t[II])
        live[band] += i + m[band] * (1 - t[MD]) + d[band] * (1 - t[DD])

        entering_match = m[band] * t[MM] + i * t[IM] + d[band] * t[DM]
        d[band] = m[band] * t[MD] + d[band] * t[DD]
        m[band.start] = 0
        m[band.start + 1 : band.stop + 1] = entering_match

        held = band.start + np.flatnonzero(m[band] + d[band] > _NEGLIGIBLE_MASS)
        if len(held):
            m[held[-1] + 1 : band.stop + 1] = d[held[-1] + 1 : band.stop] = 0
            band = slice(held[0], held[-1] + 1)
    live += m + d  # HMMER counts the last node's mass as both live and done
    return live[:-1], np.cumsum(m + d)[:-1]


def _longest_insertion(loop: float, limit: int) -> int:
    """The number of residues after which a negligible mass is left in an insert state."""
    if loop >= 1:
        return limit
    return math.ceil(math.log(_NEGLIGIBLE_MASS) / math.log(max(loop, _NEGLIGIBLE_MASS)))


def _insert_masses(m: np.ndarray, entry: float, loop: float) -> np.ndarray:
    """Solve i(n) = entry * m(n - 1) + loop * i(n - 1), doubling the number of terms summed in each step."""
    i = np.zeros(len(m))
    i[1:] = entry * m[:-1]
    terms = 1
    while terms < len(i) and loop**terms > _NEGLIGIBLE_MASS:
        i[terms:] += loop**terms * i[:-terms]
        terms *= 2
    return i
