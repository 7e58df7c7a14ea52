"""Forward and Backward in rescaled float64, for posteriors and expected counts, with the underflow guard of `scaled`.

Both directions take the same step: a vector moves through the transitions, then emits. A piece of a sequence is a row
(origin, start, stop, end), and comes with the vectors that the residues on either side of it have just emitted.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from seqhmm.kernels.compiler.jit import inline, kernel
from seqhmm.kernels.compiler.simd import any_lane, float_bits, fma, get, load, pick, power_of_two, splat, store, total
from seqhmm.kernels.constants import LN2
from seqhmm.kernels.general.emissions import Emissions, find_rows

FLOOR = 2.0**-240
SHRINKAGE = 2.0**-240  # the most that a period may take from a term, so that f * b cannot underflow either
AGREEMENT = 1e-12
UNKNOWN, KNOWN, UNSAFE = range(3)
_CHUNK = 128  # positions whose vectors stay in the nearest cache while counts are summed


class DenseModel(NamedTuple):
    edges: np.ndarray  # (2, width, width) the transitions, and their transpose for going backwards
    ends: np.ndarray  # (2, width) begin and end
    log_empty: float
    period: int  # steps between rescalings, a power of two
    states: int
    lanes: tuple  # its length is the width


class Scratch(NamedTuple):
    rows: np.ndarray  # and steps, as `find_rows` wants them for a whole piece
    steps: np.ndarray
    trial: np.ndarray  # (N, width)
    b: np.ndarray  # (longest piece, width) b_k(i)
    ahead: np.ndarray  # likewise e_l(x_i+1) b_l(i+1)
    posterior: np.ndarray  # for the caller: twice as long


@inline
def _moved(model: DenseModel, side: int, v: Any, stored: np.ndarray, offset: int) -> Any:
    """The vector v, which `stored` also holds at `offset`, times the matrix of that side."""
    lanes, width = model.lanes, len(model.lanes)
    matrix = side * width * width
    if width in (4, 8):  # from the register and in four sums, since few states wait on latency
        s0 = splat(pick(v, 0), lanes) * load(model.edges, matrix, lanes)
        s1 = splat(pick(v, 1), lanes) * load(model.edges, matrix + width, lanes)
        s2 = splat(pick(v, 2 % width), lanes) * load(model.edges, matrix + 2 * width, lanes)
        s3 = splat(pick(v, 3 % width), lanes) * load(model.edges, matrix + 3 * width, lanes)
        for k in range(4, width, 4):
            s0 = fma(splat(pick(v, k), lanes), load(model.edges, matrix + k * width, lanes), s0)
            s1 = fma(splat(pick(v, k + 1), lanes), load(model.edges, matrix + (k + 1) * width, lanes), s1)
            s2 = fma(splat(pick(v, k + 2), lanes), load(model.edges, matrix + (k + 2) * width, lanes), s2)
            s3 = fma(splat(pick(v, k + 3), lanes), load(model.edges, matrix + (k + 3) * width, lanes), s3)
        return (s0 + s1) + (s2 + s3)
    if width == 2:
        first = splat(pick(v, 0), lanes) * load(model.edges, matrix, lanes)
        return fma(splat(pick(v, 1), lanes), load(model.edges, matrix + width, lanes), first)
    even = odd = splat(0.0, lanes)
    for k in range(0, model.states if width > 16 else width, 2):  # a short loop is better unrolled
        even = fma(splat(get(stored, offset + k), lanes), load(model.edges, matrix + k * width, lanes), even)
        odd = fma(splat(get(stored, offset + k + 1), lanes), load(model.edges, matrix + (k + 1) * width, lanes), odd)
    return even + odd


@inline
def _rescaling(v: Any, lanes: tuple) -> tuple[Any, int, bool]:
    """The power of two that brings the sum into [1, 2), its exponent negated, and whether the guard trips."""
    exponent = max((float_bits(total(v)) >> 52) - 1023, -1000)
    factor = splat(power_of_two(-exponent), lanes)
    return factor, exponent, any_lane((v > splat(0.0, lanes)) & (v * factor < splat(FLOOR, lanes)))


@inline
def _sweep(
    model: DenseModel, side: int, count: int, rows: np.ndarray, steps: np.ndarray, vectors: np.ndarray, moved: bool
) -> bool:
    """Carry vectors across `count` residues whose emissions have been found. Return whether the guard tripped."""
    lanes, width, unsafe = model.lanes, len(model.lanes), False
    for j in range(count):
        e_x = load(rows, get(steps, count - 1 - j if side else j) * width, lanes)
        for offset in range(0, vectors.size, width):
            v = load(vectors, offset, lanes)
            v = (v if moved and j == 0 else _moved(model, side, v, vectors, offset)) * e_x
            if j & (model.period - 1) == 0 or j == count - 1:
                factor, _, tripped = _rescaling(v, lanes)
                v, unsafe = v * factor, unsafe | tripped
            store(vectors, offset, v)
    return unsafe


@inline
def _common_direction(vectors: np.ndarray, lanes: tuple, out: np.ndarray) -> bool:
    """Whether all vectors but those of zeros are multiples of one, which `out` then receives."""
    common, found = splat(0.0, lanes), False
    for offset in range(0, vectors.size, len(lanes)):
        v = load(vectors, offset, lanes)
        if total(v) > 0:
            v = v * splat(1 / total(v), lanes)
            common, found = common if found else v, True
            if any_lane((v > common * splat(1 + AGREEMENT, lanes)) | (v < common * splat(1 - AGREEMENT, lanes))):
                return False
    store(out, 0, common)
    return True


@kernel
def find_boundaries(
    model: DenseModel,
    emissions: Emissions | None,
    scratch: Scratch,
    side: int,
    reach: int,
    codes: np.ndarray,
    pieces: np.ndarray,
    chosen: np.ndarray,
    vectors: np.ndarray,
    status: np.ndarray,
) -> None:
    """Find the vector that comes to each chosen piece from the left (side 0) or the right.

    With a `reach`, try it from at most so many neighbouring residues: if every state's unit vector comes out of them in
    the same direction, so does the true vector, whatever it was. Without, carry it across the whole neighbour.
    """
    rows, steps, trial = scratch.rows, scratch.steps, scratch.trial
    states, width = trial.shape
    for i in chosen:
        neighbour = i + 1 if side else i - 1
        piece = pieces[neighbour]
        origin, start, stop, end = piece[0], piece[1], piece[2], piece[3]
        if not reach:
            outermost = stop == end if side else start == origin
            store(vectors, i * width, load(model.ends[side] if outermost else vectors[neighbour], 0, model.lanes))
            find_rows(emissions, codes, origin, start, stop - start, steps, 0, rows)
            unsafe = _sweep(model, side, stop - start, rows, steps, vectors[i : i + 1], outermost)
            status[i] = UNSAFE if unsafe else KNOWN
            if unsafe:
                return
        count = 32
        while count <= min(reach, stop - start) and status[i] == UNKNOWN:
            for k in range(states):
                store(trial, k * width, splat(0.0, model.lanes))
                trial[k, k] = 1
            find_rows(emissions, codes, origin, start if side else stop - count, count, steps, 0, rows)
            # For a literal True in place of `count > 0`, _sweep would be compiled a second time.
            if _sweep(model, side, count, rows, steps, trial, count > 0):
                break
            if _common_direction(trial, model.lanes, vectors[i]):
                status[i] = KNOWN
            count *= 2


@inline
def _add_moves(model: DenseModel, f: np.ndarray, ahead: np.ndarray, first: int, stop: int, sums: np.ndarray) -> None:
    lanes, width = model.lanes, len(model.lanes)
    for k in range(0, model.states, 2):
        even = odd = splat(0.0, lanes)
        for i in range(first, stop):
            v = load(ahead, i * width, lanes)
            even = fma(splat(get(f, i * width + k), lanes), v, even)
            odd = fma(splat(get(f, i * width + k + 1), lanes), v, odd)
        store(sums, k * width, load(sums, k * width, lanes) + even)
        store(sums, (k + 1) * width, load(sums, (k + 1) * width, lanes) + odd)


@kernel
def smooth(
    model: DenseModel,
    emissions: Emissions | None,
    scratch: Scratch,
    codes: np.ndarray,
    pieces: np.ndarray,
    from_left: np.ndarray,
    from_right: np.ndarray,
    log_p: np.ndarray,
    posterior: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Posteriors of pieces that lie end to end, into `posterior` (residues, width); zeros where there are none.

    log_p  NaN on entry skips a piece. It receives ln P(piece | what came before), or NaN if the guard trips.
    sums   (width + 2, width) or empty: gains sum_i f_k(i) e_l(x_i+1) b_l(i+1) / P, then the first and last posteriors
    """
    rows, steps, b, ahead = scratch.rows, scratch.steps, scratch.b, scratch.ahead
    lanes, width = model.lanes, len(model.lanes)
    ahead_stride = width if len(sums) else 0
    for i in range(len(pieces)):
        origin, start, stop, end = pieces[i, 0], pieces[i, 1], pieces[i, 2], pieces[i, 3]
        count, f = stop - start, posterior[start - pieces[0, 1] :]
        if not count and not math.isnan(log_p[i]):
            log_p[i] = model.log_empty
        elif not math.isnan(log_p[i]):
            find_rows(emissions, codes, origin, start, count, steps, 0, rows)
            left, right = load(from_left, i * width, lanes), load(from_right, i * width, lanes)
            before = 1.0 if start == origin else total(left)
            left_moved = load(model.ends, 0, lanes) if start == origin else _moved(model, 0, left, from_left, i * width)
            right_moved = (
                load(model.ends, width, lanes) if stop == end else _moved(model, 1, right, from_right, i * width)
            )
            store(ahead, (count - 1) * ahead_stride, splat(0.0, lanes) if stop == end else right)
            scale, unsafe = 0, False
            for j in range(count):  # the two directions take turns, and hide each other's latency
                back = count - 1 - j
                store(b, back * width, right_moved)
                e_left, e_right = load(rows, get(steps, j) * width, lanes), load(rows, get(steps, back) * width, lanes)
                if j and j & (model.period - 1) == 0:  # judged by the step before, so that this one need not wait
                    left_factor, exponent, left_tripped = _rescaling(left, lanes)
                    right_factor, _, right_tripped = _rescaling(right, lanes)
                    e_left, e_right = e_left * left_factor, e_right * right_factor
                    scale, unsafe = scale + exponent, unsafe | left_tripped | right_tripped
                left, right = left_moved * e_left, right_moved * e_right
                store(f, j * width, left)
                left_moved = _moved(model, 0, left, f, j * width)
                if back:
                    store(ahead, (back - 1) * ahead_stride, right)
                    right_moved = _moved(model, 1, right, ahead, (back - 1) * ahead_stride)
            after = total(left * load(model.ends, width, lanes)) if stop == end else total(left)
            log_p[i] = math.nan if unsafe else math.log(after / before) + scale * LN2 if after else -math.inf
            if log_p[i] > -math.inf and not total(left * load(b, (count - 1) * width, lanes)):
                log_p[i] = -math.inf  # what follows cannot follow this piece
        if not log_p[i] > -math.inf:
            for j in range(count):
                store(f, j * width, splat(0.0, lanes))
            continue
        for first in range(0, count, _CHUNK):
            chunk = range(first, min(first + _CHUNK, count))
            for j in chunk:
                product = load(f, j * width, lanes) * load(b, j * width, lanes)
                share = splat(1 / total(product), lanes)
                store(b if len(sums) else f, j * width, product * share)
                if len(sums):
                    store(ahead, j * width, load(ahead, j * width, lanes) * share)
            if len(sums):
                _add_moves(model, f, ahead, first, chunk.stop, sums)
                for j in chunk:
                    store(f, j * width, load(b, j * width, lanes))
        for side in range(2 if len(sums) and count else 0):
            if stop == end if side else start == origin:
                outermost = load(f, side * (count - 1) * width, lanes)
                store(sums, (width + side) * width, load(sums, (width + side) * width, lanes) + outermost)
