"""P-values from the package, and independent ways to know them."""

import math

import numpy as np

import seqhmm
from seqhmm.models.matrices import full_transition_matrix


def p_values(model, sequences, **options):
    return seqhmm.score(model, sequences, p_values=True, force_alphabet=True, **options)["p_value"].to_numpy()


def null_sequences(model, count, length, seed=0):
    """Drawn here, not by the sampler under test. The only null of its own that a model may have is `cpg`'s."""
    rng, alphabet = np.random.default_rng(seed), model.alphabet
    codes = rng.choice(alphabet.size, (length, count), p=alphabet.background[: alphabet.size]).astype(np.uint8)
    if model.null:
        steps = np.cumsum(full_transition_matrix(model.null)[:4, :3], axis=1)
        for i in range(1, length):
            codes[i] = (rng.random(count)[:, None] > steps[codes[i - 1]]).sum(axis=1)
    return [row.tobytes() for row in np.frombuffer("".join(alphabet.symbols).encode(), np.uint8)[codes.T]]


def binomial_tail(n, k):
    terms = [math.lgamma(n + 1) - math.lgamma(i + 1) - math.lgamma(n - i + 1) for i in range(k, n + 1)]
    return np.logaddexp.reduce(terms) - n * math.log(2)
