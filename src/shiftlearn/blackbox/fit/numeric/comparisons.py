"""Effects as means over valid rows, for a log scale or constraints, which have no closed form."""

from collections.abc import Iterator

import numpy as np

from shiftlearn.blackbox.fit.numeric.averages import Combination
from shiftlearn.blackbox.fit.numeric.factors import Factors
from shiftlearn.core.bits import Array, Bits, Rng, row_keys
from shiftlearn.functions.surface import Surface

_REPLICATES, _FEWEST_BACKGROUNDS, _MOST_BACKGROUNDS = 8, 16, 512  # backgrounds in each replicate
_AVERAGING_WORK = 2.5e7  # similarities of two rows
_WIDEST = 8  # inputs in one comparison, whose corners double with each


def over_rows(
    surface: Surface, factors: Factors, combinations: list[Combination], rng: Rng
) -> Iterator[tuple[float, float, float] | None]:
    """Each effect as a mean over valid settings, with the labels' size and the sampling error.

    A setting counts only if it is valid at every corner of the comparison.
    """
    even = all(np.ptp(factor.shares) == 0 for factor in factors.factors)
    if listed := even and factors.listed is not None:
        backgrounds, replicates = factors.listed, 1
        keys = row_keys(backgrounds)
        order = np.argsort(keys)
        keys, labels = keys[order], surface.evaluate(backgrounds[order])
    else:
        work = sum(1 << min(len(c), _WIDEST) for c in combinations) * surface.coefficients.size
        size = int(
            np.clip(_AVERAGING_WORK / work / _REPLICATES, _FEWEST_BACKGROUNDS, _MOST_BACKGROUNDS)
        )
        backgrounds = np.vstack([factors.balanced(size // 2 * 2, rng) for _ in range(_REPLICATES)])
        replicates = _REPLICATES
        if factors.valid(backgrounds).mean() < 1 / 4:
            backgrounds = rng.choice(factors.rows, len(backgrounds))
    for combination in combinations:
        if len(combination) > _WIDEST:
            yield None
            continue
        corners, signs = _corners(backgrounds, factors, combination, listed, rng)
        flat = corners.reshape(-1, surface.d)
        counted = factors.valid(flat).reshape(len(corners), -1).all(axis=0)
        values = labels[keys.searchsorted(row_keys(flat))] if listed else surface.evaluate(flat)
        values = values.reshape(len(corners), -1)
        if not counted.any():
            yield None
            continue
        changes = signs @ values
        mean = changes[counted].mean()
        parts = ((changes - mean) * counted).reshape(replicates, -1).sum(axis=1)
        sampling = np.sqrt(parts @ parts) / counted.sum()
        yield mean, np.sqrt(np.mean(values[:, counted] ** 2)), sampling


def _corners(
    x: Bits, factors: Factors, combination: Combination, listed: bool, rng: Rng
) -> tuple[Bits, Array]:
    """Each row with and without each level: shape (corners, rows, d), and the corners' signs."""
    corners, signs = x[None], np.ones(1)
    for contrast in (factors.contrasts[c] for c in combination):
        factor = factors.factors[contrast.factor]
        has = factor.codes(corners[0]) == contrast.level
        if listed:
            corners = corners[:, ~has]
        else:
            corners = corners.copy()
            others = rng.choice(len(factor.levels), has.sum(), p=(-contrast.weights).clip(0))
            corners[:, np.flatnonzero(has)[:, None], factor.bits] = factor.levels[others]
        with_it = corners.copy()
        with_it[:, :, factor.bits] = factor.levels[contrast.level]
        corners, signs = np.concatenate([corners, with_it]), np.r_[-signs, signs]
    return corners, signs
