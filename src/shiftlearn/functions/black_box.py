"""A user's callable, as a function."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from shiftlearn.core.bits import Array, Bits
from shiftlearn.core.errors import InputError
from shiftlearn.functions.base import BooleanFunction, RealFunction, users_labels, users_numbers


class BlackBox(BooleanFunction):
    """Calls `function` on an (n, d) array of bits, and checks that it returns n bits."""

    def __init__(self, function: Callable[[Bits], ArrayLike], d: int) -> None:
        super().__init__(d)
        self.function = function

    def evaluate(self, x: Bits) -> Bits:
        return users_labels(self.function, x, getattr(self.function, "__name__", "the callable"))


class RealBlackBox(RealFunction):
    """The same for a callable that returns numbers."""

    def __init__(self, function: Callable[[Bits], ArrayLike], d: int) -> None:
        super().__init__(d)
        self.function = function

    def answers(self, x: Bits) -> Array:
        name = getattr(self.function, "__name__", "the callable")
        if not np.isfinite(labels := users_numbers(self.function, x, name)).all():
            raise InputError(f"the labels that {name} returns must be finite numbers")
        return labels

    def evaluate(self, x: Bits) -> Array:
        return self.answers(x).astype(np.float64)
