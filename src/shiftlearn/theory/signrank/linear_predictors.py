"""How well a polynomial kernel can do on a finite distribution, when it is shown every label."""

import math
from dataclasses import dataclass

import numpy as np

from shiftlearn.core.bits import Array, Bits

_MAX_DEGREE = 3


@dataclass(frozen=True)
class LinearPredictor:
    degree: int
    features: int
    error: float  # the least that was found: minimising it exactly is NP-hard
    memorises: bool  # whether its features can fit any labels at all on this support


def best_linear_predictors(x: Bits, y: Bits, weights: Array) -> list[LinearPredictor]:
    """Thresholds of polynomials of degree 1, 2, ..., until one makes no error."""
    from scipy.linalg.lapack import dpstrf

    x, first, inverse = np.unique(x, axis=0, return_index=True, return_inverse=True)
    y, weights = y[first], np.bincount(inverse.ravel(), weights)
    signs = 1 - 2.0 * x
    overlap = 1 + signs @ signs.T / x.shape[1]
    predictors = []
    for degree in range(1, _MAX_DEGREE + 1):
        # A pivoted Cholesky factor of the kernel spans the polynomials on the support.
        factor, order, rank, _ = dpstrf(overlap**degree, lower=1, tol=1e-9)
        rows, features = order - 1, np.tril(factor)[:, :rank]
        error = _least_error(features, y[rows], weights[rows])
        count = sum(math.comb(x.shape[1], size) for size in range(degree + 1))
        predictors.append(LinearPredictor(degree, count, error, bool(rank == len(x))))
        if error == 0:
            break
    return predictors


def _least_error(features: Array, y: Bits, weights: Array) -> float:
    """The best threshold of an interpolation, or of a logistic fit and then of a robust one."""
    from scipy.linalg import solve_triangular
    from scipy.optimize import minimize
    from scipy.special import expit

    sign = 2.0 * y - 1
    if features.shape[1] == len(y):
        return _threshold_error(features @ solve_triangular(features, sign, lower=True), y, weights)
    basis = np.linalg.qr(features)[0] * math.sqrt(len(y))
    signed = basis * sign[:, None]

    def loss(coefficients: Array, robust: bool) -> tuple[float, Array]:
        margins = signed @ coefficients
        miss = expit(-margins)
        value, slope = (miss, miss * (1 - miss)) if robust else (np.logaddexp(0, -margins), miss)
        return float(weights @ value), -(weights * slope) @ signed

    coefficients, errors = np.zeros(basis.shape[1]), []
    for robust in (False, True):
        options = {"maxiter": 200, "gtol": 1e-8}
        coefficients = minimize(loss, coefficients, (robust,), "L-BFGS-B", True, options=options).x
        errors.append(_threshold_error(basis @ coefficients, y, weights))
    return min(errors)


def _threshold_error(scores: Array, y: Bits, weights: Array) -> float:
    order = np.argsort(scores)
    missed = np.append(0, np.cumsum((weights * y)[order]))
    admitted = np.append(np.cumsum((weights * (1 - y))[order][::-1])[::-1], 0)
    can_cut = np.concatenate([[True], np.diff(scores[order]) > 0, [True]])
    return float((missed + admitted)[can_cut].min())
