"""Markov chains side by side: each k-mer is found once, and one load fetches its log-probability in every chain.

ln P(x) is a sum over k-mers (Durbin et al., section 3.1). Plain twin: `seqhmm.reference.general.forward`.
"""

import math
from typing import NamedTuple

import numpy as np

from seqhmm.kernels.compiler.jit import inline, kernel
from seqhmm.kernels.compiler.simd import get, load, prefetch, signed, splat, store
from seqhmm.kernels.constants import ORIGIN, START, STOP
from seqhmm.kernels.general.emissions import AMBIGUOUS, NO_CONTEXT, SLACK, find_context, index_kmers

BLOCK = 1024  # residues indexed at a time
AHEAD = SLACK  # residues from asking for a row of the table to using it
_CACHE_LINE = 8  # entries of a table


class ChainTables(NamedTuple):
    """Markov chains of one order, a column each."""

    full: np.ndarray  # (k-mers, chains) ln e(letter | context)
    shorter: np.ndarray  # likewise for shorter contexts, and 0 in a chain without; no rows if no chain has them
    lacks_shorter: np.ndarray  # (chains,) 1 for a chain that uses the background instead, else 0
    order: int
    members: np.ndarray  # (codes, letters)
    log_background: np.ndarray  # (codes,)


@inline
def _log_ambiguous(table: np.ndarray, context: int, chain: int, members: np.ndarray) -> float:
    """ln e of an ambiguity code, which covers the letters marked in `members`."""
    probability = 0.0
    for letter in range(len(members)):
        if members[letter]:
            probability += math.exp(table[context * len(members) + letter, chain])
    return math.log(probability)


@kernel
def sum_kmers(
    chains: ChainTables, lanes: tuple, codes: np.ndarray, spans: np.ndarray, log_p: np.ndarray, kmers: np.ndarray
) -> None:
    """Add ln P of each span under each chain to log_p (spans, chains).

    lanes                   one item per chain
    kmers (BLOCK + AHEAD,)  scratch
    """
    table, shorter, lacks_shorter, order, members, log_background = chains
    width = len(lanes)
    letters = members.shape[1]
    for i in range(len(spans)):
        origin, stop = spans[i, ORIGIN], spans[i, STOP]
        for start in range(spans[i, START], stop, BLOCK):
            count = min(BLOCK, stop - start)
            regular = index_kmers(codes, origin, start, count, order, letters, kmers)
            regular += (count - regular) % 2  # the regular k-mers are taken in pairs
            # Two sums take turns, so that no addition waits for the last.
            sums = other_sums = splat(0.0, lanes)
            # Residues without a full context count in one of these, depending on the chain.
            short_sums = splat(0.0, lanes)
            background_sum = 0.0
            for j in range(regular):
                kmer = get(kmers, j)
                if kmer >= 0:
                    sums, other_sums = other_sums, sums + load(table, kmer * width, lanes)
                    continue
                code = signed(get(codes, start + j))
                if code == letters:  # any letter, which has probability 1
                    continue
                if kmer != NO_CONTEXT:
                    for chain in range(width):
                        log_p[i, chain] += _log_ambiguous(table, AMBIGUOUS - kmer, chain, members[code])
                    continue
                background_sum += get(log_background, code)
                if not len(shorter):
                    continue
                context, _ = find_context(codes, origin, start + j, order, letters)
                if code < letters:
                    short_sums = short_sums + load(shorter, (context * letters + code) * width, lanes)
                    continue
                for chain in range(width):
                    if not lacks_shorter[chain]:
                        log_p[i, chain] += _log_ambiguous(shorter, context, chain, members[code])
            for j in range(regular, count, 2):
                for lane in range(0, width, _CACHE_LINE):
                    prefetch(table, get(kmers, j + AHEAD) * width + lane)
                    prefetch(table, get(kmers, j + AHEAD + 1) * width + lane)
                sums = sums + load(table, get(kmers, j) * width, lanes)
                other_sums = other_sums + load(table, get(kmers, j + 1) * width, lanes)
            short_sums = short_sums + splat(background_sum, lanes) * load(lacks_shorter, 0, lanes)
            store(log_p, i * width, load(log_p, i * width, lanes) + (sums + other_sums + short_sums))
