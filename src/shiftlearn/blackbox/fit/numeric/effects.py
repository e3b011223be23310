"""Main effects and interactions that stand out from chance, in the label's units."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import ndtri

from shiftlearn.blackbox.fit.numeric.averages import Averages, Combination
from shiftlearn.blackbox.fit.numeric.factors import Factors
from shiftlearn.core.bits import Array, Bits, Rng, row_keys
from shiftlearn.core.results import Result
from shiftlearn.functions.polynomial import monomials
from shiftlearn.functions.surface import NORMAL_WIDTH, Surface

_JACKKNIFE_SHARE = 0.75  # it overstates, since each fold's own sampling of kernels adds to it
_SHORTLISTS = (150, 50, 20)  # how many interactions of two, three and four are looked at closely
_WIDEST_SPLIT = 4  # a longer explicit term is not split into its parts
_FALSE_ALARM = 0.01  # the chance of any effect at all, in pure noise
_CLEAR_MAIN, _CLEAR_INTERACTION = 2.6, 3.3  # deviations from 0, once something is known to matter
_NEGLIGIBLE = 2e-3  # of the label's deviation
_MOST_INTERACTIONS = 40
_REPLICATES, _FEWEST_BACKGROUNDS, _MOST_BACKGROUNDS = 8, 16, 512  # backgrounds in each replicate
_AVERAGING_WORK = 6e7  # similarities of two rows
_ALIAS_ROWS, _MOST_ALIASES = 512, 5


@dataclass(repr=False)
class Effect(Result):
    """What an input adds to the label, on average; for several, what they add beyond their parts.

    `ratio` is the same as a multiplier, on the log scale. `aliases` lists other inputs and pairs
    whose effects the rows cannot tell from this one.
    """

    inputs: list[str]
    effect: float
    interval: tuple[float, float]
    ratio: float | None
    aliases: list[list[str]]

    shown: ClassVar[tuple[str, ...]] = ("inputs", "effect")


def find_effects(
    surface: Surface, whiteners: list[Array], folds: list[Surface], factors: Factors, rng: Rng
) -> tuple[list[Effect], dict[str, float]]:
    """The clear effects, largest first, and for each input its strongest effect's deviations."""
    if not factors.contrasts:
        return [], {}
    averages = Averages(surface, whiteners, factors)
    combinations = _candidates(averages)
    means, deviations = averages.posterior(combinations)
    deviations = np.maximum(deviations * max(surface.width / NORMAL_WIDTH, 1), 1e-9)
    if folds and factors.unmeasured:
        # The posterior trusts the kernel's form. A jackknife over the folds does not.
        refits = [
            fold.spread * Averages(fold, fold.whiteners, factors).posterior(combinations)[0]
            for fold in folds
        ]
        jackknife = np.sqrt(factors.unmeasured * (len(folds) - 1) * np.var(refits, axis=0))
        jackknife /= surface.spread
        deviations = np.maximum(deviations, _JACKKNIFE_SHARE * jackknife)
    orders = np.array([len(combination) for combination in combinations])
    clarity = np.abs(means) / deviations * (np.abs(means) / 2.0**orders > _NEGLIGIBLE / 2)
    bits = [[factors.contrasts[c].bit for c in combination] for combination in combinations]
    strongest: dict[str, float] = {}
    for i in np.argsort(-clarity, kind="stable"):
        for bit in bits[i]:
            strongest.setdefault(surface.names[bit], float(clarity[i]))
    if clarity.max() < -ndtri(_FALSE_ALARM / 2 / len(factors.contrasts)):
        return [], strongest

    clear = np.flatnonzero(clarity > np.where(orders == 1, _CLEAR_MAIN, _CLEAR_INTERACTION))
    clear = clear[np.argsort(-np.abs(means[clear]) / 2.0 ** orders[clear], kind="stable")]
    clear = clear[(orders[clear] == 1) | ((orders[clear] > 1).cumsum() <= _MOST_INTERACTIONS)]
    sizes, errors = means * surface.spread, deviations * surface.spread
    if surface.log or factors.constrained:
        chosen = [combinations[i] for i in clear]
        for i, measured in zip(clear, _over_rows(surface, factors, chosen, rng), strict=True):
            if measured is not None:
                sizes[i], level, sampling = measured
                # On the log scale, doubt about the overall level carries over to each effect.
                slope = np.hypot(level, sizes[i] / 2.0 ** orders[i]) if surface.log else 1
                errors[i] = np.hypot(slope * errors[i], sampling)
            elif orders[i] > 1:
                sizes[i] = 0  # the constraints allow no such comparison
            elif surface.log:
                level = surface.evaluate(surface.rows).mean()
                sizes[i], errors[i] = 2 * level * np.tanh(sizes[i] / 2), level * errors[i]
    margins = NORMAL_WIDTH * errors
    aliases = _Aliases(factors)
    effects = [
        Effect(
            [surface.names[bit] for bit in bits[i]],
            float(sizes[i]),
            (float(sizes[i] - margins[i]), float(sizes[i] + margins[i])),
            float(np.exp(np.minimum(means[i] * surface.spread, 700))) if surface.log else None,
            [[surface.names[bit] for bit in alias] for alias in aliases.of(bits[i])],
        )
        for i in clear
        if abs(sizes[i]) > margins[i]
    ]
    return sorted(effects, key=lambda effect: -abs(effect.effect)), strongest


def _candidates(averages: Averages) -> list[Combination]:
    """Every main effect, the largest interactions, and whatever an explicit term touches."""
    owners = averages.owners
    found: list[Combination] = [(c,) for c in range(len(owners))]
    largest = np.argsort(-np.abs(averages.extended([()])[0]))[: 2 * _SHORTLISTS[0]]
    parents = [found[c] for c in largest]
    for count in _SHORTLISTS:
        sizes = np.abs(averages.extended(parents))
        top = [divmod(int(i), len(owners)) for i in np.argsort(-sizes, axis=None)[: 4 * count]]
        wider = (tuple(sorted((*parents[p], c))) for p, c in top if sizes[p, c])
        if not (parents := list(dict.fromkeys(wider))[:count]):
            break
        found += parents
    for inputs, contrasts in zip(averages.surface.sets, averages.term_contrasts.T, strict=True):
        touched = [np.flatnonzero(owners == f) for f in np.unique(averages.factors.owner[inputs])]
        whole = [int(own[np.abs(contrasts[own]).argmax()]) for own in touched if len(own)]
        found.append(tuple(whole))
        for size in range(2, len(whole) if len(whole) <= _WIDEST_SPLIT else 0):
            found += itertools.combinations(whole, size)
    return [combination for combination in dict.fromkeys(found) if combination]


def _over_rows(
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
        work = (
            sum(1 << min(len(c), _WIDEST_SPLIT) for c in combinations) * surface.coefficients.size
        )
        size = int(
            np.clip(_AVERAGING_WORK / work / _REPLICATES, _FEWEST_BACKGROUNDS, _MOST_BACKGROUNDS)
        )
        backgrounds = np.vstack([factors.balanced(size // 2 * 2, rng) for _ in range(_REPLICATES)])
        replicates = _REPLICATES
        if factors.valid(backgrounds).mean() < 1 / 4:
            backgrounds = rng.choice(factors.rows, len(backgrounds))
    for combination in combinations:
        if len(combination) > 2 * _WIDEST_SPLIT:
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


class _Aliases:
    """Finds the inputs and pairs whose signs follow an effect's in every row."""

    def __init__(self, factors: Factors) -> None:
        self.factors = factors
        rows = factors.rows
        self.x = rows[:: max(len(rows) // _ALIAS_ROWS, 1)]
        self.columns: dict[bytes, list[int]] = {}
        for contrast in factors.contrasts:
            self.columns.setdefault(self._key([contrast.bit]), []).append(contrast.bit)

    def of(self, bits: list[int]) -> list[list[int]]:
        owner, rows = self.factors.owner, self.factors.rows
        near = [[j] for j in self.columns.get(self._key(bits), ())]
        for i in (contrast.bit for contrast in self.factors.contrasts):
            near += [
                [i, j] for j in self.columns.get(self._key([*bits, i]), ()) if owner[i] < owner[j]
            ]
        same = [a for a in near if a != bits and not np.ptp(monomials(rows, [[*bits, *a]]))]
        for group in self.factors.tied:
            if group[0] in bits:
                same += [[j if bit == group[0] else bit for bit in bits] for j in group[1:]]
        return sorted(same, key=len)[:_MOST_ALIASES]

    def _key(self, bits: list[int]) -> bytes:
        parity = np.bitwise_xor.reduce(self.x[:, bits], axis=1)
        return bytes((parity ^ parity[0]).tobytes())
