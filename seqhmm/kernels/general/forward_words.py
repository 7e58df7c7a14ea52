"""Forward steps for few states: one vector-matrix product takes a whole word of residues."""

from typing import NamedTuple

import numpy as np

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
from seqhmm.kernels.general.forward import BLOCK

MAX_PREFIX = 7  # letters; they are read as one integer
MAX_LETTERS = 127  # so that adding to a byte marks the ambiguity codes without a carry
MAX_NUMBER = 2**16  # bounds letters ** prefix, with the prefix rounded up to whole pairs
EVERY_BYTE = 0x0001010101010101
UNKNOWN_RUN = 1


class WordTable(NamedTuple):
    """A word is a prefix x_1..x_n of letters and one last code y. It takes f to f A E(x_1) A ... E(x_n) A E(y).

    E(x) is diagonal, so E(y) costs one multiplication and the table needs matrices for the prefixes only.
    Matrix 0 is the identity, and matrix UNKNOWN_RUN belongs to a longest prefix made of the code for any letter.
    Prefixes of n letters start at `first[n]`, numbered with their first letter as the lowest digit.
    A step is the matrix's offset times 256, plus the row.
    """

    matrices: np.ndarray  # (prefixes, width, width)
    rows: np.ndarray  # (1 + codes, width): ones, then e_l(y)
    first: np.ndarray
    letters: int
    pair_weights: int  # multiplying four 16-bit pairs of digits by it leaves the prefix's number in the top 16 bits
    states: int
    lanes: tuple  # its length is the width, which makes the width a compile-time constant

    def width(self) -> int:
        return len(self.lanes)

    def plan(
        self, codes: np.ndarray, origin: int, position: int, stop: int, steps: np.ndarray, slot: int
    ) -> tuple[int, int]:
        """Cut residues into up to BLOCK words. Return their count and the position after them."""
        longest, letters, scale = len(self.first) - 1, self.letters, len(self.lanes) ** 2 * 256
        keep = (1 << 8 * longest) - 1
        evens, whole_words = splat(0x00FF00FF00FF00FF, 8), (stop - position) // (longest + 1)
        count = 0
        while count < BLOCK and position < stop:
            if whole_words > 0 and position + 64 <= len(codes):
                octets = load_octets(codes, position, longest + 1)
                x = octets & splat(keep, 8)
                unknown = x == splat(letters * EVERY_BYTE & keep, 8)
                marks = (x + splat((128 - letters) * EVERY_BYTE & keep, 8)) & splat(128 * EVERY_BYTE, 8)
                irregular = lane_bits(marks != splat(0, 8)) & ~lane_bits(unknown)
                pairs = (x & evens) + (x >> splat(8, 8) & evens) * splat(letters, 8)
                numbers = pairs * splat(self.pair_weights, 8) >> splat(48, 8)
                matrices = select(unknown, splat(UNKNOWN_RUN, 8), numbers + splat(self.first[longest], 8))
                rows = (octets >> splat(8 * longest, 8) & splat(255, 8)) + splat(1, 8)
                store(steps, slot + count, convert(matrices * splat(scale, 8) + rows, steps))
                taken = min(8, whole_words, BLOCK - count)
                if irregular:  # a branch, so that the next load does not wait for this one
                    taken = min(taken, trailing_zeros(irregular))
                count, position, whole_words = count + taken, position + taken * (longest + 1), whole_words - taken
                if not irregular or count == BLOCK or position == stop:
                    continue

            # One word at a time where an ambiguity code or the end is near.
            room = min(longest, stop - position - 1)
            run = taken = matrix = 0
            digit = 1
            while run < room and get(codes, position + run) == letters:
                run += 1
            while taken < room and get(codes, position + taken) < letters:
                matrix += digit * get(codes, position + taken)
                taken, digit = taken + 1, digit * letters
            taken, matrix = (run, UNKNOWN_RUN) if run == longest else (taken, matrix + self.first[taken])
            put(steps, slot + count, matrix * scale + 1 + get(codes, position + taken))
            count, position = count + 1, position + taken + 1
            whole_words = (stop - position) // (longest + 1) if position < stop else 0
        return count, position

    def step(self, f: np.ndarray, active: int, steps: np.ndarray, cursors: np.ndarray, offset: int) -> None:
        lanes, width = self.lanes, len(self.lanes)
        for c in range(active):
            word, row = get(steps, get(cursors, c) + offset), c * width
            matrix = word >> 8
            # Two partial sums halve the wait for a chain that runs alone.
            even = splat(get(f, row), lanes) * load(self.matrices, matrix, lanes)
            odd = splat(get(f, row + 1), lanes) * load(self.matrices, matrix + width, lanes)
            for k in range(2, width, 2):
                even = fma(splat(get(f, row + k), lanes), load(self.matrices, matrix + k * width, lanes), even)
                odd = fma(splat(get(f, row + k + 1), lanes), load(self.matrices, matrix + (k + 1) * width, lanes), odd)
            store(f, row, (even + odd) * load(self.rows, (word & 255) * width, lanes))
