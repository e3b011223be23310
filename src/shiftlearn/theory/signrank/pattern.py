"""Razborov and Sherstov's lower bound, as a linear program.

Let f be the AND of m ORs of u bits, and let f·φ ≥ 1 everywhere. The pattern matrix of f with k
choices for each bit lies inside the Razborov-Sherstov matrix of width 2ku. By the generalised
Forster bound, its sign rank is at least 1 / max_S |φ̂(S)| k^(-|S|/2). The program finds the best
φ, which by symmetry depends only on the sorted weights of the blocks.
"""

import math
from collections.abc import Iterator
from itertools import combinations_with_replacement

import numpy as np

from shiftlearn.core.bits import Array
from shiftlearn.theory.signrank.effort import Bound, Deadline

_MAX_ORBITS = 300
_MAX_GRID = 20_000
_UNIT = 1 << 60


def pattern_bound(m: int, width: int, deadline: Deadline) -> Bound | None:
    """The best bound over the sizes u that are in reach."""
    best = None
    for u in _sizes(m, width):
        if deadline.passed():
            break
        solved = solve_pattern(m, u, width // (2 * u), deadline.left)
        if solved and (best is None or solved[1].value > best.value):
            best = solved[1]
    return best


def _sizes(m: int, width: int) -> Iterator[int]:
    for u in range(1, min(width // 2, 32) + 1):
        if math.comb(u + m, m) <= _MAX_ORBITS and (u + 1) ** m <= _MAX_GRID:
            yield u


def solve_pattern(m: int, u: int, k: int, seconds: float = 60) -> tuple[float, Bound] | None:
    """The bound as a real number and as a whole one, unless the solver fails."""
    from scipy.optimize import linprog

    orbits = np.array(list(combinations_with_replacement(range(u + 1), m)))
    transform, share = _orbit_transform(orbits, u)
    transform *= float(k) ** (-orbits.sum(axis=1, keepdims=True) / 2)
    sign = np.where(orbits[:, 0] > 0, 1, -1)
    # Turned about: hold every coefficient within 1, and raise the least |φ| as far as it goes.
    # The unknowns are that floor, and each orbit's mass above it.
    rows = np.column_stack([transform * sign, transform @ (sign * share)])
    result = linprog(
        np.append(np.zeros(len(orbits)), -1),
        A_ub=np.vstack([rows, -rows]),
        b_ub=np.ones(2 * len(rows)),
        options={"time_limit": min(seconds, 60)},
    )
    if result.status != 0 or not (floor := result.x[-1]) > 0:
        return None
    size = 1 + np.maximum(result.x[:-1], 0) / (floor * share)
    value = float(1 / np.abs(transform @ (sign * size * share)).max())
    # The margin covers the rounding of the sums above, whose terms are far larger than they are.
    margin = 1e-12 * float((np.abs(transform) @ (size * share)).max())
    phi = [int(s) * int(v * _UNIT) for s, v in zip(sign, size, strict=True)]
    whole = math.ceil(1 / (1 / value + margin))
    return value, Bound("lower", whole, "pattern-matrix", {"u": u, "k": k, "phi": phi})


def _orbit_transform(orbits: Array, u: int) -> tuple[Array, Array]:
    """The mean of each orbit's character over each orbit, and each orbit's share of the cube."""
    m = orbits.shape[1]
    krawtchouk = np.array(
        [
            [
                sum((-1) ** j * math.comb(w, j) * math.comb(u - w, s - j) for j in range(s + 1))
                / math.comb(u, s)
                for w in range(u + 1)
            ]
            for s in range(u + 1)
        ]
    )
    grid = np.indices((u + 1,) * m).reshape(m, -1).T
    _, orbit, count = np.unique(
        np.sort(grid, axis=1), axis=0, return_inverse=True, return_counts=True
    )
    transform = np.array(
        [np.bincount(orbit.ravel(), krawtchouk[s, grid].prod(axis=1)) / count for s in orbits]
    )
    chance = np.array([math.comb(u, w) / 2**u for w in range(u + 1)])
    return transform, count * chance[orbits].prod(axis=1)
