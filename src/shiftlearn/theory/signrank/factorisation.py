"""An upper bound: whole-number factors of low rank whose product has the matrix's signs."""

from contextlib import suppress

import numpy as np

from shiftlearn.core.bits import Array, Rng
from shiftlearn.theory.signrank.core import Core
from shiftlearn.theory.signrank.effort import Bound, Deadline

_UNIT = 1 << 20
_QUICK_MARGINS = 0.2 * 0.6 ** np.arange(18)
_SLOW_MARGINS = 0.2 * 0.87 ** np.arange(60)
_ITERATIONS = 40
_PATIENCE = 8  # margins in a row that may pass with no fewer wrong signs
_ATTEMPTS = 3


class _Stop(Exception):
    """Leaves the optimiser from inside its objective."""


def factorisation_bound(
    core: Core, lower: int, upper: int, effort: int, rng: Rng, deadline: Deadline
) -> Bound | None:
    """The least rank below `upper` at which factors were found. A failure proves nothing."""
    signs = core.signs.astype(np.float32)
    found: Array | None = None

    def succeeds(rank: int, noise: float, margins: Array = _SLOW_MARGINS) -> bool:
        nonlocal found, upper
        factors = factorise(signs, rank, noise, margins, rng, deadline.share(0.5))
        if factors is not None:
            found, upper = factors, rank
        return factors is not None

    # Success is quick and failure is slow, so come down from a generous rank.
    failed = lower - 1
    while failed + 1 < upper and not deadline.passed():
        rank = (failed + upper + 1) // 2 if found is not None else min(2 * failed + 4, upper - 1)
        if not succeeds(min(rank, upper - 1), 0.1, _QUICK_MARGINS):
            failed = min(rank, upper - 1)
    for _ in range(_ATTEMPTS * effort):
        while (
            lower < upper and not deadline.passed() and succeeds(upper - 1, rng.uniform(0.1, 1.5))
        ):
            pass
    if found is None:
        return None
    left, right = np.split(found, [len(signs)])
    witness = {
        "rows": (left[core.rows.source] * core.rows.signs[:, None]).tolist(),
        "columns": (right[core.columns.source] * core.columns.signs[:, None]).tolist(),
    }
    return Bound("upper", upper, "factorisation", witness)


def factorise(
    signs: Array, rank: int, noise: float, margins: Array, rng: Rng, deadline: Deadline
) -> Array | None:
    """The rows' vectors above the columns', as whole numbers, if the search gets every sign.

    L-BFGS minimises a squared hinge on the cosines of the vectors, at ever smaller margins.
    """
    from scipy.optimize import minimize

    vectors = _spectral_start(signs, rank, rng)
    vectors += noise * vectors.std() * rng.normal(size=vectors.shape)
    n, found, fewest = len(signs), None, [signs.size]

    def loss(flat: Array, margin: float) -> tuple[float, Array]:
        nonlocal found
        lengths = np.linalg.norm(flat.reshape(-1, rank), axis=1, keepdims=True)
        unit = flat.reshape(-1, rank) / lengths
        left, right = np.split(unit.astype(np.float32), [n])
        short = left @ right.T
        short *= signs
        wrong = int(np.count_nonzero(short <= 0))
        fewest[-1] = min(fewest[-1], wrong)
        if not wrong and ((whole := np.rint(unit * _UNIT))[:n] @ whole[n:].T * signs > 0).all():
            found = whole.astype(np.int64)
        if found is not None or deadline.passed():
            raise _Stop
        short -= np.float32(margin)
        np.minimum(short, 0, out=short)
        value = float(np.einsum("ij,ij->i", short, short).sum(dtype=np.float64))
        short *= signs
        slope = 2.0 * np.vstack([short @ right, short.T @ left]).astype(np.float64)
        slope -= unit * (slope * unit).sum(axis=1, keepdims=True)
        return value / margin**2, (slope / lengths).ravel() / margin**2

    with suppress(_Stop):
        for margin in margins:
            vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
            options = {"maxiter": _ITERATIONS}
            result = minimize(loss, vectors.ravel(), (margin,), "L-BFGS-B", True, options=options)
            vectors = result.x.reshape(-1, rank)
            if len(fewest) > _PATIENCE and fewest[-1] >= fewest[-_PATIENCE - 1]:
                break
            fewest.append(fewest[-1])
    return found


def _spectral_start(signs: Array, rank: int, rng: Rng) -> Array:
    """The leading singular vectors, by subspace iteration."""
    basis = rng.normal(size=(len(signs), min(rank + 4, *signs.shape))).astype(np.float32)
    for _ in range(4):
        basis = np.linalg.qr(signs @ (signs.T @ basis))[0]
    left, values, right = np.linalg.svd(basis.T @ signs, full_matrices=False)
    return np.asarray((np.vstack([basis @ left, right.T]) * np.sqrt(values))[:, :rank], np.float64)
