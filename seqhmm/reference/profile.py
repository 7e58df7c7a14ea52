"""The plain recurrences of a profile (Durbin et al., chapter 5), with HMMER's flanking states N, J and C.

They are slow, and are what the kernels in `kernels/profile/` are tested against. `x` is a sequence of codes. Matrices
are indexed [i, k] by residue and node, both from 1. Scores are log-odds over the letters' background, in nats.
"""

from typing import Any, NamedTuple

import numpy as np

from seqhmm.kernels.constants import DD, DM, II, IM, LN2, MD, MI, MM
from seqhmm.models.profile import ProfileDefinition, match_scores
from seqhmm.models.profile_annotation import occupancy

_NONE = -np.inf


class SearchModel(NamedTuple):
    """A profile set up for one mode and one length, in logarithms."""

    s: np.ndarray  # (M + 1, codes): the match scores
    a: np.ndarray  # (M + 1, 7): the transitions; those of nodes 0 and M are impossible
    entry: np.ndarray  # (M + 1,): B->M_k
    exit: np.ndarray  # (M + 1,): M_k->E and D_k->E
    move: float  # N->B, J->B and C->T
    loop: float  # N->N, J->J and C->C
    e_to_j: float
    e_to_c: float


class Matrices(NamedTuple):
    """A value for each state and residue, from row 0 before the first."""

    match: np.ndarray  # (L + 1, M + 2); the columns 0 and M + 1 are impossible
    insert: np.ndarray
    delete: np.ndarray
    n: np.ndarray  # (L + 1,)
    b: np.ndarray
    e: np.ndarray
    j: np.ndarray
    c: np.ndarray


class Posteriors(NamedTuple):
    """The probability that a state emits residue i, and that a domain begins or ends with it."""

    match: np.ndarray
    insert: np.ndarray
    n: np.ndarray
    j: np.ndarray
    c: np.ndarray
    begins: np.ndarray
    ends: np.ndarray


def _impossible(length: int, nodes: int) -> Matrices:
    return Matrices(*np.full((3, length + 1, nodes + 2), _NONE), *np.full((5, length + 1), _NONE))


@np.errstate(divide="ignore")
def search_model(profile: ProfileDefinition, length: int, mode: str = "local") -> SearchModel:
    """Set a profile up as HMMER does for a sequence of this length."""
    nodes = profile.nodes
    a = np.log(profile.transitions.astype(float))
    if "glocal" in mode:
        deleted = [a[0, MD] + a[1 : k - 1, DD].sum() + a[k - 1, DM] for k in range(2, nodes + 1)]
        entry = np.array([np.log(1 - float(profile.transitions[0, MD])), *deleted])
        exits = np.append(np.full(nodes, _NONE), 0)
    else:
        used = occupancy(profile)[-nodes:]
        entry = np.log(used / (np.arange(nodes, 0, -1) @ used))
        exits = np.zeros(nodes + 1)
    a[[0, nodes]] = _NONE
    scores = match_scores(profile.alphabet, profile.match_emissions).T.astype(float)
    scores[np.exp(scores) == 0] = _NONE
    is_multihit = "unihit" not in mode
    flanks = 3 if is_multihit else 2
    return SearchModel(
        s=np.vstack([np.full(scores.shape[1], _NONE), scores]),
        a=a,
        entry=np.append(_NONE, entry),
        exit=exits,
        move=np.log(flanks / (length + flanks)),
        loop=np.log(length / (length + flanks)),
        e_to_j=-LN2 if is_multihit else _NONE,
        e_to_c=-LN2 if is_multihit else 0,
    )


def _fill(model: SearchModel, x: np.ndarray, add: np.ufunc) -> Matrices:
    """Run Forward if `add` sums probabilities, and Viterbi if it takes their maximum."""
    s, a = model.s, model.a
    nodes = len(s) - 1
    k = np.arange(1, nodes + 1)
    f = _impossible(len(x), nodes)
    f.n[0] = 0
    f.b[0] = model.move
    for i in range(1, len(x) + 1):
        into_match = [
            f.b[i - 1] + model.entry[k],
            f.match[i - 1, k - 1] + a[k - 1, MM],
            f.insert[i - 1, k - 1] + a[k - 1, IM],
            f.delete[i - 1, k - 1] + a[k - 1, DM],
        ]
        f.match[i, k] = s[k, x[i - 1]] + add.reduce(into_match)
        f.insert[i, k] = add(f.match[i - 1, k] + a[k, MI], f.insert[i - 1, k] + a[k, II])
        for l in range(2, nodes + 1):
            f.delete[i, l] = add(f.match[i, l - 1] + a[l - 1, MD], f.delete[i, l - 1] + a[l - 1, DD])
        f.e[i] = add.reduce(add(f.match[i, k], f.delete[i, k]) + model.exit[k])
        f.n[i] = f.n[i - 1] + model.loop
        f.j[i] = add(f.j[i - 1] + model.loop, f.e[i] + model.e_to_j)
        f.c[i] = add(f.c[i - 1] + model.loop, f.e[i] + model.e_to_c)
        f.b[i] = add(f.n[i], f.j[i]) + model.move
    return f


def forward(model: SearchModel, x: np.ndarray) -> float:
    """Sum all paths."""
    return _fill(model, x, np.logaddexp).c[-1] + model.move


def viterbi(model: SearchModel, x: np.ndarray) -> float:
    """Score the best path."""
    return _fill(model, x, np.maximum).c[-1] + model.move


def backward(model: SearchModel, x: np.ndarray) -> Matrices:
    """Sum all ways from each state to the end. `n[0]` is Forward's score."""
    s, a = model.s, model.a
    nodes = len(s) - 1
    add = np.logaddexp
    b = _impossible(len(x), nodes)
    b.c[-1] = model.move
    for i in range(len(x), -1, -1):
        next_match = np.full(nodes + 2, _NONE)
        next_insert = np.full(nodes + 2, _NONE)
        if i < len(x):
            next_match[:-1] = s[:, x[i]] + b.match[i + 1, :-1]
            next_insert = b.insert[i + 1]
            b.b[i] = add.reduce(model.entry + next_match[:-1])
            b.n[i] = add(b.n[i + 1] + model.loop, b.b[i] + model.move)
            b.j[i] = add(b.j[i + 1] + model.loop, b.b[i] + model.move)
            b.c[i] = b.c[i + 1] + model.loop
        b.e[i] = add(b.j[i] + model.e_to_j, b.c[i] + model.e_to_c)
        for k in range(nodes, 0, -1):
            ends = b.e[i] + model.exit[k]
            onward, deleted, inserted = next_match[k + 1], b.delete[i, k + 1], next_insert[k]
            b.delete[i, k] = add.reduce([ends, a[k, DM] + onward, a[k, DD] + deleted])
            b.insert[i, k] = add(a[k, IM] + onward, a[k, II] + inserted)
            b.match[i, k] = add.reduce([ends, a[k, MM] + onward, a[k, MI] + inserted, a[k, MD] + deleted])
    return b


def posterior(model: SearchModel, x: np.ndarray) -> Posteriors:
    """Compute f * b / P(x) for every state that emits."""
    f = _fill(model, x, np.logaddexp)
    b = backward(model, x)
    log_p = b.n[0]

    def by_loop(f_flank: np.ndarray, b_flank: np.ndarray) -> np.ndarray:
        return np.append(0, np.exp(f_flank[:-1] + model.loop + b_flank[1:] - log_p))

    return Posteriors(
        match=np.exp(f.match + b.match - log_p),
        insert=np.exp(f.insert + b.insert - log_p),
        n=by_loop(f.n, b.n),
        j=by_loop(f.j, b.j),
        c=by_loop(f.c, b.c),
        begins=np.append(0, np.exp(f.b + b.b - log_p)[:-1]),
        ends=np.exp(f.e + b.e - log_p),
    )


def optimal_accuracy(p: Posteriors) -> float:
    """Find the largest sum of posteriors along a local path with one domain."""
    length, columns = p.match.shape
    best = _impossible(length - 1, columns - 2)
    k = np.arange(1, columns - 1)
    best.n[0] = 0
    for i in range(1, length):
        before = np.max([best.match[i - 1, k - 1], best.insert[i - 1, k - 1], best.delete[i - 1, k - 1]], axis=0)
        best.match[i, k] = p.match[i, k] + np.maximum(before, best.n[i - 1])
        best.insert[i, k] = p.insert[i, k] + np.maximum(best.match[i - 1, k], best.insert[i - 1, k])
        best.delete[i, k] = np.maximum.accumulate(best.match[i, k - 1])
        best.n[i] = best.n[i - 1] + p.n[i]
        best.c[i] = max(best.match[i].max(), best.c[i - 1] + p.c[i])
    return best.c[-1]


def ungapped(model: SearchModel) -> SearchModel:
    """Make the model whose Viterbi is MSV: diagonals only, all equally likely. Without J it is SSV."""
    nodes = len(model.s) - 1
    a = np.full(model.a.shape, _NONE)
    a[1:nodes, MM] = 0
    return model._replace(a=a, entry=np.append(_NONE, np.full(nodes, np.log(2 / (nodes * (nodes + 1))))))


def in_units(model: SearchModel, units_per_bit: int) -> SearchModel:
    """Round a model as the integer filters do. Their loops are free, for which they take 3 nats off the score."""
    unit = LN2 / units_per_bit

    def rounded(nats: Any) -> Any:
        return np.round(nats / unit) * unit

    a = rounded(model.a)
    a[:, II] = np.minimum(a[:, II], -unit)
    return model._replace(s=rounded(model.s), a=a, entry=rounded(model.entry), move=rounded(model.move), loop=0)


def bias(composition_odds: np.ndarray, nodes: int, x: np.ndarray) -> float:
    """Run Forward on HMMER's two states: the background, and one with these odds for each code."""
    stay = np.array([len(x) / (len(x) + 1), nodes / (nodes + 8)])
    a = np.array([[stay[0], 1 - stay[0]], [1 - stay[1], stay[1]]])
    f = np.array([0.999, 0.001])
    log_odds = 0.0
    for code in x:
        f = f * [1, composition_odds[code]]
        log_odds += np.log(f.sum())
        f = f / f.sum() @ a
    return log_odds
