"""A user's callable, as a function."""

from collections.abc import Callable

from numpy.typing import ArrayLike

from shiftlearn.core.bits import Bits
from shiftlearn.functions.base import BooleanFunction, users_labels


class BlackBox(BooleanFunction):
    """Calls `function` on an (n, d) array of bits, and checks that it returns n bits."""

    def __init__(self, function: Callable[[Bits], ArrayLike], d: int) -> None:
        super().__init__(d)
        self.function = function

    def evaluate(self, x: Bits) -> Bits:
        return users_labels(self.function, x, getattr(self.function, "__name__", "the callable"))
