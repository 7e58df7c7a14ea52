"""From the rows of a profile's Forward and Backward to the places of its domains and their composition.

Backward is the striped Forward of the reversed profile on the reversed sequence. Its N + J, J and E are then
2 b_E / move, b_J / move and 2 b_B. Traces have a row for each boundary between residues, both ends included.
"""

import math

import numpy as np

from seqhmm.kernels.compiler.jit import kernel
from seqhmm.kernels.compiler.simd import get, put
from seqhmm.kernels.profile.forward import RESCALE_ABOVE

N_AND_J, J, E, RESCALINGS = range(4)
LOG_RESCALE = math.log(RESCALE_ABOVE)

INSIDE = 0.1  # a residue is in an envelope if a domain holds it with this probability,
PEAK = 0.25  # and if somewhere in that envelope the probability reaches this.

# What `find_envelopes` carries from one block of a sequence to the next.
START, HIGHEST, ENDED, SPLIT_AT = range(4)


@kernel
def find_envelopes(
    forward: np.ndarray,
    backward: np.ndarray,
    first: int,
    rows: int,
    length: int,
    log_p: float,
    state: np.ndarray,
    out: np.ndarray,
) -> int:
    """Go through the residues from `first` on, put the envelopes that close into out (n, 2), and return their count.

    There are `rows` residues in all, under the length model for `length`.
    Where domains adjoin, an envelope is cut as the expected number of domains that have ended passes a half.
    """
    move = 3 / (length + 3)
    log_loop, count = math.log1p(-move), 0
    for row in range(len(forward) - 1):
        i, before, after = first + row, forward[row], backward[row + 1]
        log_scale = before[RESCALINGS] * LOG_RESCALE - log_p
        # The residue is emitted by N or J, with a domain to come, or by C.
        outside = before[N_AND_J] * after[J] * math.exp(log_scale + after[RESCALINGS] * LOG_RESCALE)
        outside += before[J] * math.exp(log_scale + (rows - 1 - i) * log_loop)
        inside = 1 - outside * move * (1 - move)
        if inside >= INSIDE:
            if state[START] < 0:
                state[START], state[HIGHEST], state[ENDED], state[SPLIT_AT] = i, 0, 0, -1
            rescalings = forward[row + 1, RESCALINGS] + after[RESCALINGS]
            ending = forward[row + 1, E] * after[N_AND_J] * move / 2 * math.exp(rescalings * LOG_RESCALE - log_p)
            state[HIGHEST], state[ENDED] = max(state[HIGHEST], inside), state[ENDED] + ending
            if state[SPLIT_AT] < 0 and state[ENDED] >= 0.5:
                state[SPLIT_AT] = i + 1
            while state[ENDED] >= 1.5:  # a second domain has ended, so the first stands alone
                if state[SPLIT_AT] > state[START] and state[SPLIT_AT] <= i:
                    out[count, 0], out[count, 1] = state[START], state[SPLIT_AT]
                    state[START], count = state[SPLIT_AT], count + 1
                state[ENDED], state[SPLIT_AT] = state[ENDED] - 1, i + 1
        if state[START] >= 0 and (inside < INSIDE or i == rows - 1):
            if state[HIGHEST] >= PEAK:
                out[count, 0], out[count, 1] = state[START], i + (inside >= INSIDE)
                count += 1
            state[START] = -1
    return count


@kernel
def add_usage(
    forward: np.ndarray,
    backward: np.ndarray,
    matches: tuple[np.ndarray, np.ndarray],
    mirror: np.ndarray,
    inverse_odds: np.ndarray,
    codes: np.ndarray,
    log_p: float,
    usage: np.ndarray,
) -> None:
    """Add each match state's posterior, times its two end weights, over the residues; all in the striped order.

    `mirror` gives each cell's place in a row of Backward, whose rows run from the last residue to the first.
    """
    cells = len(usage)
    for i in range(len(codes)):
        weight = math.exp((forward[i, RESCALINGS] + backward[i + 1, RESCALINGS]) * LOG_RESCALE - log_p) / 2
        ahead, behind, emitted = i * cells, (len(codes) - 1 - i) * cells, codes[i] * cells
        for cell in range(cells):
            both = np.float64(get(matches[0], ahead + cell)) * get(matches[1], behind + get(mirror, cell))
            put(usage, cell, get(usage, cell) + both * get(inverse_odds, emitted + cell) * weight)
