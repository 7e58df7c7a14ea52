"""Emission probabilities e_l(x_i), for states of any order."""

import math
from typing import NamedTuple

import numpy as np

from seqhmm.kernels.compiler.jit import inline
from seqhmm.kernels.compiler.simd import convert, get, load, put, signed, splat, store
from seqhmm.kernels.residues import all_below

NO_CONTEXT = -1
SLACK = _RUN = 32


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

    A residue with too few unambiguous predecessors gets NO_CONTEXT; an ambiguous one that has them, -2 - context.
    Return a position from which on there are none of either. `out` needs SLACK entries more than `count`.
    """
    lead = min(max(origin + order - start, 0), count)
    first = start + lead - order
    if lead < count and start + count + _RUN <= len(codes) and all_below(codes, first, start + count, letters):
        # The usual case, by Horner's rule on many residues at once.
        for i in range(lead):
            put(out, i, NO_CONTEXT)
        base = splat(np.int32(letters), _RUN)
        for i in range(lead, count, _RUN):
            kmers = splat(np.int32(0), _RUN)
            for position in range(start + i - order, start + i + 1):
                kmers = kmers * base + convert(load(codes, position, _RUN), out)
            store(out, i, kmers)
        return lead

    contexts = 1
    for _ in range(order):
        contexts *= letters
    context = depth = 0
    for i in range(max(origin, start - order), start + count):
        code = signed(get(codes, i))
        kmer = context * letters + code
        if depth == order and code < letters:
            index = kmer
            context = kmer - contexts * signed(get(codes, i - order))
        else:
            index = -2 - context if depth == order else NO_CONTEXT
            context, depth = (kmer, depth + 1) if code < letters else (0, 0)
        if i >= start:
            put(out, i - start, index)
    return count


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
    for state in range(len(emissions.orders)):
        if kmer >= 0:
            table, stop = get(emissions.offsets, state), get(emissions.offsets, state + 1)
            own_kmer = kmer if kmer < stop - table else signed(np.uint32(kmer) % np.uint32(stop - table))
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

    Row 0 belongs to the idle step. Without higher orders or labels `emissions` is None, and one row per code follows.
    Otherwise the rows that are ready follow, and then one of scratch space for each slot.
    """
    if emissions is None:
        for i in range(count):
            put(steps, slot + i, get(codes, start + i) + 1)
    else:
        letters, ready = emissions.members.shape[1], emissions.ready
        scratch = 1 + ready * len(emissions.allowed)
        regular = index_kmers(codes, origin, start, count, emissions.order, letters, steps[slot:])
        regular = regular if ready and not len(emissions.labels) else count
        for i in range(regular):
            kmer, row = signed(get(steps, slot + i)), scratch + slot + i
            if ready and (kmer >= 0 or get(codes, start + i) == letters):
                label = signed(get(emissions.labels, start + i)) if len(emissions.labels) else 0
                row = 2 + label * ready + max(kmer, -1)
            else:
                _work_out_row(emissions, kmer, codes, origin, start + i, rows, row)
            put(steps, slot + i, row)
        for i in range(regular, count):
            put(steps, slot + i, get(steps, slot + i) + 2)
