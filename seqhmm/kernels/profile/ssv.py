"""SSV, the first filter of a search: the best ungapped diagonal of every profile and target, in saturating bytes.

Source: Eddy 2011, PLoS Comput Biol 7:e1002195. Plain twin: `seqhmm.reference.profile.ungapped`.

A group's profiles are strung together, with at least two nodes after each that set every score back. The string is cut
into blocks of Q registers, each lane holding Q consecutive nodes of one profile. So a row of a block stays in registers
and costs one addition and one maximum for each, whatever the profiles' lengths.
"""

from typing import NamedTuple

import numpy as np

from seqhmm.kernels.compiler import simd
from seqhmm.kernels.compiler.jit import inline, kernel
from seqhmm.kernels.compiler.simd import get, load, maximum, put, saturating_add, signed, splat, store

LANES = simd.REGISTER_BYTES
MOST_REGISTERS = 10  # of the 16 that AVX2 has; with more, LLVM spills some
SEPARATORS = 2
ZERO = -128  # stands for a score of 0, so that saturating keeps scores from going below it
TILE = 1024  # residues that meet one block after another, while its scores are in the nearest cache


class PackedProfiles(NamedTuple):
    """A group of profiles in blocks."""

    scores: np.ndarray  # (blocks, codes, Q, LANES) int8
    profile_of_lane: np.ndarray  # (blocks * LANES,); -1 after the last
    registers: tuple  # of length Q


@inline
def _fill_lane(scores: np.ndarray, node: int, count: int, packed: PackedProfiles, first_cell: int) -> None:
    codes, nodes = scores.shape
    for code in range(codes):
        for q in range(count):
            cell = first_cell + (code * len(packed.registers) + q) * LANES
            put(packed.scores, cell, get(scores, code * nodes + node + q))


@kernel
def pack(scores: np.ndarray, first_node: np.ndarray, packed: PackedProfiles) -> None:
    """Fill the blocks, which hold ZERO and -1, from the match scores (codes, all nodes) as signed bytes."""
    codes = len(scores)
    registers = len(packed.registers)
    lanes_used = 0
    for profile in range(len(first_node) - 1):
        stop = first_node[profile + 1]
        for node in range(first_node[profile], stop + SEPARATORS, registers):
            block, lane = divmod(lanes_used, LANES)
            packed.profile_of_lane[lanes_used] = profile
            lanes_used += 1
            first_cell = block * codes * registers * LANES + lane
            if node + registers <= stop:  # apart, so that the copy of a full lane is unrolled
                _fill_lane(scores, node, registers, packed, first_cell)
            else:
                _fill_lane(scores, node, stop - node, packed, first_cell)


@inline
def _best_diagonals(scores: np.ndarray, registers: tuple, residues: np.ndarray, carries: np.ndarray) -> object:
    """Run one block, and give each lane's best score. `carries` hands each row's last cells to the next block."""
    count = len(registers)
    best = other_best = zero = splat(np.int8(ZERO), LANES)  # two, so that one maximum need not wait for the last
    cells = simd.local_vectors(zero, registers)
    for q in range(count):
        store(cells, q * LANES, zero)
    for i in range(len(residues)):
        row = signed(get(residues, i)) * count * LANES
        last = load(cells, (count - 1) * LANES, LANES)
        first = simd.shift_in(load(carries, i * LANES, LANES), last, 1)
        store(carries, i * LANES, last)
        for q in range(count - 1, -1, -1):
            diagonal = load(cells, (q - 1) * LANES, LANES) if q else first
            cell = saturating_add(diagonal, load(scores, row + q * LANES, LANES))
            store(cells, q * LANES, cell)
            best, other_best = other_best, maximum(best, cell)
    return maximum(best, other_best)


@kernel
def ssv(
    packed: PackedProfiles,
    lane_floors: np.ndarray,
    codes: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
    target_floors: np.ndarray,
    carries: np.ndarray,
    best: np.ndarray,
) -> None:
    """Note in best (profiles, targets), which holds -1, the scores that reach the sum of their two floors.

    lane_floors (blocks * LANES,)  int8: each lane's profile's floor, plus ZERO
    target_floors (targets,)       int8
    carries                        LANES int8 for the longest target and TILE more residues, all ZERO; they stay so
    """
    first = 0
    while first < len(starts):
        stop = first
        residues = 0
        while stop < len(starts) and residues < TILE:
            residues += lengths[stop]
            stop += 1
        for block in range(len(packed.scores)):
            carried = 0
            for target in range(first, stop):
                sequence = codes[starts[target] : starts[target] + lengths[target]]
                found = _best_diagonals(packed.scores[block], packed.registers, sequence, carries[carried:])
                carried += len(sequence) * LANES
                floor = saturating_add(load(lane_floors, block * LANES, LANES), splat(target_floors[target], LANES))
                passing = simd.lane_bits(found >= floor)
                while passing:
                    lane = simd.trailing_zeros(passing)
                    passing &= passing - 1
                    profile = packed.profile_of_lane[block * LANES + lane]
                    if profile >= 0:
                        best[profile, target] = max(best[profile, target], signed(simd.pick(found, lane)) - ZERO)
        first = stop
