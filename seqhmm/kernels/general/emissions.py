"""Emission probabilities e_l(x_i), for states of any order (Durbin et al., section 4.2).

A k-mer is a residue with its context, numbered context * letters + letter.
Plain twin: `seqhmm.reference.general.emission`.
"""

import math
from typing import NamedTuple

import numpy as np

from seqhmm.kernels.compiler.jit import inline
from seqhmm.kernels.compiler.simd import convert, get, load, put, signed, splat, store
from seqhmm.kernels.residues import all_below

_LANES = 32
SLACK = _LANES  # entries that a vector may write past the last k-mer

# What `index_kmers` writes in place of a k-mer.
NO_CONTEXT = -1  # too few unambiguous predecessors
AMBIGUOUS = -2  # an ambiguity code after a full context gets AMBIGUOUS - context

# The rows of `find_rows`.
IDLE = 0  # all ones: the step that leaves a vector as it is
FIRST_ROW = 1  # of code 0; or, if rows are ready for k-mers, of the code for any letter
_FIRST_KMER_ROW = 2


class Emissions(NamedTuple):
    """The emitting states' tables. `members[code, letter]` is 1 where an ambiguity code covers the letter."""

    orders: np.ndarray  # (N,)
    offsets: np.ndarray  # (N + 1,) where each state's table starts in `tables`
    shorter: np.ndarray  # (N,) where its table for shorter contexts starts, after all of those; or NO_CONTEXT
    tables: np.ndarray  # e_l(letter | context) at context * K + letter
    members: np.ndarray  # (codes, K)
    background: np.ndarray  # (codes,)
    in_logs: bool  # whether `tables` holds logarithms; the rows then do too
    labels: np.ndarray  # in supervised training, the label of every residue; else empty
    allowed: np.ndarray  # (labels, N) 1 where a state has the label
    order: int  # the highest
    ready: int  # rows worked out beforehand for each label: none, or one for any letter and one for each k-mer


@inline
def index_kmers(
    codes: np.ndarray, origin: int, start: int, count: int, order: int, letters: int, out: np.ndarray
) -> int:
    """Write context * letters + letter for `count` residues from `start`, in a sequence that begins at `origin`.

    A residue with too few unambiguous predecessors gets NO_CONTEXT; an ambiguous one that has them,
    AMBIGUOUS - context. Return a position from which on there are none of either.
    `out` needs SLACK entries more than `count`.
    """
    lead = min(max(origin + order - start, 0), count)  # residues too near the origin to have a context
    first = start + lead - order
    if lead < count and start + count + _LANES <= len(codes) and all_below(codes, first, start + count, letters):
        # The usual case, by Horner's rule on many residues at once.
        for i in range(lead):
            put(out, i, NO_CONTEXT)
        base = splat(np.int32(letters), _LANES)
        for i in range(lead, count, _LANES):
            kmers = splat(np.int32(0), _LANES)
            for position in range(start + i - order, start + i + 1):
                kmers = kmers * base + convert(load(codes, position, _LANES), out)
            store(out, i, kmers)
        return lead
    _index_one_by_one(codes, origin, start, count, order, letters, out)
    return count


@inline
def _index_one_by_one(
    codes: np.ndarray, origin: int, start: int, count: int, order: int, letters: int, out: np.ndarray
) -> None:
    """`index_kmers` among ambiguity codes, or near the end of the array."""
    contexts = 1
    for _ in range(order):
        contexts *= letters
    context = 0
    known = 0  # unambiguous residues in the context
    for i in range(max(origin, start - order), start + count):
        code = signed(get(codes, i))
        kmer = context * letters + code
        if known == order and code < letters:
            index = kmer
            context = kmer - contexts * signed(get(codes, i - order))
        elif code < letters:
            index = NO_CONTEXT
            context = kmer
            known += 1
        else:
            index = AMBIGUOUS - context if known == order else NO_CONTEXT
            context = known = 0
        if i >= start:
            put(out, i - start, index)


@inline
def find_context(codes: np.ndarray, origin: int, position: int, order: int, letters: int) -> tuple[int, bool]:
    """The row for a residue's unambiguous predecessors, and whether it has all `order` of them.

    If not, the row is one of the table for shorter contexts.
    """
    context = shorter_rows = 0
    weight = 1
    for i in range(position - 1, position - 1 - order, -1):
        if i < origin or get(codes, i) >= letters:
            return shorter_rows + context, False
        context += weight * signed(get(codes, i))
        shorter_rows += weight
        weight *= letters
    return context, True


@inline
def find_distribution(emissions: Emissions, state: int, codes: np.ndarray, origin: int, position: int) -> int:
    """Where in `tables` a state's probabilities for a residue start, or NO_CONTEXT if they are the background."""
    letters = emissions.members.shape[1]
    context, is_full = find_context(codes, origin, position, get(emissions.orders, state), letters)
    table = get(emissions.offsets, state) if is_full else get(emissions.shorter, state)
    return NO_CONTEXT if table == NO_CONTEXT else table + context * letters


@inline
def _emit_irregular(emissions: Emissions, state: int, codes: np.ndarray, origin: int, position: int) -> float:
    """e_l of a residue that is ambiguous, or that may have too few unambiguous predecessors."""
    letters = emissions.members.shape[1]
    code = codes[position]
    row = NO_CONTEXT if code == letters else find_distribution(emissions, state, codes, origin, position)
    if row == NO_CONTEXT:
        probability = emissions.background[code]
    elif code < letters:
        return emissions.tables[row + signed(code)]
    else:
        probability = 0.0
        for letter in range(letters):
            entry = emissions.tables[row + letter]
            probability += emissions.members[code, letter] * (math.exp(entry) if emissions.in_logs else entry)
    return math.log(probability) if emissions.in_logs else probability


@inline
def _work_out_row(
    emissions: Emissions, kmer: int, codes: np.ndarray, origin: int, position: int, rows: np.ndarray, row: int
) -> None:
    """Write e_l of one residue into a row, for every state l."""
    for state in range(len(emissions.orders)):
        if kmer >= 0:
            table = get(emissions.offsets, state)
            size = get(emissions.offsets, state + 1) - table
            # A state of lower order drops the oldest residues, which are the highest digits.
            own_kmer = kmer if kmer < size else signed(np.uint32(kmer) % np.uint32(size))
            probability = get(emissions.tables, table + own_kmer)
        else:
            probability = _emit_irregular(emissions, state, codes, origin, position)
        if len(emissions.labels):
            probability *= emissions.allowed[get(emissions.labels, position), state]
        put(rows, row * rows.shape[1] + state, probability)


@inline
def find_rows(
    emissions: Emissions | None,
    codes: np.ndarray,
    origin: int,
    start: int,
    count: int,
    steps: np.ndarray,
    slot: int,
    rows: np.ndarray,
) -> None:
    """Make rows[steps[slot + i]] hold e_l(x_{start + i}) for every state l.

    The IDLE row comes first. Without higher orders or labels `emissions` is None, and one row per code follows.
    Otherwise the rows that are ready follow, and then one of scratch space for each slot.
    """
    if emissions is None:
        for i in range(count):
            put(steps, slot + i, get(codes, start + i) + FIRST_ROW)
    else:
        letters = emissions.members.shape[1]
        ready = emissions.ready
        scratch = FIRST_ROW + ready * len(emissions.allowed)
        regular = index_kmers(codes, origin, start, count, emissions.order, letters, steps[slot:])
        if not ready or len(emissions.labels):  # then a k-mer alone does not give the row
            regular = count
        for i in range(regular):
            kmer = signed(get(steps, slot + i))
            if ready and (kmer >= 0 or get(codes, start + i) == letters):
                label = signed(get(emissions.labels, start + i)) if len(emissions.labels) else 0
                row = label * ready + (_FIRST_KMER_ROW + kmer if kmer >= 0 else FIRST_ROW)
            else:
                row = scratch + slot + i
                _work_out_row(emissions, kmer, codes, origin, start + i, rows, row)
            put(steps, slot + i, row)
        for i in range(regular, count):
            put(steps, slot + i, get(steps, slot + i) + _FIRST_KMER_ROW)
