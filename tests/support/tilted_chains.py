"""Tails of a chain's score by importance sampling. Any proposal is right on average; a tilted one is quick."""

import math

import numpy as np

import seqhmm
from seqhmm.engines.general.cumulants import cumulants
from seqhmm.significance.chains import ChainPair

_LETTERS = np.frombuffer(b"ACGT", np.uint8)
_BISECTIONS = 14
_SETTLING_PERIODS = 40


def tilted_mean(chain, power, length):
    found = cumulants(chain, power)
    return found.at(np.array([length]))[1, 0] if found else math.inf


def _power_for(chain, score, length):
    low, high = 0, 4
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        low, high = (middle, high) if tilted_mean(chain, middle, length) < score else (low, middle)
    return low


def _proposals(chain, power):
    """The tilted chain's tables, each letter weighted by the worth of the context that it leads to."""
    weights = [(step.probabilities * np.exp(power * step.scores)).reshape(-1, 4) for step in chain.steps]
    worths = np.ones(len(weights[0]))
    tables = {}
    for turn in [*reversed(range(len(weights)))] * _SETTLING_PERIODS:
        table = weights[turn] * np.resize(worths / worths.max(), weights[turn].shape)
        worths = table.sum(axis=1)
        tables[turn] = table / worths[:, None]
    return tables


def _draw(rng, chain, power, count, length):
    """Return sequences, and ln of each one's probability under the null over that under the proposal."""
    tables = _proposals(chain, power)
    bounds = {turn: table.cumsum(axis=1)[:, :3].copy() for turn, table in tables.items()}
    first = chain.start.probabilities
    context = rng.choice(len(first), count, p=first / first.sum())
    codes = np.empty((length, count), np.uint8)
    codes[: chain.order] = np.unravel_index(context, (4,) * chain.order)
    log_weights = np.full(count, math.log(first.sum()))
    for position in range(chain.order, length):
        turn = (position - chain.order) % len(tables)
        codes[position] = (rng.random((count, 1)) > bounds[turn][context]).sum(axis=1)
        kmer = 4 * context + codes[position]
        log_weights += np.log(chain.steps[turn].probabilities[kmer] / tables[turn].ravel()[kmer])
        context = kmer % len(first)
    return [row.tobytes() for row in _LETTERS[codes.T]], log_weights


def sampled_log_tail(model, null, score, length, strand, count=3000):
    """Estimate ln P(a null sequence scores at least so many nats), with draws towards each strand that counts."""
    rng = np.random.default_rng(0)
    pair = ChainPair.of(model, null)
    chains = [pair.plus(), pair.minus()] if strand == "best" else [pair.plus()]
    logs = []
    for side, chain in enumerate(chains):
        sequences, log_weights = _draw(rng, chain, _power_for(chain, score, length), count, length)
        bits = seqhmm.score(model, sequences, null=null, strand="both", force_alphabet=True)["bits"].to_numpy()
        reaches = bits.reshape(-1, 2)[:, : len(chains)] * math.log(2) >= score
        hits = reaches[:, side]
        logs.append(log_weights[hits] - np.log(reaches[hits].sum(axis=1)))
    return np.logaddexp.reduce(np.concatenate(logs)) - math.log(count)
