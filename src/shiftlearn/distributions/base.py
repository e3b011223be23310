"""The interface of every distribution."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import ArrayLike

from shiftlearn.core.bits import Array, Bits, Rng, as_array, as_rows
from shiftlearn.core.errors import InputError
from shiftlearn.core.storable import Storable


class Distribution(Storable, ABC):
    """A distribution over rows of `d` bits."""

    d: int

    def __repr__(self) -> str:
        return f"<{type(self).__name__} over {self.d} bits>"

    @abstractmethod
    def sample(self, n: int, rng: Rng) -> Bits:
        """n independent rows."""

    @abstractmethod
    def log_mass(self, x: Bits) -> Array:
        """The logarithm of each valid row's probability, which does not underflow at large d."""

    def probability(self, x: ArrayLike) -> Array:
        """The exact probability of each row."""
        probabilities: Array = np.exp(self.log_mass(as_rows(x, self.d)))
        return probabilities


def normalised(weights: ArrayLike, count: int, what: str) -> Array:
    """`count` checked weights, scaled to add up to 1."""
    values = as_array(weights, what).astype(np.float64)
    if values.shape != (count,):
        raise InputError(f"{what} must be a list of {count} numbers")
    if not np.isfinite(values).all() or (values < 0).any() or not values.sum() > 0:
        raise InputError(f"{what} must be finite, at least 0 and not all 0")
    # Scaling weights that are already scaled would change their last bits on every reload.
    return values if abs(values.sum() - 1) < 1e-12 else values / values.sum()


def log(values: ArrayLike) -> Array:
    """The logarithm, with no warning about log 0."""
    with np.errstate(divide="ignore"):
        logs: Array = np.log(values)
    return logs
