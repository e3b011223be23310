"""Formulas for both sides of the separation, as base-2 logarithms. Nothing here is measured."""

import math

import numpy as np

from shiftlearn.core.bits import Array


def learner_cost(m: Array) -> Array:
    """A model of the complete search on one block: its paths times its monomials.

    It takes the best heaviness threshold, and charges nothing for iterations or boosting.
    """
    from scipy.special import betaln

    width, eta = m[:, None] ** 2.0, 0.01 / m[:, None]
    theta = np.exp(np.linspace(0, 1, 400) * np.log(1 / width))
    paths = np.ceil(np.log(4 / eta) / theta) * np.log2(2 * width + 1)
    radius = np.maximum(2, np.floor(2 * theta * width))
    # acosh((R + 1) / (R - 1)), in a form that keeps its digits at large R.
    growth = 2 * np.arctanh(1 / np.sqrt(radius))
    degree = np.minimum(np.minimum(radius, np.ceil(np.arccosh(8 / eta) / growth)), width / 2)
    monomials = -(np.log(width + 1) + betaln(width - degree + 1, degree + 1)) / math.log(2)
    return np.asarray((paths + monomials).min(axis=1))


def dimension_at_most(m: Array) -> Array:
    """(m² + 1)^m, the number of tensor features."""
    return np.asarray(m * np.log2(m**2.0 + 1))


def dimension_if_constant_is_one(m: Array) -> Array:
    """2^m. The theorem gives 2^(cm) for a constant c that it does not state."""
    return m
