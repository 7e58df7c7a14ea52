"""The tables that profile kernels take and fill, as NumPy record types.

A `start` in them is a position in the array of codes, from 0. Nodes count from 0 too, and ends are exclusive.
"""

import numpy as np

PAIR = np.dtype(
    [
        ("profile", np.int64),  # its position in the group of profiles
        ("target", np.int64),  # the caller's number for the sequence, which kernels only hand on
        ("start", np.int64),
        ("length", np.int64),
        ("model_length", np.int64),  # the L of the length model; more than `length` for a part of a sequence
    ],
    align=True,
)
"""A profile, and the residues that it is to be compared with."""

REGION = np.dtype(
    [
        ("pair", np.int64),  # the row of the pairs that it lies in
        ("start", np.int64),
        ("length", np.int64),
        ("is_multidomain", np.bool_),
    ],
    align=True,
)
"""Residues that probably hold a domain, or several."""

CLUSTER = np.dtype(
    [
        ("region", np.int64),  # the row of the regions that it lies in
        ("start", np.int64),
        ("length", np.int64),
        ("support", np.int64),  # the sampled paths that have a domain in it
        ("null2", np.float64),  # ln of the odds of its residues under the sampled domains' mean emissions
    ],
    align=True,
)
"""The envelope of sampled domains that agree."""

ALIGNMENT = np.dtype(
    [
        ("log_odds", np.float64),  # unihit Forward of the envelope; NaN if float32 cannot decode it
        ("null2", np.float64),  # ln of the odds of its residues under the posterior mean emissions
        ("accuracy", np.float64),  # the mean posterior of the states on the path
        ("align_start", np.int64),
        ("align_end", np.int64),
        ("model_start", np.int64),
        ("model_end", np.int64),
    ],
    align=True,
)
"""An envelope's score, and the first and last match of its optimal-accuracy path."""

STEP = np.dtype(
    [
        ("node", np.int32),  # k for M_k, -k for I_k, counted from 1; 0 before and after the alignment
        ("posterior", np.float32),
    ],
    align=True,
)
"""The state that emits one residue on an optimal-accuracy path."""
