"""Posterior means under a mixture of Dirichlet distributions (Sjölander et al. 1996, Comput Appl Biosci 12:327)."""

import math

import numpy as np

from seqhmm.kernels.compiler.jit import kernel


@kernel
def posterior_means(
    counts: np.ndarray,
    scale: float,
    log_q: np.ndarray,
    alpha: np.ndarray,
    log_gamma_alpha: np.ndarray,
    pi: np.ndarray,
    means: np.ndarray,
) -> None:
    """Estimate a distribution from each row of counts times `scale`.

    counts          (n, K)
    log_q           (J,)    ln of each component's coefficient, times Gamma of the sum of its parameters
    alpha           (J, K)  the parameters
    log_gamma_alpha (J, K)  ln Gamma of them
    pi              (J,)    scratch, for the components' posteriors
    means           (n, K)  receives the distributions
    """
    components, letters = alpha.shape
    for row in range(len(counts)):
        best = -math.inf
        for j in range(components):
            total = 0.0
            log_pi = log_q[j]
            for x in range(letters):
                value = alpha[j, x] + scale * counts[row, x]
                total += value
                if counts[row, x] > 0:
                    log_pi += math.lgamma(value) - log_gamma_alpha[j, x]
            pi[j] = log_pi - math.lgamma(total)
            best = max(best, pi[j])
        for x in range(letters):
            means[row, x] = 0.0
        evidence = 0.0
        for j in range(components):
            share = math.exp(pi[j] - best)
            evidence += share
            total = 0.0
            for x in range(letters):
                total += alpha[j, x] + scale * counts[row, x]
            for x in range(letters):
                means[row, x] += share / total * (alpha[j, x] + scale * counts[row, x])
        for x in range(letters):
            means[row, x] /= evidence
