"""Emission counts for training: expected ones from posteriors, and plain ones from known paths.

    E_k(b) = sum of P(pi_i = k | x) over the positions i with x_i = b    (Durbin et al., section 3.3)

The posteriors' plain twin is `seqhmm.reference.general.posterior`.
"""

import numpy as np

from seqhmm.kernels.compiler.jit import inline, kernel
from seqhmm.kernels.compiler.simd import get, load, put, signed, store
from seqhmm.kernels.constants import ORIGIN, START, STOP
from seqhmm.kernels.general.emissions import NO_CONTEXT, Emissions, find_context, find_distribution, index_kmers

BLOCK = 1024  # residues indexed at a time; `kmers` needs room for as many, and the slack of `index_kmers`


@kernel
def count_by_code(codes: np.ndarray, posterior: np.ndarray, lanes: tuple, counts: np.ndarray) -> None:
    """Add each residue's posterior to its code's row of counts (codes, width), len(lanes) columns at a time."""
    width = posterior.shape[1]
    for l in range(0, width, len(lanes)):
        for i in range(len(codes)):
            cell = get(codes, i) * width + l
            store(counts, cell, load(counts, cell, lanes) + load(posterior, i * width + l, lanes))


@inline
def _count_irregular(emissions: Emissions, row: int, code: int, weight: float, counts: np.ndarray) -> None:
    """Share a residue's weight among the letters that its code covers, in the distribution that starts at `row`."""
    members = emissions.members[code]
    covered = 0.0
    for letter in range(len(members)):
        covered += members[letter] * emissions.tables[row + letter]
    for letter in range(len(members)):
        counts[row + letter] += members[letter] * emissions.tables[row + letter] / covered * weight


@kernel
def count_by_context(
    emissions: Emissions,
    codes: np.ndarray,
    blocks: np.ndarray,
    posterior: np.ndarray,
    kmers: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Add the posteriors of blocks that lie end to end to `counts`, which is laid out like the tables.

    An ambiguity code is shared out among its letters, except that the code for any letter counts for nothing.
    """
    letters = any_letter = emissions.members.shape[1]
    width = posterior.shape[1]
    for block in range(len(blocks)):
        origin, stop = blocks[block, ORIGIN], blocks[block, STOP]
        for start in range(blocks[block, START], stop, BLOCK):
            count = min(BLOCK, stop - start)
            first_row = start - blocks[0, START]
            for state, order in enumerate(emissions.orders):
                if state == 0 or order != emissions.orders[state - 1]:
                    index_kmers(codes, origin, start, count, order, letters, kmers)
                table = emissions.offsets[state]
                for i in range(count):
                    kmer = get(kmers, i)
                    weight = get(posterior, (first_row + i) * width + state)
                    if kmer >= 0:
                        put(counts, table + kmer, get(counts, table + kmer) + weight)
                    elif codes[start + i] != any_letter and weight > 0:
                        row = find_distribution(emissions, state, codes, origin, start + i)
                        if row != NO_CONTEXT:
                            _count_irregular(emissions, row, codes[start + i], weight, counts)


@kernel
def count_known(
    codes: np.ndarray,
    spans: np.ndarray,
    path: np.ndarray,
    first_phases: np.ndarray,
    order: int,
    kmers: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Count each unambiguous residue after its longest context, into counts (states, contexts of all lengths, letters).

    Its state is given by `path`, or if that is empty by its phase, which goes round from that of its span's start.
    """
    states, _, letters = counts.shape
    table_size = counts.size // states
    first_full_context = table_size - letters ** (order + 1)
    for i in range(len(spans)):
        origin, stop = spans[i, ORIGIN], spans[i, STOP]
        phase = first_phases[i]
        for start in range(spans[i, START], stop, BLOCK):
            count = min(BLOCK, stop - start)
            index_kmers(codes, origin, start, count, order, letters, kmers)
            for j in range(count):
                state = signed(get(path, start + j)) if len(path) else phase
                phase = 0 if phase + 1 == states else phase + 1
                if get(kmers, j) >= 0:
                    cell = state * table_size + first_full_context + get(kmers, j)
                elif get(codes, start + j) < letters:
                    context, _ = find_context(codes, origin, start + j, order, letters)
                    cell = state * table_size + context * letters + signed(get(codes, start + j))
                else:
                    continue
                put(counts, cell, get(counts, cell) + 1)
