"""Non-adaptive queries that hash a function's Fourier coefficients into bins.

For a random b x d matrix M and an offset o, the rows o + uM form a coset. Bin h of the transform
of their labels is the sum of f̂(S) χ_S(o) over the sets S with MS = h. Flipping input i of the
offset flips the sign of that term just if i is in S, so a bin with one heavy term spells it out.
"""

from dataclasses import dataclass

import numpy as np

from shiftlearn.analysis.votes import with_neighbours
from shiftlearn.analysis.walsh import walsh_hadamard
from shiftlearn.core.bits import Array, Bits, Rng, cells, signs

GROUPS = 3


@dataclass(frozen=True, eq=False)
class Cosets:
    """Each group has its own matrix, and d + 1 offsets: a base and its neighbours.

    Values on the rows, and their bins, are arrays of shape (groups, d + 1, 2^b). Sets are rows of
    d bits.
    """

    matrices: Bits  # (groups, b, d)
    bases: Bits  # (groups, d)

    @staticmethod
    def draw(d: int, b: int, rng: Rng) -> "Cosets":
        matrices = rng.integers(2, size=(GROUPS, b, d), dtype=np.uint8)
        if b >= d:
            # The cube is small enough to cover, and then no two sets need share a bin.
            matrices[:, :d] = np.eye(d, dtype=np.uint8)
        return Cosets(matrices, rng.integers(2, size=(GROUPS, d), dtype=np.uint8))

    @staticmethod
    def size(d: int, bins: float) -> float:
        return GROUPS * (d + 1) * bins

    @staticmethod
    def largest_within(d: int, budget: float) -> int:
        """The largest b that the budget pays for, or -1."""
        return int(budget // Cosets.size(d, 1)).bit_length() - 1

    @property
    def shape(self) -> tuple[int, int, int]:
        groups, b, d = self.matrices.shape
        return groups, d + 1, 1 << b

    def rows(self) -> Bits:
        span = np.zeros_like(self.bases)[:, None]
        for generator in self.matrices.transpose(1, 0, 2):
            span = np.concatenate([span, span ^ generator[:, None]], axis=1)
        rows: Bits = with_neighbours(self.bases)[:, :, None] ^ span[:, None]
        return rows.reshape(-1, self.bases.shape[1])

    def bins(self, values: Array) -> Array:
        return walsh_hadamard(values.reshape(self.shape)) / self.shape[2]

    def homes(self, sets: Bits) -> Array:
        """The (sets, groups) bins into which the sets fall."""
        # Sums of bytes wrap around, which keeps their parity.
        return np.stack([cells(sets @ matrix.T & 1) for matrix in self.matrices], axis=1)

    def patterns(self, sets: Bits) -> Array:
        """The (sets, groups, d + 1) signs of χ_S at the offsets."""
        at_base = sets @ self.bases.T & 1
        return signs(at_base[:, :, None] ^ np.pad(sets, ((0, 0), (1, 0)))[:, None])

    def evaluate(self, sets: Bits, coefficients: Array) -> Array:
        """The sum of the parities' signs times their coefficients, on every row."""
        bins = np.zeros(self.shape)
        terms = self.patterns(sets) * coefficients[:, None, None]
        np.add.at(bins.transpose(0, 2, 1), (np.arange(len(bins)), self.homes(sets)), terms)
        return walsh_hadamard(bins).reshape(-1)

    def spell(self, bins: Array, strongest: int) -> Bits:
        """The sets that each group's `strongest` bins spell, and that do fall into those bins."""
        found = []
        for group, values in enumerate(bins):
            chosen = np.argsort(-np.einsum("jh,jh->h", values, values), kind="stable")[:strongest]
            negative = values[:, chosen].T < 0
            sets = (negative[:, 1:] ^ negative[:, :1]).astype(np.uint8)
            # A wrong sign at the base spells the complement.
            for spelt in (sets, sets ^ 1):
                found.append(spelt[self.homes(spelt)[:, group] == chosen])
        distinct: Bits = np.unique(np.concatenate(found), axis=0)
        return distinct


def unseen(sets: Bits, known: Bits) -> Bits:
    """The sets that are not among the known ones."""
    keys = {row.tobytes() for row in known}
    return sets.compress([row.tobytes() not in keys for row in sets], axis=0)
