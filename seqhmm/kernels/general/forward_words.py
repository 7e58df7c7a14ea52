"""Steps of scaled Forward (Durbin et al., section 3.2) for few states: one product takes a whole word of residues.

Plain twin: `seqhmm.reference.general.forward`.
"""

from typing import NamedTuple

import numpy as np

from seqhmm.kernels.compiler.jit import inline
from seqhmm.kernels.compiler.simd import (
    convert,
    fma,
    get,
    lane_bits,
    load,
    load_octets,
    put,
    select,
    signed,
    splat,
    store,
    trailing_zeros,
)
from seqhmm.kernels.general.emissions import FIRST_ROW, find_context
from seqhmm.kernels.general.forward import BLOCK

WINDOW = 8  # the most codes in a word and its context, which are read as one integer
MAX_LETTERS = 127  # so that adding to a byte marks the ambiguity codes without a carry
ROW_BITS = 16  # the low bits of a step

# The matrices of a word table.
IDENTITY = 0  # for the idle step
UNKNOWN_RUN = 1  # for a longest prefix made of the code for any letter
FIRST_PREFIX = 2  # the prefixes of letters follow, the empty one first

_LANES = 8  # words that are planned at once
_MOST_READ = _LANES * WINDOW  # codes
_BYTE_BITS = 8
_BYTE = 0xFF
_HIGH_BIT = 0x80
_EVERY_BYTE = 0x0101010101010101
_HALF = WINDOW // 2  # codes in 32 bits


class WordTable(NamedTuple):
    """A model for `forward.forward` whose step takes a word: a prefix x_1..x_n of letters and one last code y.

    The word takes f to f A E(x_1) A ... E(x_n) A E(y). E(x) is diagonal, so E(y) costs one multiplication and the table
    needs matrices for the prefixes only. A step packs `matrix_of` and `row_of` into one integer.

    At a higher order, a prefix that is not empty has a matrix for each full context before it. The letters of both are
    the digits of its number, the first lowest. A residue with a shorter context is always the last of its word.
    """

    matrices: np.ndarray  # (prefixes, states or more, width)
    rows: np.ndarray  # (1 + codes * contexts, width): ones, then e_l(y | context)
    first: np.ndarray  # the first matrix for the prefixes of each length
    weights: np.ndarray  # int32 (WINDOW,) what each code of a longest word and its context adds to the step
    letters: int
    order: int
    contexts: int  # of all lengths: the full ones, then the shorter, each numbered as by `find_context`
    full_contexts: int
    states: int
    lanes: tuple  # its length is the width, which makes the width a compile-time constant

    def width(self) -> int:
        """The number of states, padded."""
        return len(self.lanes)

    def plan(
        self, codes: np.ndarray, origin: int, position: int, stop: int, steps: np.ndarray, slot: int
    ) -> tuple[int, int]:
        """Cut residues into up to BLOCK words. Return their count and the position after them."""
        word_length = len(self.first)
        count = 0
        while count < BLOCK and position < stop:
            if origin + self.order <= position <= min(stop - word_length, len(codes) - _MOST_READ):
                irregular = _plan_whole_words(self, codes, position - self.order, steps, slot + count)
                if not irregular and count + _LANES <= BLOCK and position + _LANES * word_length <= stop:
                    count += _LANES  # a branch, so that the next load does not wait for this one
                    position += _LANES * word_length
                    continue
                whole_words = signed(np.uint32(min(stop - position, _MOST_READ)) // np.uint32(word_length))
                taken = min(trailing_zeros(irregular | 1 << _LANES), whole_words, BLOCK - count)
                count += taken
                position += taken * word_length
                if count == BLOCK or position == stop:
                    break
            position += _plan_one_word(self, codes, origin, position, stop, steps, slot + count)
            count += 1
        return count, position

    def step(self, f: np.ndarray, active: int, steps: np.ndarray, cursors: np.ndarray, offset: int) -> None:
        """Take each active stream's step at `offset` from its cursor."""
        lanes = self.lanes
        width = len(lanes)
        for s in range(active):
            word = get(steps, get(cursors, s) + offset)
            matrix = cells_before(self, word)
            row = s * width
            # Two partial sums halve the wait for a stream that runs alone.
            even = splat(get(f, row), lanes) * load(self.matrices, matrix, lanes)
            odd = splat(0.0, lanes)
            for k in range(1, width):
                if 2 * k < width or k < self.states:  # the first test is settled when compiling
                    even, odd = (
                        fma(splat(get(f, row + k), lanes), load(self.matrices, matrix + k * width, lanes), odd),
                        even,
                    )
            store(f, row, (even + odd) * load(self.rows, row_of(word) * width, lanes))


@inline
def matrix_of(step: int) -> int:
    """The number of the matrix for a word's prefix."""
    return step >> ROW_BITS


@inline
def cells_before(table: WordTable, step: int) -> int:
    """The offset of that matrix in `matrices`."""
    return matrix_of(step) * (table.matrices.shape[1] * len(table.lanes))


@inline
def row_of(step: int) -> int:
    """The row of `rows` for a word's last code."""
    return step & ((1 << ROW_BITS) - 1)


@inline
def _packed(table: WordTable, matrix: int, code: int, context: int) -> int:
    """The step for a word whose last code comes after this one of the table's contexts."""
    return (matrix << ROW_BITS) + FIRST_ROW + code * table.contexts + context


@inline
def _plan_whole_words(table: WordTable, codes: np.ndarray, start: int, steps: np.ndarray, slot: int) -> int:
    """Write the steps of _LANES words of full length, whose first context is at `start`.

    Return a bit for each word whose step is wrong, because an ambiguity code comes before its last.
    """
    longest = len(table.first) - 1
    letters = table.letters  # also the code for any letter
    windows = load_octets(codes, start, longest + 1)
    halves = convert(windows, steps), convert(windows >> splat(_BYTE_BITS * _HALF, _LANES), steps)
    planned = splat(np.int32(_packed(table, get(table.first, longest), 0, 0)), _LANES)
    for i in range(WINDOW):
        shifted = halves[i // _HALF] >> splat(np.int32(_BYTE_BITS * (i % _HALF)), _LANES)
        planned = planned + (shifted & splat(np.int32(_BYTE), _LANES)) * splat(get(table.weights, i), _LANES)
    store(steps, slot, planned)

    before_last = _EVERY_BYTE & ((1 << _BYTE_BITS * (table.order + longest)) - 1)
    raised = windows + splat((_HIGH_BIT - letters) * before_last, _LANES)
    irregular = lane_bits((raised & splat(_HIGH_BIT * before_last, _LANES)) != splat(0, _LANES))
    if irregular:
        whole = before_last << _BYTE_BITS | 1
        mask = (whole << _BYTE_BITS) - whole
        is_unknown = (windows & splat(mask, _LANES)) == splat(letters * whole, _LANES)
        unknown = _packed(table, UNKNOWN_RUN, letters, table.full_contexts if table.order else 0)
        store(steps, slot, select(is_unknown, splat(np.int32(unknown), _LANES), planned))
        irregular &= ~lane_bits(is_unknown)
    return irregular


@inline
def _plan_one_word(
    table: WordTable, codes: np.ndarray, origin: int, position: int, stop: int, steps: np.ndarray, slot: int
) -> int:
    """Write the step of one word, which an ambiguity code, a short context or `stop` may cut. Return its length."""
    longest = len(table.first) - 1
    letters = table.letters
    room = min(longest, stop - position - 1)
    unknown = 0
    while unknown < room and get(codes, position + unknown) == letters:
        unknown += 1
    prefix = number = 0
    if find_context(codes, origin, position, table.order, letters)[1]:
        weight = 1
        i = position - table.order
        while i < position + room and get(codes, i) < letters:
            number += weight * signed(get(codes, i))
            weight *= letters
            i += 1
        prefix = i - position
    if unknown and unknown == longest:
        prefix = longest
        matrix = UNKNOWN_RUN
    else:
        matrix = get(table.first, prefix) + number if prefix else FIRST_PREFIX
    context, is_full = find_context(codes, origin, position + prefix, table.order, letters)
    if not is_full:
        context += table.full_contexts
    put(steps, slot, _packed(table, matrix, signed(get(codes, position + prefix)), context))
    return prefix + 1
