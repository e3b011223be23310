"""L1 polynomial regression by statistical queries, rounded at the best threshold."""

import math
from itertools import combinations

import numpy as np

from shiftlearn.core.bits import Array
from shiftlearn.core.limits import require_memory
from shiftlearn.functions.decision_list import PolynomialThreshold, products
from shiftlearn.functions.netlist import FALSE, TRUE
from shiftlearn.oracles.statistical import StatisticalOracle

_STEP = 0.5
_UNIT = 1024  # weights are rounded to multiples of 1 / _UNIT
_WANTED = np.array([-1.0, 1.0])  # the polynomial's goal at the labels 0 and 1


def chebyshev_degree(radius: int, error: float) -> int:
    """A degree at which some polynomial is 1 at 0 and within `error` of 0 on 1, ..., radius."""
    if radius <= 1:
        return radius
    return min(radius, math.ceil(math.acosh(1 / error) / math.acosh((radius + 1) / (radius - 1))))


def monomial_count(literals: int, degree: int) -> int:
    return sum(math.comb(literals, size) for size in range(degree + 1))


def regress(
    oracle: StatisticalOracle,
    literals: list[int],
    degree: int,
    *,
    steps: int = 100,
    cuts: int = 16,
    bound: float = 4.0,
) -> tuple[PolynomialThreshold, float]:
    """A threshold of a polynomial in the literals, and the mass that it gets wrong.

    AdaGrad minimises E|p(x) - (2y - 1)| over coefficients within `bound`, at one query for each
    monomial and step. One more batch picks the best of `cuts` thresholds and the two constants.
    """
    require_memory(200 * monomial_count(len(literals), degree), "the regression's monomials")
    monomials = np.array(
        [
            (*chosen, *[TRUE] * (max(degree, 1) - size))
            for size in range(degree + 1)
            for chosen in combinations(literals, size)
        ]
    )

    def features(x: Array) -> Array:
        require_memory(10 * len(x) * len(monomials), "the regression's features")
        return products(x, monomials)

    linear = oracle.mapped(features, len(monomials))
    weights = _descend(linear, steps if degree else 0, bound)
    thresholds = np.ceil(_UNIT * ((2 * np.arange(cuts) + 1) / cuts - 1))
    # The constants come first, so that they win ties; after them, the cuts nearest to 0.
    thresholds = np.array([np.inf, -np.inf, *sorted(thresholds, key=abs)])
    negative, positive = linear.by_label(lambda f: (f @ weights)[:, None] >= thresholds)
    errors = negative + positive[1] - positive
    best = int(errors.argmin())
    if best < 2:
        rule = PolynomialThreshold.of_literal(oracle.d, (FALSE, TRUE)[best])
    else:
        whole = weights.astype(np.int64)
        rule = PolynomialThreshold(oracle.d, monomials, whole, int(thresholds[best]))
    return rule, max(0.0, float(errors[best]))


def _descend(linear: StatisticalOracle, steps: int, bound: float) -> Array:
    """The mean of the last half of the iterates, in whole units."""
    weights, squares, total = np.zeros((3, linear.d))

    def residual_signs(features: Array) -> Array:
        return np.asarray(np.sign((features @ weights)[:, None] - _WANTED))

    for step in range(steps):
        slope = linear.moments(residual_signs)
        squares += slope * slope
        weights -= _STEP * slope / (np.sqrt(squares) + linear.tolerance)
        np.minimum(np.maximum(weights, -bound, out=weights), bound, out=weights)
        if step >= steps // 2:
            total += weights
    return np.asarray(np.rint(total * _UNIT / max(1, steps - steps // 2)))
