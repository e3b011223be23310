"""A user's callable, as a function."""

import threading
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from shiftlearn.core.bits import Array, Bits, as_bits
from shiftlearn.core.errors import InputError, ShiftlearnError
from shiftlearn.functions.base import BooleanFunction

# Runs share a process, and users' code need not be thread-safe.
_ONE_CALL_AT_A_TIME = threading.RLock()


class BlackBox(BooleanFunction):
    """Calls `function` on an (n, d) array of bits, and checks that it returns n bits."""

    def __init__(self, function: Callable[[Bits], ArrayLike], d: int) -> None:
        super().__init__(d)
        self.function = function

    def evaluate(self, x: Bits) -> Bits:
        name = getattr(self.function, "__name__", "the callable")
        try:
            with _ONE_CALL_AT_A_TIME:
                result = self.function(x.copy())
        except (Exception, SystemExit) as error:
            raise ShiftlearnError(
                f"{name} raised {type(error).__name__} on an array of shape {x.shape}: {error}"
            ) from error
        labels = as_bits(result, f"the labels that {name} returns")
        if labels.shape not in ((len(x),), (len(x), 1)):
            raise InputError(
                f"{name} returned shape {labels.shape} for inputs of shape {x.shape}. "
                f"It takes a whole batch, and must return one label a row: shape ({len(x)},)."
            )
        return labels.reshape(-1).copy()

    def reads(self) -> Array:
        return np.arange(self.d)
