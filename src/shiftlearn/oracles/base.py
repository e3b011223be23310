"""What all access models share: the hidden target, its noise, and the bill."""

from dataclasses import dataclass
from typing import Protocol, TypeVar

import numpy as np

from shiftlearn.core.bits import Bits, Rng, seeded
from shiftlearn.core.limits import require_noise
from shiftlearn.functions.base import BooleanFunction

Oracle_co = TypeVar("Oracle_co", covariant=True)


@dataclass
class Bill:
    """What a learner has been served.

    `labels` counts every label; `queries` counts membership and statistical queries.
    """

    labels: int = 0
    queries: int = 0
    min_tolerance: float | None = None


class Teacher:
    """Holds the target. Oracles are opened on a teacher, and a learner is never handed one."""

    noise_type: type = np.uint8  # of what `flips` gives

    def __init__(self, target: BooleanFunction, noise: float = 0.0, seed: int = 0) -> None:
        require_noise(noise)
        self.target = target
        self.noise = noise
        self.seed = seed
        self.bill = Bill()
        self._rng = seeded(seed, "noise")

    def flips(self, n: int, rng: Rng) -> Bits:
        """Which of n labels the noise flips."""
        return (rng.random(n) < self.noise).view(np.uint8)

    def label(self, x: Bits, flips: Bits | None = None) -> Bits:
        """Bill the rows and label them, with fresh noise unless `flips` were drawn ahead."""
        self.bill.labels += len(x)
        return self.target.evaluate(x) ^ (self.flips(len(x), self._rng) if flips is None else flips)


class Request(Protocol[Oracle_co]):
    """The access that a learner asks for, stated before it has seen any label."""

    def open(self, teacher: Teacher) -> Oracle_co: ...
