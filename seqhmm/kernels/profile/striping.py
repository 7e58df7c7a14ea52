"""Profiles laid out for the vector kernels of Forward (Farrar 2007, Bioinformatics 23:156).

Of Q vectors, node k (from 0) sits in lane k // Q of vector k % Q, so only the first vector of a row needs values from
another lane. Every state is stored times a constant of its own, chosen so that M->M, M->I, M->D and the exit cost no
multiplication; exits through delete states are part of the match state's constant. A row of Forward is then

    m_k      = odds_k(x) * (onward'_{k-1} + B' * ENTRY_k)          primes mark the row before
    i_k      = m'_k + i'_k * I_LOOP_k
    d_{k+1}  = m_k + d_k * D_STEP_k
    onward_k = m_k + i_k * FROM_I_k + d_k * FROM_D_k
    E        = sum of m_k

The delete chain is linear: each lane runs its own from zero, and what should have entered from the lanes before is
added during the next row, through the products in CARRY.
"""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from seqhmm.kernels.compiler.jit import inline, kernel
from seqhmm.kernels.compiler.simd import REGISTER_BYTES, get, put
from seqhmm.kernels.constants import DD, DM, II, IM, MD, MI, MM

W = REGISTER_BYTES // 4  # lanes of float32

# The vectors of weights for each of the Q positions in a stripe.
CARRY, ENTRY, FROM_I, FROM_D, I_LOOP, D_STEP = range(6)
WEIGHTS = 6
# After them comes one more such set: D_STEP multiplied over 1, 2, 4 and 8 whole lanes, and the last CARRY.
OVER_1_LANE, OVER_2_LANES, OVER_4_LANES, OVER_8_LANES, LAST_CARRY = range(5)

SMALLEST_TRANSITION = 1e-12  # the layout divides by MM and MD, so it raises smaller ones to this
_NEGLIGIBLE_IN_FLOAT32 = 1e-25  # a deletion this unlikely is far below leaving the profile and entering it again
_NEGLIGIBLE_IN_FLOAT64 = 1e-200


class StripedProfile(NamedTuple):
    """One profile of M nodes, in Q vectors."""

    weights: np.ndarray  # (Q + 1, WEIGHTS, W)
    odds: np.ndarray  # (codes, Q, W), flat
    transitions: np.ndarray  # (M + 1, 7), as in the model
    entry: np.ndarray  # (M,), the probability of B->M_k in local modes
    exits: np.ndarray  # (M,), the weight of all ways from M_k to E, which is its constant


class StripedProfiles(NamedTuple):
    """The same arrays for a group of profiles, end to end."""

    weights: np.ndarray
    odds: np.ndarray  # with as many vectors for each profile as `weights` has
    transitions: np.ndarray
    entry: np.ndarray
    exits: np.ndarray
    first_node: np.ndarray  # of each profile, and then the number of all nodes
    first_vector: np.ndarray  # likewise, in `weights`


@register_jitable
def negligible(float_bytes: int) -> float:
    """Give the weight below which a run of deletions counts as impossible, so that no product is subnormal."""
    return _NEGLIGIBLE_IN_FLOAT32 if float_bytes == 4 else _NEGLIGIBLE_IN_FLOAT64


@inline
def select_profile(group: StripedProfiles, number: int) -> StripedProfile:
    """Give one profile's part of the arrays."""
    first_node, stop_node = group.first_node[number], group.first_node[number + 1]
    first_vector, stop_vector = group.first_vector[number], group.first_vector[number + 1]
    odds_per_vector = len(group.odds) // len(group.weights)
    return StripedProfile(
        group.weights[first_vector:stop_vector],
        group.odds[first_vector * odds_per_vector : (stop_vector - 1) * odds_per_vector],
        group.transitions[first_node + number : stop_node + number + 1],
        group.entry[first_node:stop_node],
        group.exits[first_node:stop_node],
    )


@inline
def transition(profile: StripedProfile, k: int, which: int) -> float:
    """Give a transition of node k (from 1) as the layout takes it."""
    return max(np.float64(profile.transitions[k, which]), SMALLEST_TRANSITION)


@inline
def _local_ends(profile: StripedProfile) -> None:
    """Fill `entry`, which spreads each node's occupancy over all fragments, and `exits`."""
    t = profile.transitions
    nodes = len(profile.entry)
    occupancy = 1.0
    fragments = 0.0
    for k in range(nodes):
        occupancy = occupancy * (np.float64(t[k, MM]) + t[k, MI]) + (1 - occupancy) * t[k, DM]
        profile.entry[k] = occupancy
        fragments += occupancy * (nodes - k)
    for k in range(nodes):
        profile.entry[k] = profile.entry[k] / fragments if fragments else 0.0
    through_delete = 0.0  # all ways out of D_{k+1}
    for k in range(nodes, 0, -1):
        profile.exits[k - 1] = 1 + t[k, MD] * through_delete
        through_delete = 1 + t[k, DD] * through_delete


@inline
def _stripe_nodes(profile: StripedProfile, odds: np.ndarray, first_node: int, lanes: int) -> None:
    t, weights, exits = profile.transitions, profile.weights, profile.exits
    nodes = len(exits)
    vectors = len(weights) - 1
    for k in range(1, nodes + 1):
        lane, v = divmod(k - 1, vectors)
        onward_constant = exits[k - 2] / transition(profile, k - 1, MM) if k > 1 else 1.0  # of the node before
        weights[v, ENTRY, lane] = profile.entry[k - 1] * onward_constant
        to_match = exits[k - 1] / onward_constant
        for code in range(len(odds)):
            unstriped = get(odds, code * odds.shape[1] + first_node + k - 1)
            put(profile.odds, (code * vectors + v) * lanes + lane, unstriped * to_match)
        if k < nodes:
            to_delete = exits[k - 1] * transition(profile, k - 1, MD) / exits[k - 2] if k > 1 else 0.0
            weights[v, FROM_I, lane] = np.float64(t[k, IM]) * t[k, MI] / transition(profile, k, MM)
            weights[v, I_LOOP, lane] = t[k, II]
            weights[v, FROM_D, lane] = to_delete * t[k, DM] / transition(profile, k, MM)
            weights[v, D_STEP, lane] = to_delete * t[k, DD] / transition(profile, k, MD)


@inline
def _multiply_deletions(weights: np.ndarray) -> None:
    """Fill in the products of D_STEP along each lane, and across lanes."""
    vectors = len(weights) - 1
    smallest = negligible(weights.itemsize)
    for lane in range(weights.shape[2]):
        product = 1.0
        for v in range(vectors):
            weights[v + 1, CARRY if v + 1 < vectors else LAST_CARRY, lane] = product * weights[v, FROM_D, lane]
            product *= weights[v, D_STEP, lane]
            if product <= smallest:
                product = 0.0
        weights[vectors, OVER_1_LANE, lane] = product
        for level in range(OVER_2_LANES, OVER_8_LANES + 1):
            half = 1 << (level - 1)
            product *= weights[vectors, level - 1, lane - half] if lane >= half else 0.0
            weights[vectors, level, lane] = product if product > smallest else 0.0


@kernel
def stripe(group: StripedProfiles, odds: np.ndarray, has_ends: bool) -> None:
    """Fill a group, whose weights and odds are zero, from its transitions and the match odds (codes, all nodes).

    Unless it `has_ends` already, its entries and exits become those of the local modes.
    """
    for number in range(len(group.first_node) - 1):
        profile = select_profile(group, number)
        if not has_ends:
            _local_ends(profile)
        _stripe_nodes(profile, odds, group.first_node[number], group.weights.shape[2])
        _multiply_deletions(profile.weights)


@kernel
def stripe_side_by_side(
    group: StripedProfiles,
    odds: np.ndarray,
    numbers: np.ndarray,
    first_lanes: np.ndarray,
    weights: np.ndarray,
    striped_odds: np.ndarray,
) -> None:
    """Lay some profiles of a filled group out again, in one very wide stripe of Q vectors, each from its own lane on.

    weights (Q + 1, WEIGHTS, lanes) and striped_odds (codes, Q, lanes; flat) are zero. This is how a GPU takes them.
    """
    for i, number in enumerate(numbers):
        own = select_profile(group, number)
        lane = first_lanes[i]
        placed = StripedProfile(weights[:, :, lane:], striped_odds[lane:], own.transitions, own.entry, own.exits)
        _stripe_nodes(placed, odds, group.first_node[number], weights.shape[2])
    _multiply_deletions(weights)
