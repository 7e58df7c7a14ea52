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
    splat,
    store,
    trailing_zeros,
)
from seqhmm.kernels.general.emissions import FIRST_ROW
from seqhmm.kernels.general.forward import BLOCK

MAX_PREFIX = 7  # letters; with the last code they are read as one integer
MAX_LETTERS = 127  # so that adding to a byte marks the ambiguity codes without a carry
MAX_NUMBER = 2**16  # bounds letters ** prefix, with the prefix rounded up to whole pairs
NUMBER_SHIFT = 48  # a prefix's number is found in the top 16 bits of a product
BYTE_BITS = 8

# The matrices of a word table.
IDENTITY = 0  # for the idle step
UNKNOWN_RUN = 1  # for a longest prefix made of the code for any letter
FIRST_PREFIX = 2  # the prefixes of letters follow, the empty one first

_ROW_BITS = 8  # the low bits of a step
_LANES = 8  # words that are planned at once
_MOST_READ = _LANES * (MAX_PREFIX + 1)  # codes
_BYTE = 0xFF
_HIGH_BIT = 0x80
_EVERY_BYTE = 0x0001010101010101  # of a longest prefix
_EVEN_BYTES = 0x00FF00FF00FF00FF


class WordTable(NamedTuple):
    """A model for `forward.forward` whose step takes a word: a prefix x_1..x_n of letters and one last code y.

    The word takes f to f A E(x_1) A ... E(x_n) A E(y). E(x) is diagonal, so E(y) costs one multiplication and the table
    needs matrices for the prefixes only. Prefixes of one length are numbered with their first letter as the lowest
    digit. A step packs `matrix_of` and `row_of` into one integer.
    """

    matrices: np.ndarray  # (prefixes, width, width)
    rows: np.ndarray  # (1 + codes, width): ones, then e_l(y)
    first: np.ndarray  # the first matrix for the prefixes of each length
    letters: int
    pair_weights: int  # multiplying four 16-bit pairs of digits by it leaves the prefix's number at NUMBER_SHIFT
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
        whole_words = (stop - position) // word_length
        count = 0
        while count < BLOCK and position < stop:
            if whole_words > 0 and position + _MOST_READ <= len(codes):
                irregular = _plan_whole_words(self, codes, position, steps, slot + count)
                taken = min(_LANES, whole_words, BLOCK - count)
                if irregular:  # a branch, so that the next load does not wait for this one
                    taken = min(taken, trailing_zeros(irregular))
                count += taken
                position += taken * word_length
                whole_words -= taken
                if not irregular or count == BLOCK or position == stop:
                    continue
            position += _plan_one_word(self, codes, position, stop, steps, slot + count)
            count += 1
            whole_words = (stop - position) // word_length if position < stop else 0
        return count, position

    def step(self, f: np.ndarray, active: int, steps: np.ndarray, cursors: np.ndarray, offset: int) -> None:
        """Take each active stream's step at `offset` from its cursor."""
        lanes = self.lanes
        width = len(lanes)
        for s in range(active):
            word = get(steps, get(cursors, s) + offset)
            matrix = matrix_of(word)
            row = s * width
            # Two partial sums halve the wait for a stream that runs alone.
            even = splat(get(f, row), lanes) * load(self.matrices, matrix, lanes)
            odd = splat(get(f, row + 1), lanes) * load(self.matrices, matrix + width, lanes)
            for k in range(2, width, 2):
                even = fma(splat(get(f, row + k), lanes), load(self.matrices, matrix + k * width, lanes), even)
                odd = fma(splat(get(f, row + k + 1), lanes), load(self.matrices, matrix + (k + 1) * width, lanes), odd)
            store(f, row, (even + odd) * load(self.rows, row_of(word) * width, lanes))


@inline
def matrix_of(step: int) -> int:
    """The offset in `matrices`, in cells, of the matrix for a word's prefix."""
    return step >> _ROW_BITS


@inline
def row_of(step: int) -> int:
    """The row of `rows` for a word's last code."""
    return step & ((1 << _ROW_BITS) - 1)


@inline
def _matrix_stride(table: WordTable) -> int:
    """What a step gains from one matrix to the next."""
    return len(table.lanes) ** 2 << _ROW_BITS


@inline
def _plan_whole_words(table: WordTable, codes: np.ndarray, position: int, steps: np.ndarray, slot: int) -> int:
    """Write the steps of _LANES words of full length. Return a bit for each word whose prefix has no matrix."""
    longest = len(table.first) - 1
    letters = table.letters  # also the code for any letter
    prefix_mask = (1 << BYTE_BITS * longest) - 1
    words = load_octets(codes, position, longest + 1)
    prefixes = words & splat(prefix_mask, _LANES)

    is_unknown_run = prefixes == splat((letters * _EVERY_BYTE) & prefix_mask, _LANES)
    raised = prefixes + splat(((_HIGH_BIT - letters) * _EVERY_BYTE) & prefix_mask, _LANES)
    is_ambiguous = (raised & splat(_HIGH_BIT * _EVERY_BYTE, _LANES)) != splat(0, _LANES)

    low_digits = prefixes & splat(_EVEN_BYTES, _LANES)
    high_digits = (prefixes >> splat(BYTE_BITS, _LANES)) & splat(_EVEN_BYTES, _LANES)
    pairs = low_digits + high_digits * splat(letters, _LANES)
    numbers = (pairs * splat(table.pair_weights, _LANES)) >> splat(NUMBER_SHIFT, _LANES)
    matrices = select(is_unknown_run, splat(UNKNOWN_RUN, _LANES), numbers + splat(table.first[longest], _LANES))

    last_codes = (words >> splat(BYTE_BITS * longest, _LANES)) & splat(_BYTE, _LANES)
    rows = last_codes + splat(FIRST_ROW, _LANES)
    store(steps, slot, convert(matrices * splat(_matrix_stride(table), _LANES) + rows, steps))
    return lane_bits(is_ambiguous) & ~lane_bits(is_unknown_run)


@inline
def _plan_one_word(table: WordTable, codes: np.ndarray, position: int, stop: int, steps: np.ndarray, slot: int) -> int:
    """Write the step of one word, which an ambiguity code or `stop` may cut short. Return its length."""
    longest = len(table.first) - 1
    letters = table.letters
    room = min(longest, stop - position - 1)
    unknown = 0
    while unknown < room and get(codes, position + unknown) == letters:
        unknown += 1
    prefix = number = 0
    weight = 1
    while prefix < room and get(codes, position + prefix) < letters:
        number += weight * get(codes, position + prefix)
        weight *= letters
        prefix += 1
    if unknown == longest:
        prefix = longest
        matrix = UNKNOWN_RUN
    else:
        matrix = table.first[prefix] + number
    put(steps, slot, matrix * _matrix_stride(table) + FIRST_ROW + get(codes, position + prefix))
    return prefix + 1
