"""Joint distributions on which to test agnostic learners, with the brute-force optimum."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from shiftlearn.core.bits import Array, Bits, Rng, cells, cube, signs
from shiftlearn.core.limits import require_memory
from shiftlearn.functions.base import BooleanFunction


@dataclass(frozen=True, eq=False)
class Instance:
    """Rows, labels and probabilities. A row may come with both labels."""

    x: Bits
    y: Bits
    weights: Array

    def error(self, function: BooleanFunction) -> float:
        return float(self.weights @ (function(self.x) != self.y))

    def best_conjunction_error(self) -> float:
        """The least error of all 3^n conjunctions and the constant false."""
        n = self.x.shape[1]
        require_memory(24 * 3 ** max(n - 4, 0), "trying every conjunction")
        cost = np.bincount(cells(self.x), self.weights * signs(self.y), 1 << n)
        # Listing the first inputs' choices ahead keeps the table of the others small.
        outer = _sums_over_terms(cost.reshape(1, -1), min(n, 4))
        least = min(_sums_over_terms(part[None], max(n - 4, 0)).min() for part in outer)
        return float(self.weights @ self.y + min(0, least))


def _sums_over_terms(table: Array, inputs: int) -> Array:
    """Each of the top inputs is required to be 0, required to be 1, or left free."""
    for _ in range(inputs):
        zero, one = np.split(table, 2, axis=1)
        table = np.concatenate([zero, one, zero + one])
    return table


def vanishing_correlations(n: int, levels: Sequence[int]) -> Instance:
    """Every polynomial of degree len(levels) - 2 is uncorrelated with the label.

    Rows with t zeros, for t in `levels`, share the signed mass 1 / prod(s - t). The other half of
    the mass is on the row of zeros with a fair label, which makes every literal heavy.
    """
    rows = cube(n)
    zeros = n - rows.sum(axis=1, dtype=np.int64)
    signed = np.zeros(n + 1)
    for t in levels:
        signed[t] = 1 / math.prod(s - t for s in levels if s != t) / math.comb(n, t)
    kept = np.flatnonzero(signed[zeros])
    mass = signed[zeros[kept]]
    return Instance(
        np.vstack([rows[kept], rows[:1], rows[:1]]),
        np.append(mass > 0, [0, 1]).astype(np.uint8),
        np.append(np.abs(mass) / np.abs(mass).sum() / 2, [0.25, 0.25]),
    )


def noisy_clusters(n: int, rng: Rng, points: int = 1000) -> Instance:
    """A conjunction under five products, with a tenth of the mass flipped, mostly far from it."""
    x, misses = _near_conjunction(n, rng, points)
    y = (misses == 0).view(np.uint8)
    weights = rng.exponential(size=points)
    weights /= np.bincount(y, weights)[y] * 2
    order = np.argsort(np.where(rng.random(points) < 0.02, -n, -misses), kind="stable")
    y[order[np.cumsum(weights[order]) <= 0.1]] ^= 1
    return Instance(x, y, weights / weights.sum())


def matched_moments(n: int, degree: int, rng: Rng, points: int = 600) -> Instance:
    """Labels as near to a conjunction as they can be with no correlation up to `degree`."""
    from scipy.optimize import linprog

    x, misses = _near_conjunction(n, rng, points)
    x, first = np.unique(x, axis=0, return_index=True)
    inside = misses[first] == 0
    weights = 1 / np.bincount(inside)[inside.astype(np.int64)]
    weights /= weights.sum()
    sets = [list(s) for size in range(degree + 1) for s in combinations(range(n), size)]
    moments = np.array([x[:, s].all(axis=1) * weights for s in sets]) * len(x)
    mean = linprog(
        weights * signs(inside), A_eq=moments, b_eq=np.zeros(len(sets)), bounds=(-1, 1)
    ).x
    chance = np.clip((1 + mean) / 2, 0, 1)
    labels = np.repeat(np.array([0, 1], dtype=np.uint8), len(x))
    return Instance(np.vstack([x, x]), labels, np.append(weights * (1 - chance), weights * chance))


def _near_conjunction(n: int, rng: Rng, points: int) -> tuple[Bits, Array]:
    """Clustered rows, and how many literals of a random conjunction each falsifies."""
    length = int(rng.integers((n + 1) // 2, n + 1))
    rates = rng.uniform(0.1, 0.9, (5, n))
    rates[:, :length] *= np.array([0.3 / length, 1 / length, 3 / length, 0.6, 1])[:, None]
    flipped = rng.random((points, n)) < rates[rng.integers(5, size=points)]
    x = (flipped ^ (rng.random(n) < 0.5))[:, rng.permutation(n)]
    return np.ascontiguousarray(x).view(np.uint8), flipped[:, :length].sum(axis=1)
