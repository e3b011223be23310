"""Scoring a function against the noise-free target."""

import numpy as np

from shiftlearn.core.bits import Bits, seeded
from shiftlearn.core.errors import notice
from shiftlearn.core.limits import require_memory
from shiftlearn.distributions.base import Distribution
from shiftlearn.functions.base import BooleanFunction

TEST_ROWS = 8192
CONVERGENCE_MARGIN = 0.01
_NEARLY_CONSTANT = 0.05


class HeldOut:
    """Rows from the test distribution, with their noise-free labels."""

    def __init__(self, target: BooleanFunction, distribution: Distribution, seed: int) -> None:
        require_memory(2 * TEST_ROWS * target.d, "the test set")
        self.x = distribution.sample(TEST_ROWS, seeded(seed, "test"))
        self.y = target.evaluate(self.x)
        self.constant_error = float(min(self.y.mean(), 1 - self.y.mean()))

    def clean_error(self, predictions: Bits) -> float:
        return float(np.mean(predictions != self.y))

    def warn_if_nearly_constant(self) -> None:
        if self.constant_error < _NEARLY_CONSTANT:
            notice(
                "the target is nearly constant on the test distribution: a constant has a clean "
                f"error of {self.constant_error:.4f}, so a low error shows little. "
                "Consider another test distribution."
            )


def noisy_error(clean_error: float, noise: float) -> float:
    return noise + (1 - 2 * noise) * clean_error


def has_converged(clean_error: float, noise: float) -> bool:
    return noisy_error(clean_error, noise) <= noise + CONVERGENCE_MARGIN
