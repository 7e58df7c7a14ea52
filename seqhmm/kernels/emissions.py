"""Emission probabilities e_l(x_i), for states of any order."""

import math
from typing import NamedTuple

import numpy as np

from seqhmm.kernels.jit import inline
from seqhmm.kernels.letters import all_below
from seqhmm.kernels.simd import convert, get, load, put, signed, splat, store

NO_CONTEXT = -1
SLACK = _RUN = 32


class Emissions(NamedTuple):
    """The emitting states' tables. `members[code, letter]` is 1 where an ambiguity code covers the letter."""

    orders: np.ndarray  # (N,)
    offsets: np.ndarray  # (N,) where each state's table starts in `tables`
    tables: np.ndarray  # e_l(letter | context) at context * K + letter
    members: np.ndarray  # (codes, K)
    background: np.ndarray  # (codes,)
    in_logs: bool  # whether `tables` holds logarithms, and the rows are to
    labels: np.ndarray  # in supervised training, the label of every residue; else empty
    allowed: np.ndarray  # (labels, N) 1 where a state has the label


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
def _emit_irregular(emissions: Emissions, state: int, kmer: int, code: int) -> float:
    letters = emissions.members.shape[1]
    probability = emissions.background[code]  # 1 for the code for any letter
    if kmer != NO_CONTEXT and code != letters:
        probability = 0.0
        for letter in range(letters):
            entry = emissions.tables[emissions.offsets[state] + (-2 - kmer) * letters + letter]
            probability += emissions.members[code, letter] * (math.exp(entry) if emissions.in_logs else entry)
    return math.log(probability) if emissions.in_logs else probability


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

    Without higher orders or labels `emissions` is None and `rows` already has one row per code. Otherwise `rows` is
    scratch space with one row per slot. Either way these come after row 0, which belongs to the idle step.
    """
    if emissions is None:
        for i in range(count):
            put(steps, slot + i, get(codes, start + i) + 1)
    else:
        kmers = steps[slot:]
        for state, order in enumerate(emissions.orders):
            if state == 0 or order != emissions.orders[state - 1]:
                index_kmers(codes, origin, start, count, order, emissions.members.shape[1], kmers)
            table = emissions.offsets[state]
            for i in range(count):
                kmer = get(kmers, i)
                if kmer >= 0:
                    probability = get(emissions.tables, table + kmer)
                else:
                    probability = _emit_irregular(emissions, state, kmer, codes[start + i])
                if len(emissions.labels):
                    probability *= emissions.allowed[get(emissions.labels, start + i), state]
                put(rows, (slot + i + 1) * rows.shape[1] + state, probability)
        for i in range(count):
            put(steps, slot + i, slot + i + 1)
