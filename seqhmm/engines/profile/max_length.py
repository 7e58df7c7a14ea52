"""The longest match that a nucleotide search expects of a profile."""

import numpy as np

from seqhmm.kernels.profile.path_lengths import masses_by_length
from seqhmm.models.profile import ProfileDefinition

TAIL_MASS = 1e-7  # of the matches that are longer than MAXL; HMMER's --w_beta
_LEAST_MAX_LENGTH = 3
_MOST_RESIDUES_PER_NODE = 20
_MOST_RESIDUES = 100_000


def expected_max_length(profile: ProfileDefinition) -> int:
    """Compute HMMER's MAXL: the length that all but 1e-7 of the paths from M_1 to the last node stay within."""
    if profile.nodes == 1:
        return 1
    limit = max(profile.nodes, min(_MOST_RESIDUES_PER_NODE * profile.nodes, _MOST_RESIDUES))
    m, d, live = np.zeros((3, limit + 1))
    masses_by_length(profile.transitions.astype(float), m, d, live)
    live += m + d  # HMMER counts the last node's mass as both live and done
    done = np.cumsum(m + d)
    is_long_enough = live < TAIL_MASS * (live + done)
    is_long_enough[:_LEAST_MAX_LENGTH] = False
    return int(is_long_enough.argmax()) if is_long_enough.any() else limit
