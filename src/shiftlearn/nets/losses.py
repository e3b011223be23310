"""Losses of an output f against a label's sign y. Each gives its values and its slopes in f."""

import numpy as np

from shiftlearn.core.bits import Array


def square(f: Array, y: Array) -> tuple[Array, Array]:
    """(f - y)², with no factor of a half."""
    return (f - y) ** 2, 2 * (f - y)


def hinge(f: Array, y: Array) -> tuple[Array, Array]:
    """max(0, 1 - yf)."""
    return np.maximum(0, 1 - y * f), -y * (y * f < 1)


def logistic(f: Array, y: Array) -> tuple[Array, Array]:
    """ln(1 + exp(-yf))."""
    return np.logaddexp(0, -y * f), -y * np.exp(-np.logaddexp(0, y * f))


def covariance(f: Array, y: Array) -> tuple[Array, Array]:
    """(1 - yȳ) max(0, 1 - yf), with ȳ the batch's mean label.

    This is Definition D.3 with c = 1, the largest c that no batch can give a negative weight.
    """
    values, slopes = hinge(f, y)
    weights = 1 - y * y.mean()
    return weights * values, weights * slopes


LOSSES = {"square": square, "hinge": hinge, "logistic": logistic, "covariance": covariance}
