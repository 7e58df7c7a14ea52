"""What a search finds in one array of codes, before any threshold. Places are positions in that array."""

from typing import NamedTuple

import numpy as np

from seqhmm.sequences.alphabet import DNA

HIT = np.dtype(
    [
        ("profile", np.int64),
        ("target", np.int64),
        ("start", np.int64),  # of a protein's whole target; of a nucleotide hit's envelope
        ("end", np.int64),
        ("score", np.float64),  # HMMER's, in bits, with the bias taken off
        ("bias", np.float64),
        ("expected_domains", np.float64),
        ("regions", np.int64),
        ("clustered", np.int64),  # the regions that were cut by sampling
        ("overlaps", np.int64),  # the envelopes that overlap the one before
        ("envelopes", np.int64),
    ]
)
"""A profile and a protein that has some domain of it; or for nucleotides, one place."""

DOMAIN = np.dtype(
    [
        ("hit", np.int64),  # its row among the hits
        ("start", np.int64),  # the envelope
        ("end", np.int64),
        ("align_start", np.int64),
        ("align_end", np.int64),
        ("model_start", np.int64),
        ("model_end", np.int64),
        ("score", np.float64),
        ("bias", np.float64),
        ("accuracy", np.float64),
        ("first_step", np.int64),  # where its envelope's residues start among the steps
        ("background", np.float32, DNA.size),  # the one that a hit of nhmmer was aligned against
    ]
)
"""One match of a profile."""


class Found(NamedTuple):
    """Hits, and their domains by hit and place. Every hit has at least one."""

    hits: np.ndarray  # of HIT
    domains: np.ndarray  # of DOMAIN
    steps: np.ndarray  # of STEP: the state that emits each residue of each envelope
