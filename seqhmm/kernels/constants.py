"""Constants that kernels share with code that must load without numba."""

import math

LN2 = math.log(2)

MM, MI, MD, IM, II, DM, DD = range(7)  # the columns of a profile's transitions, in HMMER's order
