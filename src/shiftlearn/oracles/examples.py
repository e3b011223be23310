"""Independent labelled examples from a distribution."""

from dataclasses import dataclass

import numpy as np

from shiftlearn.bits import Bits, seeded
from shiftlearn.distributions.base import Distribution
from shiftlearn.limits import require_memory
from shiftlearn.oracles.base import Teacher


class ExampleOracle:
    """An endless sequence of examples, which does not depend on how it is cut into draws.

    Inputs and noise come in fixed blocks, each from its own generator, so that `position` may
    be set to resume anywhere.
    """

    def __init__(self, teacher: Teacher, distribution: Distribution, purpose: str = "examples"):
        self.distribution = distribution
        self.position = 0
        self._teacher = teacher
        self._purpose = purpose
        self._block_rows = 1 << int(np.clip(20 - distribution.d.bit_length(), 6, 14))
        self._block: tuple[int, Bits, Bits] | None = None

    def draw(self, n: int) -> tuple[Bits, Bits]:
        """The next n rows and their noisy labels."""
        require_memory(n * (self.distribution.d + 10), f"drawing {n:,} examples")
        x = np.empty((n, self.distribution.d), dtype=np.uint8)
        flips = np.empty(n, dtype=np.uint8)
        done = 0
        while done < n:
            index, offset = divmod(self.position + done, self._block_rows)
            _, block_x, block_flips = self._load(index)
            count = min(n - done, self._block_rows - offset)
            x[done : done + count] = block_x[offset : offset + count]
            flips[done : done + count] = block_flips[offset : offset + count]
            done += count
        self.position += n
        return x, self._teacher.label(x, flips)

    def _load(self, index: int) -> tuple[int, Bits, Bits]:
        if self._block is None or self._block[0] != index:
            rng = seeded(self._teacher.seed, self._purpose, index)
            x = self.distribution.sample(self._block_rows, rng)
            self._block = index, x, self._teacher.flips(self._block_rows, rng)
        return self._block


@dataclass(frozen=True)
class Examples:
    """A request for examples. `count` is the most that the learner will draw."""

    distribution: Distribution
    count: int

    def open(self, teacher: Teacher) -> ExampleOracle:
        return ExampleOracle(teacher, self.distribution)
