"""Viterbi in logarithms: v_l(i) = ln e_l(x_i) + max_k (v_k(i-1) + ln a_kl), over a word table or over edges.

Both kernels take whole sequences, or one block of a long one, and `last` says how to end:
BEST_END traces back from the best way into the end state, NO_TRACE only carries `column` on, and a state traces back
from that state. They return the state before the block. `log_p` is meaningful for BEST_END only.
"""

import math
from typing import Any

import numpy as np

from seqhmm.kernels.compiler.jit import inline, kernel
from seqhmm.kernels.compiler.simd import convert, get, load, maximum, put, select, signed, splat, store
from seqhmm.kernels.general.emissions import Emissions, find_rows
from seqhmm.kernels.general.forward import Ends
from seqhmm.kernels.general.forward_sparse import BLOCK, SparseTransitions

BEST_END, NO_TRACE = -1, -2


@inline
def _best_moves(log_a: np.ndarray, matrix: int, column: np.ndarray, states: int, lanes: tuple, pointing: bool) -> tuple:
    """max_k (v_k + ln a_kl) for every l, and if `pointing` the first k that gives it. `states` is made even."""
    best, sources = splat(-math.inf, lanes), splat(0, lanes)
    for k in range(0, states, 2):  # in pairs, which halves the wait for the maximum
        even = splat(get(column, k), lanes) + load(log_a, matrix + k * len(lanes), lanes)
        odd = splat(get(column, k + 1), lanes) + load(log_a, matrix + (k + 1) * len(lanes), lanes)
        pair = maximum(odd, even)
        if pointing:
            sources = select(pair > best, select(odd > even, splat(k + 1, lanes), splat(k, lanes)), sources)
        best = maximum(pair, best) if k else pair
    return best, sources


@inline
def _word_step(table: Any, word: int, column: np.ndarray, pointers: np.ndarray, row: int, pointing: bool) -> None:
    lanes, width = table.lanes, len(table.lanes)
    best, sources = _best_moves(
        table.matrices, word >> 8, column, table.states if width > 16 else width, lanes, pointing
    )
    if pointing:
        store(pointers, row * width, convert(sources, pointers))
    store(column, 0, best + load(table.rows, (word & 255) * width, lanes))


@inline
def _best_edges(
    circuit: SparseTransitions, log_weights: np.ndarray, first: int, stop: int, values: np.ndarray, origins: np.ndarray
) -> None:
    for node in range(first, stop):
        best, source = -math.inf, 0
        for edge in range(get(circuit.bounds, node), get(circuit.bounds, node + 1)):
            candidate = get(values, get(circuit.sources, edge)) + get(log_weights, edge)
            source = get(circuit.sources, edge) if candidate > best else source
            best = candidate if candidate > best else best
        put(values, node, best)
        put(origins, node, get(origins, source))


@inline
def _dense_steps(
    dense: tuple, states: int, scratch: tuple, order: range, done: int, column: tuple, pointing: bool
) -> None:
    """Take the steps in this order. Each vector runs on into the nodes that follow, which are worked out after it."""
    (log_a, lanes), (rows, steps, pointers), (values, origins) = dense, scratch, column
    width, strip = rows.shape[1], log_a.shape[1]
    inflow, sources = load(values, states, lanes), load(origins, states, lanes)  # the first strip stays in registers
    for row, j in enumerate(order, done):
        e_x = get(steps, j) * width
        store(values, 0, inflow + load(rows, e_x, lanes))
        if pointing:
            store(pointers, row * width, convert(sources, pointers))
        for l in range(len(lanes), width, len(lanes)):
            store(values, l, load(values, states + l, lanes) + load(rows, e_x + l, lanes))
            store(pointers, row * width + l, convert(load(origins, states + l, lanes), pointers))
        for l in range(len(lanes), width, len(lanes)):
            inflow, sources = _best_moves(log_a, l * strip, values, states, lanes, True)
            store(values, states + l, inflow)
            store(origins, states + l, sources)
        inflow, sources = _best_moves(log_a, 0, values, states, lanes, pointing)
    store(values, states, inflow)
    store(origins, states, sources)


@kernel
def over_words(
    table: Any,
    ends: Ends,
    inner: np.ndarray,
    sizes: np.ndarray,
    scratch: tuple[np.ndarray, np.ndarray, np.ndarray],
    codes: np.ndarray,
    spans: np.ndarray,
    column: np.ndarray,
    last: int,
    path: np.ndarray,
    log_p: np.ndarray,
) -> int:
    """`table` and `ends` hold logarithms, and the matrices the best path's. `path` is indexed like `codes`.

    inner    like the matrices: the states of that path within the word, one to a byte and the last on top
    sizes    the residues in each matrix's word
    scratch  steps, pointers (steps, width) and states, each with room for the longest span
    """
    steps, pointers, states = scratch
    width, state = len(table.lanes), last
    for i in range(len(spans)):
        origin, start, stop = spans[i, 0], spans[i, 1], spans[i, 2]
        if origin == stop:
            log_p[i] = ends.log_empty
            continue
        if start == origin:
            store(column, 0, load(ends.first, codes[origin] * width, table.lanes))
        position, words = max(start, origin + 1), 0
        while position < stop:
            count, position = table.plan(codes, origin, position, stop, steps, words)
            for j in range(words, words + count):
                if last == NO_TRACE:
                    _word_step(table, get(steps, j), column, pointers, j, False)
                else:
                    _word_step(table, get(steps, j), column, pointers, j, True)
            words += count
        if last == NO_TRACE:
            continue
        state, log_p[i] = max(last, 0), -math.inf
        for k in range(width if last == BEST_END else 0):
            if column[k] + ends.end[k] > log_p[i]:
                state, log_p[i] = k, column[k] + ends.end[k]
        position = stop - start  # in `states`, which has eight spare bytes in front
        for j in range(words - 1, -1, -1):
            before, matrix = signed(get(pointers, j * width + state)), get(steps, j) >> 8
            store(states, position, get(inner, matrix + before * width + state))
            state, position = before, position - get(sizes, signed(np.uint32(matrix) // np.uint32(width * width)))
        if start == origin:
            states[8] = state
        for j in range(stop - start):
            put(path, start + j, get(states, 8 + j))
    return state


@kernel
def over_edges(
    circuit: SparseTransitions,
    log_weights: np.ndarray,
    dense: tuple | None,
    first: np.ndarray,
    emissions: Emissions | None,
    backwards: bool,
    scratch: tuple[np.ndarray, np.ndarray, np.ndarray],
    codes: np.ndarray,
    spans: np.ndarray,
    column: tuple[np.ndarray, np.ndarray],
    last: int,
    path: np.ndarray,
    log_p: np.ndarray,
) -> int:
    """`column` holds each node's value and the emitting state it comes from; it starts as `first` if that is given.

    `emissions` and the rows are in logarithms. Scratch is rows, steps, and pointers (residues, row width).
    A model without silent states may bring `dense`: ln a_kl, padded to a square of the row width and cut into strips of
    columns, and lanes for one strip. The column then needs a strip of room after its last node.
    """
    rows, steps, pointers = scratch
    values, origins = column
    states, end, state = circuit.emitting, len(circuit.bounds) - 2, last
    inflow, width = end - states, rows.shape[1]
    for i in range(len(spans)):
        origin, start, stop = spans[i, 0], spans[i, 1], spans[i, 2]
        for node in range(len(first)):
            values[node], origins[node] = first[node], node if node < states else 0
        for done in range(0, stop - start, BLOCK):
            count = min(BLOCK, stop - start - done)
            find_rows(
                emissions, codes, origin, stop - done - count if backwards else start + done, count, steps, 0, rows
            )
            order = range(count - 1, -1, -1) if backwards else range(0, count, 1)
            is_last = done + count == stop - start
            if dense is None:
                for row, j in enumerate(order, done):
                    for l in range(states):
                        put(values, l, get(values, inflow + l) + get(rows, get(steps, j) * width + l))
                        put(pointers, row * width + l, get(origins, inflow + l))
                    _best_edges(circuit, log_weights, states, end, values, origins)
            elif last == NO_TRACE and not is_last:
                _dense_steps(dense, states, scratch, order, done, column, False)
            else:
                _dense_steps(dense, states, scratch, order, done, column, True)
            if is_last:
                _best_edges(circuit, log_weights, end, end + 1, values, origins)
        log_p[i], state = values[end], origins[end] if last == BEST_END else last
        for j in range(stop - start - 1 if last != NO_TRACE else -1, -1, -1):
            put(path, stop - 1 - j if backwards else start + j, state)
            state = signed(get(pointers, j * width + state))
    return state
