"""Forster's lower bound: the sign rank is at least sqrt(rows × columns) / the spectral norm."""

import math

import numpy as np

from shiftlearn.core.bits import Array, Rng
from shiftlearn.theory.signrank.core import Core
from shiftlearn.theory.signrank.effort import Bound, Deadline

# The check needs a little room between the bound and the whole number below it.
_ROOM = 1e-3
_SECONDS_A_PRODUCT = 2e-10
_SHRINK = 0.8


def forster_bound(core: Core, rng: Rng, deadline: Deadline) -> Bound:
    """The best over submatrices that drop, step by step, the lines that add most to the norm."""
    rows, columns = (np.arange(size) for size in core.signs.shape)
    affordable = max(
        256, int(math.sqrt(min(deadline.left, 1e6) / _SECONDS_A_PRODUCT / max(core.signs.shape)))
    )
    if min(core.signs.shape) > affordable:
        deadline.note_cut()
        if len(rows) < len(columns):
            rows = np.sort(rng.permutation(rows)[:affordable])
        else:
            columns = np.sort(rng.permutation(columns)[:affordable])
    best = (0, rows, columns)
    while min(len(rows), len(columns)) > best[0] ** 2:
        norm, left, right = _top_singular(core.signs[np.ix_(rows, columns)])
        value = math.ceil(math.sqrt(len(rows) * len(columns)) / norm * (1 - _ROOM))
        if value > best[0]:
            best = (value, rows, columns)
        if deadline.passed():
            break
        rows, columns = _lightest(rows, left), _lightest(columns, right)
    witness = {
        "rows": core.rows.kept[best[1]].tolist(),
        "columns": core.columns.kept[best[2]].tolist(),
    }
    return Bound("lower", best[0], "forster", witness)


def _lightest(lines: Array, singular_vector: Array) -> Array:
    order = np.argsort(np.abs(singular_vector), kind="stable")
    return np.sort(lines[order[: int(_SHRINK * len(lines))]])


def _top_singular(signs: Array) -> tuple[float, Array, Array]:
    if min(signs.shape) <= 100:
        left, values, right = np.linalg.svd(signs.astype(np.float64), full_matrices=False)
    else:
        from scipy.sparse.linalg import svds

        start = np.random.default_rng(0).normal(size=min(signs.shape))
        left, values, right = svds(signs.astype(np.float64), k=1, v0=start, tol=1e-3)
    return float(values[0]), left[:, 0], right[0]
