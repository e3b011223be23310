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
    from scipy.stats import hypergeom

    tails = hypergeom.sf(np.subtract(k, 1), np.add(m, other_m), np.add(k, other_k), m)
    return np.asarray(np.nan_to_num(tails, nan=1.0))  # no rows, no evidence
