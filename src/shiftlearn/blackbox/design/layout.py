"""A batch of rows, with the part that each plays in its design."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

from shiftlearn.core.bits import Array, Bits, Rng


class Role(IntEnum):
    FREE = 0  # an independent draw
    WALK = 1  # a point of a coset that takes a random walk
    NEAR = 2  # an independent draw near a centre
    AUDIT = 3  # kept from every fitter; rows with the same chain and step are copies


@dataclass(frozen=True, eq=False)
class Batch:
    """`places` has the columns chain, step and point, which locate WALK and AUDIT rows."""

    x: Bits
    roles: Array
    places: Array

    @staticmethod
    def of(x: Bits, role: Role = Role.FREE) -> "Batch":
        return Batch(x, np.full(len(x), role), np.zeros((len(x), 3), dtype=np.int64))

    def take(self, rows: Array) -> "Batch":
        return Batch(self.x[rows], self.roles[rows], self.places[rows])

    def sample(self, size: int, rng: Rng) -> Array:
        """The positions of so many rows. Walks are cut short, so that their steps stay whole."""
        steps = self.places[:, 1].astype(np.float64)
        for chain in np.unique(self.places[:, 0]):
            own = self.places[:, 0] == chain
            steps[own] /= 1 + steps[own].max()
        turn = np.where(self.roles == Role.WALK, steps, rng.random(len(steps)))
        return np.sort(np.argsort(turn, kind="stable")[:size])

    @cached_property
    def neighbours(self) -> tuple[Array, Array]:
        """The rows before and after each step of a walk, sorted by chain and step."""
        walk = np.flatnonzero(self.roles == Role.WALK)
        chain, step, point = self.places[walk].T
        order = walk[np.lexsort((step, point, chain))]
        adjacent = (np.diff(self.places[order], axis=0) == (0, 1, 0)).all(axis=1)
        before, after = order[:-1][adjacent], order[1:][adjacent]
        by_step = np.lexsort(self.places[before].T[::-1])
        return before[by_step], after[by_step]


def joined(parts: list[Batch]) -> Batch:
    return Batch(
        np.concatenate([part.x for part in parts]),
        np.concatenate([part.roles for part in parts]),
        np.concatenate([part.places for part in parts]),
    )
