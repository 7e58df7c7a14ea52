"""Markov chains side by side: each k-mer is found once, and one load fetches its log-probability in every chain."""

import math

import numpy as np

from seqhmm.kernels.emissions import NO_CONTEXT, SLACK, index_kmers
from seqhmm.kernels.jit import inline, kernel
from seqhmm.kernels.simd import get, load, prefetch, splat, store

BLOCK = 1024  # residues indexed at a time
AHEAD = SLACK  # residues from asking for a row of the table to using it


@inline
def _add_ambiguous(table: np.ndarray, context: int, members: np.ndarray, log_p: np.ndarray) -> None:
    for chain in range(table.shape[1]):
        probability = 0.0
        for letter in range(len(members)):
            if members[letter]:
                probability += math.exp(table[context * len(members) + letter, chain])
        log_p[chain] += math.log(probability)


@kernel
def sum_kmers(
    table: np.ndarray,
    lanes: tuple,
    order: int,
    members: np.ndarray,
    log_background: np.ndarray,
    codes: np.ndarray,
    stretches: np.ndarray,
    log_p: np.ndarray,
    kmers: np.ndarray,
) -> None:
    """Add ln P of each stretch under each chain to log_p (stretches, chains).

    table (k-mers, chains)  ln e(letter | context); `lanes` has one item per chain
    kmers (BLOCK + AHEAD,)  scratch
    """
    width, letters = len(lanes), members.shape[1]
    for i in range(len(stretches)):
        origin, stop = stretches[i, 0], stretches[i, 2]
        for start in range(stretches[i, 1], stop, BLOCK):
            count = min(BLOCK, stop - start)
            regular = index_kmers(codes, origin, start, count, order, letters, kmers)
            regular += (count - regular) % 2
            # Two sums take turns, so that no addition waits for the last.
            sums, other_sums, without_context = splat(0.0, lanes), splat(0.0, lanes), 0.0
            for j in range(regular):
                kmer = get(kmers, j)
                if kmer >= 0:
                    sums, other_sums = other_sums, sums + load(table, kmer * width, lanes)
                elif kmer == NO_CONTEXT or codes[start + j] == letters:
                    without_context += log_background[codes[start + j]]
                else:
                    _add_ambiguous(table, -2 - kmer, members[codes[start + j]], log_p[i])
            for j in range(regular, count, 2):
                for lane in range(0, width, 8):
                    prefetch(table, get(kmers, j + AHEAD) * width + lane)
                    prefetch(table, get(kmers, j + AHEAD + 1) * width + lane)
                sums = sums + load(table, get(kmers, j) * width, lanes)
                other_sums = other_sums + load(table, get(kmers, j + 1) * width, lanes)
            store(log_p, i * width, load(log_p, i * width, lanes) + (sums + other_sums + splat(without_context, lanes)))
