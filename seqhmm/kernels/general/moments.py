"""One residue more in E[S^n exp(power * S)] for n = 0, 1, 2, where S is a sum over the k-mers of a Markov chain.

This is the Forward algorithm over all sequences at once, with contexts for states. Plain twin: enumeration.
"""

import numpy as np

from seqhmm.kernels.compiler.jit import inline, kernel
from seqhmm.kernels.compiler.simd import fma, get, load, splat, store, total


@inline
def _with_term(sums: tuple, moments: tuple, weight: float, score: float) -> tuple:
    """Add to `sums` the moments of sequences that gain this weight and score."""
    mass, first, second = moments
    new_first = fma(score, mass, first)
    new_second = fma(score, first + new_first, second)
    return fma(weight, mass, sums[0]), fma(weight, new_first, sums[1]), fma(weight, new_second, sums[2])


@kernel
def advance(step: tuple, end: tuple, lanes: tuple, scale: float, before: np.ndarray, after: np.ndarray) -> tuple:
    """Extend every sequence by a letter, and return the three moments of all that end there.

    step           weights and scores, each (k-mers,)
    end            likewise, each (contexts,)
    lanes          as many items as divide the number of letters
    scale          a factor that keeps the moments in range
    before, after  (contexts / lanes, 3, lanes) the moments by the last context; whole rows would collide in the cache
    """
    weights, scores = step
    end_weights, end_scores = end
    width = len(lanes)
    contexts = len(end_weights)
    letters = len(weights) // contexts
    stems = contexts // letters  # a stem is a context without its oldest letter
    zero = splat(0.0, lanes)
    factor = splat(scale, lanes)
    ended = zero, zero, zero
    for first_letter in range(0, letters, width):
        for stem in range(stems):
            target = stem * letters + first_letter
            sums = zero, zero, zero
            for oldest in range(letters):
                context = oldest * stems + stem
                source = 3 * context - 2 * (context % width)
                kmer = oldest * contexts + target
                moments = (
                    splat(get(before, source), lanes),
                    splat(get(before, source + width), lanes),
                    splat(get(before, source + 2 * width), lanes),
                )
                sums = _with_term(sums, moments, load(weights, kmer, lanes), load(scores, kmer, lanes))
            sums = sums[0] * factor, sums[1] * factor, sums[2] * factor
            store(after, 3 * target, sums[0])
            store(after, 3 * target + width, sums[1])
            store(after, 3 * target + 2 * width, sums[2])
            ended = _with_term(ended, sums, load(end_weights, target, lanes), load(end_scores, target, lanes))
    return total(ended[0]), total(ended[1]), total(ended[2])
