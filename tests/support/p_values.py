"""P-values from the package, and independent ways to know them."""

import math

import numpy as np

import seqhmm
from seqhmm.models.matrices import full_transition_matrix

_DRAWN_AT_ONCE = 1 << 16


def p_values(model, sequences, **options):
    return seqhmm.score(model, sequences, p_values=True, force_alphabet=True, **options)["p_value"].to_numpy()


def _draw(rng, probabilities, count):
    """Draw what `rng.choice` would, in a fraction of its time."""
    codes = np.zeros(count, np.uint8)
    for first in range(0, count, _DRAWN_AT_ONCE):
        part = codes[first : first + _DRAWN_AT_ONCE]
        uniform = rng.random(len(part))
        for bound in np.cumsum(probabilities)[:-1]:
            part += uniform >= bound
    return codes


def null_sequences(model, count, length, seed=0):
    """Drawn here, not by the sampler under test. The only null of its own that a model may have is `cpg`'s."""
    rng, alphabet = np.random.default_rng(seed), model.alphabet
    codes = _draw(rng, alphabet.background[: alphabet.size], length * count).reshape(length, count)
    if model.null:
        steps = np.cumsum(full_transition_matrix(model.null)[:4, :3], axis=1)
        for i in range(1, length):
            uniform = rng.random(count)
            codes[i] = sum(uniform > bounds.take(codes[i - 1]) for bounds in steps.T)
    spelling = "".join(alphabet.symbols).encode().ljust(256)
    return [row.tobytes().translate(spelling) for row in codes.T]


def binomial_tail(n, k, terms=None):
    """ln P(at least k heads in n tosses), from all terms or the first so many."""
    logs = [math.lgamma(n + 1) - math.lgamma(i + 1) - math.lgamma(n - i + 1) for i in range(k, n + 1)[:terms]]
    return np.logaddexp.reduce(logs) - n * math.log(2)
