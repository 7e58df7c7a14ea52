"""Profile Forward in float64, compiled, for inputs on which `seqhmm.reference.profile` would take minutes."""

import numba
import numpy as np
from numpy import logaddexp

from tests.support.reference import codes_of, log

MM, MI, MD, IM, II, DM, DD = range(7)


def entry(profile, local):
    t, m = profile.transitions.astype(float), profile.nodes
    if not local:
        return np.array(
            [log(1 - t[0, MD]), *(log([t[0, MD], *t[1 : k - 1, DD], t[k - 1, DM]]).sum() for k in range(2, m + 1))]
        )
    occupancy = [t[0, MM] + t[0, MI]]
    for k in range(1, m):
        occupancy.append(occupancy[-1] * (t[k, MM] + t[k, MI]) + (1 - occupancy[-1]) * t[k, DM])
    return log(occupancy / (np.arange(m, 0, -1) @ occupancy))


def null1(length):
    return length * np.log(length / (length + 1)) - np.log(length + 1)


@numba.njit(cache=False)
def _forward(x, scores, t, b, local, multihit):
    m, length = len(b), len(x)
    move = np.log((2 + multihit) / (length + 2 + multihit))
    loop = np.log(length / (length + 2 + multihit))
    n, j, c = 0.0, -np.inf, -np.inf
    match, insert, delete = np.full((3, m + 1), -np.inf)
    for code in x:
        begin, old_m, old_i, old_d = logaddexp(n, j) + move, match.copy(), insert.copy(), delete.copy()
        end = -np.inf
        for k in range(1, m + 1):
            onward = logaddexp(
                old_m[k - 1] + t[k - 1, MM], logaddexp(old_i[k - 1] + t[k - 1, IM], old_d[k - 1] + t[k - 1, DM])
            )
            match[k] = scores[k - 1, code] + logaddexp(begin + b[k - 1], onward)
            insert[k] = logaddexp(old_m[k] + t[k, MI], old_i[k] + t[k, II])
            delete[k] = logaddexp(match[k - 1] + t[k - 1, MD], delete[k - 1] + t[k - 1, DD])
            if local or k == m:
                end = logaddexp(end, logaddexp(match[k], delete[k]))
        n, c = n + loop, logaddexp(c + loop, end + np.log(0.5) * multihit)
        j = logaddexp(j + loop, end + np.log(0.5)) if multihit else j
    return c + move


def bits(profile, sequence, mode="local"):
    x, local = np.array(codes_of(profile, sequence), np.uint8), "glocal" not in mode
    if not len(x):
        return -np.inf
    scores, t = log(profile.odds.astype(float)), log(profile.transitions.astype(float))
    return (_forward(x, scores, t, entry(profile, local), local, "unihit" not in mode) - null1(len(x))) / np.log(2)


@numba.njit(cache=False)
def _rescaled_forward(x, odds, t, b):
    move = 3 / (len(x) + 3)
    n, j, log_scale = 1.0, 0.0, 0.0
    cells = np.zeros((len(b) + 1, 3))
    for code in x:
        begin, onward, end, m, d = (n + j) * move, 0.0, 0.0, 0.0, 0.0
        for k in range(1, len(b) + 1):
            d = m * t[k - 1, MD] + d * t[k - 1, DD]
            m = odds[code, k - 1] * (begin * b[k - 1] + onward)
            onward = cells[k, 0] * t[k, MM] + cells[k, 1] * t[k, IM] + cells[k, 2] * t[k, DM]
            cells[k, 1] = cells[k, 0] * t[k, MI] + cells[k, 1] * t[k, II]
            cells[k, 0], cells[k, 2] = m, d
            end += m + d
        n, j = n * (1 - move), j * (1 - move) + end / 2
        if end > 1e50:
            cells /= end
            n, j, log_scale = n / end * (n > 1e-100), j / end, log_scale + np.log(end)
    return np.log(j * move) + log_scale


def chromosome_bits(profile, codes):
    """Local multihit without logarithms, which would take minutes."""
    odds, t = profile.odds.T.astype(float, order="C"), profile.transitions.astype(float)
    return (_rescaled_forward(codes, odds, t, np.exp(entry(profile, True))) - null1(len(codes))) / np.log(2)
