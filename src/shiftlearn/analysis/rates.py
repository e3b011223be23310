"""Confidence limits on a rate, and a test of two."""

import numpy as np
from numpy.typing import ArrayLike

from shiftlearn.core.bits import Array


def clopper_pearson(count: int, n: int, tail: float) -> tuple[float, float]:
    """The limits after `count` events in n trials, each of which fails with chance `tail`."""
    from scipy.special import betaincinv

    low = betaincinv(count, n - count + 1, tail) if count else 0.0
    high = betaincinv(count + 1, n - count, 1 - tail) if count < n else 1.0
    return float(low), float(high)


def fisher_test(k: ArrayLike, m: ArrayLike, other_k: ArrayLike, other_m: ArrayLike) -> Array:
    """The p-values of Fisher's exact test that each rate k/m exceeds the other."""
    # Importing scipy.stats for this took 0.6 s, a quarter of a small fit. A test compares the two.
    from scipy.special import gammaln

    log_factorial = gammaln(1 + np.arange(1 + np.max(np.add(m, other_m))))

    def log_ways(n: int, chosen: Array | int) -> Array:
        return np.asarray(log_factorial[n] - log_factorial[chosen] - log_factorial[n - chosen])

    def p_value(k: int, m: int, other_k: int, other_m: int) -> float:
        ones = k + other_k
        tail = np.arange(k, min(m, ones) + 1)
        logs = log_ways(m, tail) + log_ways(other_m, ones - tail) - log_ways(m + other_m, ones)
        return float(np.exp(logs).sum())

    return np.asarray(np.vectorize(p_value, otypes=[float])(k, m, other_k, other_m))
