"""Counts for training, from posteriors and from known paths."""

import numpy as np

from seqhmm.kernels.compiler.jit import inline, kernel
from seqhmm.kernels.compiler.simd import get, load, put, signed, store
from seqhmm.kernels.general.emissions import NO_CONTEXT, Emissions, find_context, find_distribution, index_kmers

BLOCK = 1024  # residues indexed at a time


@kernel
def count_by_code(codes: np.ndarray, posterior: np.ndarray, width: tuple, counts: np.ndarray) -> None:
    """Add each residue's posterior to its code's row of counts (codes, width)."""
    for i in range(len(codes)):
        row = get(codes, i) * len(width)
        store(counts, row, load(counts, row, width) + load(posterior, i * len(width), width))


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
    pieces: np.ndarray,
    posterior: np.ndarray,
    kmers: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Add posteriors to `counts`, laid out like the tables. An ambiguity code is shared out among its letters."""
    letters, width = emissions.members.shape[1], posterior.shape[1]
    for piece in range(len(pieces)):
        for start in range(pieces[piece, 1], pieces[piece, 2], BLOCK):
            count, first = min(BLOCK, pieces[piece, 2] - start), start - pieces[0, 1]
            for state, order in enumerate(emissions.orders):
                if state == 0 or order != emissions.orders[state - 1]:
                    index_kmers(codes, pieces[piece, 0], start, count, order, letters, kmers)
                table = emissions.offsets[state]
                for i in range(count):
                    kmer, weight = get(kmers, i), get(posterior, (first + i) * width + state)
                    if kmer >= 0:
                        put(counts, table + kmer, get(counts, table + kmer) + weight)
                    elif codes[start + i] != letters and weight > 0:
                        row = find_distribution(emissions, state, codes, pieces[piece, 0], start + i)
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
    states, letters = len(counts), counts.shape[2]
    size = counts.size // states
    first_full = size - letters ** (order + 1)
    for i in range(len(spans)):
        origin, stop = spans[i, 0], spans[i, 2]
        phase = first_phases[i]
        for start in range(spans[i, 1], stop, BLOCK):
            count = min(BLOCK, stop - start)
            index_kmers(codes, origin, start, count, order, letters, kmers)
            for j in range(count):
                table = (signed(get(path, start + j)) if len(path) else phase) * size
                phase = 0 if phase + 1 == states else phase + 1
                if get(kmers, j) >= 0:
                    cell = table + first_full + get(kmers, j)
                elif get(codes, start + j) < letters:
                    context, _ = find_context(codes, origin, start + j, order, letters)
                    cell = table + context * letters + signed(get(codes, start + j))
                else:
                    continue
                put(counts, cell, get(counts, cell) + 1)
