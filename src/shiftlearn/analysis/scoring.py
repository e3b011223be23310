"""Scoring a function against the noise-free target."""

import numpy as np

from shiftlearn.core.bits import Array, Bits, bits_of, seeded, signs
from shiftlearn.core.errors import InputError, notice
from shiftlearn.core.limits import require_memory
from shiftlearn.distributions.base import Distribution
from shiftlearn.functions.base import BooleanFunction, Function

TEST_ROWS = 8192
CONVERGENCE_MARGIN = 0.01
MOST_CLEAN_ERROR = 0.02  # near noise 0.5, even chance is within the margin
_NEARLY_CONSTANT = 0.05


class HeldOut:
    """Rows from the test distribution, with their noise-free labels.

    For labels that are numbers, an error is a mean square over their `variance`.
    """

    def __init__(self, target: Function, distribution: Distribution, seed: int) -> None:
        require_memory(2 * TEST_ROWS * target.d, "the test set")
        self.x = distribution.sample(TEST_ROWS, seeded(seed, "test"))
        self.y = target.evaluate(self.x)
        self.variance = variance_of(target, self.y)
        self.constant_error = 1.0 if self.variance else float(min(self.y.mean(), 1 - self.y.mean()))

    def clean_error(self, predictions: Bits) -> float:
        return float(np.mean(predictions != self.y))

    def error(self, scores: Array) -> float:
        """The clean error of a network's outputs."""
        return float(np.mean(row_errors(scores, self.y, self.variance)))

    def warn_if_nearly_constant(self) -> None:
        if self.constant_error < _NEARLY_CONSTANT:
            notice(
                "the target is nearly constant on the test distribution: a constant has a clean "
                f"error of {self.constant_error:.4f}, so a low error shows little. "
                "Consider another test distribution."
            )


def variance_of(target: Function, labels: Array) -> float | None:
    """What a squared error is measured against, or None if the labels are bits."""
    if isinstance(target, BooleanFunction):
        return None
    if not np.ptp(labels) > 0:
        raise InputError(
            "the target is constant on the test distribution, so an error relative to its "
            "variance has no meaning. Choose another test distribution."
        )
    return float(labels.var())


def wanted_outputs(labels: Array) -> Array:
    """What a network should give: the signs of bits, and numbers as they are."""
    return signs(labels, np.float32) if labels.dtype == np.uint8 else labels.astype(np.float32)


def row_errors(scores: Array, labels: Array, variance: float | None) -> Array:
    errors: Array = np.square(scores - labels) / variance if variance else bits_of(scores) != labels
    return errors


def noisy_error(clean_error: float, noise: float, variance: float | None = None) -> float:
    return clean_error + noise**2 / variance if variance else noise + (1 - 2 * noise) * clean_error


def has_converged(clean_error: float, noise: float, variance: float | None = None) -> bool:
    """Whether the test error is within the margin of the best possible, and the clean one small."""
    best = noisy_error(0, noise, variance)
    near = noisy_error(clean_error, noise, variance) <= best + CONVERGENCE_MARGIN
    return near and clean_error <= MOST_CLEAN_ERROR
