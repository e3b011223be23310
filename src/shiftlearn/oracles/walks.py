"""Examples that are the successive points of a random walk on the cube."""

from dataclasses import dataclass

import numpy as np

from shiftlearn.core.bits import Bits, Rng, seeded
from shiftlearn.core.limits import require_memory
from shiftlearn.distributions.primitives import Product
from shiftlearn.oracles.base import Teacher
from shiftlearn.oracles.queries import LabelledBatch


@dataclass(frozen=True)
class RandomWalk:
    """A request for `count` points of a walk from a uniform start, which the learner cannot steer.

    A step flips each input with chance `rate`, or exactly one random input if that is None.
    """

    d: int
    count: int
    rate: float | None = None

    def points(self, rng: Rng) -> Bits:
        require_memory(4 * self.count * self.d, f"a walk of {self.count:,} steps")
        if self.rate is None:
            flips = np.zeros((self.count, self.d), dtype=np.uint8)
            flips[np.arange(self.count), rng.integers(self.d, size=self.count)] = 1
        else:
            flips = Product(np.full(self.d, self.rate)).sample(self.count, rng)
        flips[:1] = rng.integers(2, size=self.d)
        return np.bitwise_xor.accumulate(flips, axis=0)

    def open(self, teacher: Teacher) -> LabelledBatch:
        x = self.points(seeded(teacher.seed, "walk"))
        return LabelledBatch(x, teacher.label(x))
