"""Forward steps for few states: one vector-matrix product takes a whole word of residues."""

from typing import NamedTuple

import numpy as np

from seqhmm.kernels.scaled import BLOCK
from seqhmm.kernels.simd import fma, get, load, load_eight_bytes, put, splat, store

MAX_WORD = 7  # residues; they are read as one integer
MAX_LETTERS = 127  # so that adding to a byte marks the ambiguity codes without a carry
EVERY_BYTE = 0x0001010101010101


class WordTable(NamedTuple):
    """The product of the matrices A diag(e(x)) over the letters x of every word.

    Matrix 0 is the identity, matrix 1 belongs to a whole word of the code for any letter, and the single codes follow.
    Words of n letters start at `first[n]`, numbered with their first letter as the lowest digit.
    """

    matrices: np.ndarray  # (words, width, width)
    first: np.ndarray  # (length + 1,)
    letters: int
    lanes: tuple  # its length is the width, which makes the width a compile-time constant

    def plan(
        self, codes: np.ndarray, origin: int, position: int, stop: int, steps: np.ndarray, slot: int
    ) -> tuple[int, int]:
        """Cut residues into up to BLOCK words. Return their count and the position after them."""
        length, letters, size = len(self.first) - 1, self.letters, len(self.lanes) ** 2
        keep = (1 << 8 * length) - 1
        to_top_bit, unknown = (128 - letters) * EVERY_BYTE & keep, letters * EVERY_BYTE & keep
        whole, last = self.first[length], min(stop - length, len(codes) - 8)
        count = 0
        while count < BLOCK and position < stop:
            x = 0
            while count < BLOCK and position <= last:
                x = load_eight_bytes(codes, position) & keep
                if (x + to_top_bit) & 128 * EVERY_BYTE:
                    break
                # Join the digits in pairs, fours and eights, all at once.
                x = (x & 0x00FF00FF00FF00FF) + (x >> 8 & 0x00FF00FF00FF00FF) * letters
                x = (x & 0x0000FFFF0000FFFF) + (x >> 16 & 0x0000FFFF0000FFFF) * (letters * letters)
                x = (x & 0xFFFFFFFF) + (x >> 32) * (letters * letters * letters * letters)
                put(steps, slot + count, (whole + x) * size)
                count, position = count + 1, position + length
            if count == BLOCK or position == stop:
                break

            # An ambiguity code or the end is near: take what comes before it, or the code itself.
            room = min(length, stop - position)
            taken, word, digit = 0, 0, 1
            if position <= last and x == unknown:
                taken, word = length, 1
            elif get(codes, position) < letters:
                while taken < room and get(codes, position + taken) < letters:
                    word += digit * get(codes, position + taken)
                    taken, digit = taken + 1, digit * letters
                word += self.first[taken]
            else:
                while taken < room and get(codes, position + taken) == letters:
                    taken += 1
                taken, word = (length, 1) if taken == length else (1, self.first[1] + get(codes, position))
            put(steps, slot + count, word * size)
            count, position = count + 1, position + taken
        return count, position

    def step(self, f: np.ndarray, active: int, steps: np.ndarray, cursors: np.ndarray, offset: int) -> None:
        lanes, width = self.lanes, len(self.lanes)
        for c in range(active):
            matrix, row = get(steps, get(cursors, c) + offset), c * width
            # Two partial sums halve the wait for a chain that runs alone.
            even = splat(get(f, row), lanes) * load(self.matrices, matrix, lanes)
            odd = splat(get(f, row + 1), lanes) * load(self.matrices, matrix + width, lanes)
            for k in range(2, width, 2):
                even = fma(splat(get(f, row + k), lanes), load(self.matrices, matrix + k * width, lanes), even)
                odd = fma(splat(get(f, row + k + 1), lanes), load(self.matrices, matrix + (k + 1) * width, lanes), odd)
            store(f, row, even + odd)
