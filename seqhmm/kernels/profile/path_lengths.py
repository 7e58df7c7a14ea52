"""How many residues the paths through a profile emit, from its first match state to its last node."""

import numpy as np

from seqhmm.kernels.compiler.jit import kernel
from seqhmm.kernels.constants import DD, DM, II, IM, MD, MI, MM

_NEGLIGIBLE_MASS = 1e-20


@kernel
def masses_by_length(transitions: np.ndarray, m: np.ndarray, d: np.ndarray, live: np.ndarray) -> None:
    """Carry a mass of 1 in M_1 through the nodes. The three arrays start as zeros, and go by residues emitted.

    m and d hold the mass in one node's states, and in the end the last node's. `live` receives that of the paths still
    under way in earlier nodes. Only a band of lengths has any to speak of, so the work grows more slowly than nodes
    times lengths.
    """
    m[1] = 1
    start, stop = 1, 2
    for k in range(1, len(transitions) - 1):
        t = transitions[k]
        entering_insert = entering_match = 0.0
        n = start
        while n < len(live) and (n < stop or entering_insert + entering_match > _NEGLIGIBLE_MASS):
            match, insert, delete = m[n], entering_insert, d[n]
            live[n] += insert + match * (1 - t[MD]) + delete * (1 - t[DD])
            m[n] = entering_match
            d[n] = match * t[MD] + delete * t[DD]
            entering_match = match * t[MM] + insert * t[IM] + delete * t[DM]
            entering_insert = match * t[MI] + insert * t[II]
            n += 1
        stop = n
        while start < stop and m[start] + d[start] <= _NEGLIGIBLE_MASS:
            start += 1
        while start < stop and m[stop - 1] + d[stop - 1] <= _NEGLIGIBLE_MASS:
            stop -= 1
            m[stop] = d[stop] = 0
