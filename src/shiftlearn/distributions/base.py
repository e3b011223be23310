"""The interface of every distribution."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import wraps

import numpy as np
from numpy.typing import ArrayLike

from shiftlearn.core.bits import Array, Bits, Rng, as_array, as_bits, as_rows
from shiftlearn.core.errors import InputError
from shiftlearn.core.limits import require_inputs
from shiftlearn.core.storable import Storable


class Distribution(Storable, ABC):
    """A distribution over rows of `d` bits.

    A subclass sets `d` and defines `sample`. Exact probabilities also need `log_mass`.
    """

    d: int

    def __init__(self, d: int | None = None) -> None:
        if d is not None:
            require_inputs(d)
            self.d = d

    def __init_subclass__(cls) -> None:
        if "sample" in vars(cls) and not cls.__module__.startswith("shiftlearn."):
            cls.sample = _checking(cls.sample)  # type: ignore[method-assign]

    def __repr__(self) -> str:
        return f"<{type(self).__name__} over {self.d} bits>"

    @abstractmethod
    def sample(self, n: int, rng: Rng) -> Bits:
        """n independent rows."""

    def log_mass(self, x: Bits) -> Array:
        """The logarithm of each valid row's probability, which does not underflow at large d."""
        raise InputError(f"this needs exact probabilities. Define {type(self).__name__}.log_mass.")

    def probability(self, x: ArrayLike) -> Array:
        """The exact probability of each row."""
        probabilities: Array = np.exp(self.log_mass(as_rows(x, self.d)))
        return probabilities


def _checking(sample: Callable[..., ArrayLike]) -> Callable[..., Bits]:
    """Kernels trust the type and shape of rows, so a user's are checked."""

    @wraps(sample)
    def checked(self: Distribution, n: int, rng: Rng) -> Bits:
        name = f"{type(self).__name__}.sample"
        rows = as_bits(sample(self, n, rng), f"the rows that {name} returns")
        if rows.shape != (n, self.d):
            raise InputError(f"{name} must return shape ({n}, {self.d}), not {rows.shape}")
        return rows

    return checked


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
