"""Labels that are numbers, with Gaussian noise."""

from typing import cast

import numpy as np

from shiftlearn.core.bits import Array, Bits, Rng
from shiftlearn.core.limits import require_range
from shiftlearn.functions.base import BooleanFunction, Function
from shiftlearn.oracles.base import Teacher


class GaussianTeacher(Teacher):
    """`noise` is the standard deviation of what is added to each label."""

    noise_type = np.float64

    def __init__(self, target: Function, noise: float = 0.0, seed: int = 0) -> None:
        require_range("noise", noise, 0)
        super().__init__(cast(BooleanFunction, target), 0, seed)
        self.noise = noise

    def flips(self, n: int, rng: Rng) -> Array:
        return self.noise * rng.standard_normal(n) if self.noise else np.zeros(n)

    def label(self, x: Bits, flips: Array | None = None) -> Array:
        self.bill.labels += len(x)
        return self.target.evaluate(x) + (self.flips(len(x), self._rng) if flips is None else flips)


def teacher_of(target: Function, noise: float, seed: int) -> Teacher:
    if isinstance(target, BooleanFunction):
        return Teacher(target, noise, seed)
    return GaussianTeacher(target, noise, seed)
