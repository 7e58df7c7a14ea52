"""The best scores that a motif can give, in order, with their chances.

A *deficit* is how many bits a letter or a site scores below the best one. Deficits only add up, so the best sites of
the first positions, shifted by each letter of the next and merged, give the best sites of one more position.
Plain twin: `seqhmm.reference.motif.p_values`.
"""

import math

import numpy as np

from seqhmm.kernels.compiler.jit import kernel
from seqhmm.kernels.compiler.simd import get, load, put, splat, store
from seqhmm.kernels.constants import NUCLEOTIDES

TIE = 1e-9  # bits; scores that differ by less differ by rounding
LANES = 8


@kernel
def best_deficits(
    letter_deficits: np.ndarray,
    frequencies: np.ndarray,
    limits: np.ndarray,
    deficits: np.ndarray,
    chances: np.ndarray,
    cursors: np.ndarray,
) -> int:
    """List the distinct deficits from 0 up in deficits[width % 2], their chances likewise, and return their number.

    letter_deficits (width, NUCLEOTIDES)
    limits (width,)                 the list of each position ends once its chances sum to more, or when it is full
    deficits, chances (2, room + 1) the last position's list, and the next one's
    cursors (NUCLEOTIDES,)              scratch
    """
    width = len(letter_deficits)
    room = deficits.shape[1] - 1
    deficits[0, 0], chances[0, 0] = 0.0, 1.0
    count = 1
    for position in range(width):
        old, new = position % 2 * (room + 1), (position + 1) % 2 * (room + 1)
        put(deficits, old + count, math.inf)
        for letter in range(NUCLEOTIDES):
            put(cursors, letter, old)
        count = 0
        last = -math.inf
        total = 0.0
        while True:
            least, chosen = math.inf, 0
            for letter in range(NUCLEOTIDES):
                deficit = get(deficits, get(cursors, letter)) + get(letter_deficits, position * NUCLEOTIDES + letter)
                chosen = letter if deficit < least else chosen
                least = deficit if deficit < least else least
            if least > last + TIE:
                if least == math.inf or count == room or total > limits[position]:
                    break
                last = least
                put(deficits, new + count, least)
                put(chances, new + count, 0.0)
                count += 1
            chance = get(chances, get(cursors, chosen)) * get(frequencies, chosen)
            put(chances, new + count - 1, get(chances, new + count - 1) + chance)
            put(cursors, chosen, get(cursors, chosen) + 1)
            total += chance
    return count


@kernel
def spread_chances(shifts: np.ndarray, frequencies: np.ndarray, chances: np.ndarray) -> None:
    """Give the chance of each deficit in whole steps, for the letters' `shifts` (width, NUCLEOTIDES) in such steps.

    The second half of `chances` gets the result, and must hold a 1 and then zeros. The first half is zeros, so that
    no shift up to that length needs a test. From the top down, each vector is read before it is overwritten.
    """
    steps = len(chances) // 2
    for position in range(len(shifts)):
        for step in range(2 * steps - LANES, steps - 1, -LANES):
            total = splat(0.0, LANES)
            for letter in range(NUCLEOTIDES):
                before = load(chances, step - get(shifts, NUCLEOTIDES * position + letter), LANES)
                total = total + before * splat(get(frequencies, letter), LANES)
            store(chances, step, total)
