"""The Fourier spectrum under a product distribution, and its exact form from a truth table.

Signs are 1 - 2*bit. The basis function of a set is the product over its inputs of
(sign - mean) / standard deviation, which under the uniform distribution is their parity.
"""

from dataclasses import dataclass

import numpy as np

from shiftlearn.analysis.walsh import walsh_hadamard
from shiftlearn.core.bits import Array, Bits, signs

_ZERO = 1e-12  # far above the rounding error of sums of numbers within [-1, 1]


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval, which has no width when the value is exact."""

    value: float
    low: float
    high: float

    @staticmethod
    def exactly(value: float) -> "Estimate":
        return Estimate(float(value), float(value), float(value))

    @staticmethod
    def of_mean(value: float, error: float, least: float = -1.0) -> "Estimate":
        """From a standard error, for a quantity between `least` and 1."""
        bounded = np.clip([value, value - 1.96 * error, value + 1.96 * error], least, 1)
        return Estimate(*bounded.tolist())

    @staticmethod
    def of_share(count: int, n: int) -> "Estimate":
        """With Wilson's interval."""
        z2, share = 1.96**2, int(count) / n
        centre = (count + z2 / 2) / (n + z2)
        half = np.sqrt(z2 * (count * (1 - share) + z2 / 4)) / (n + z2)
        low, high = np.clip([centre - half, centre + half], 0, 1).tolist()
        return Estimate(share, min(low, share), max(high, share))


@dataclass(frozen=True)
class Term:
    inputs: tuple[int, ...]
    coefficient: Estimate


@dataclass(frozen=True)
class Spectrum:
    """`influences[j]` is the chance that flipping relevant input j flips the label.

    `weights[j]` is the sum of the squared coefficients of degree j. Unless `exact`, the last
    weight is that of all higher degrees too, `degree` is a lower bound, and `leap` is an upper
    bound or None.
    """

    exact: bool
    balance: Estimate  # the chance of label 1
    influences: tuple[Estimate, ...]
    terms: tuple[Term, ...]  # the heaviest first, without the constant
    weights: tuple[Estimate, ...]
    degree: int
    leap: int | None


def exact_spectrum(table: Bits, inputs: Array, p: Array, terms: int) -> Spectrum:
    """`table` is over `inputs`, and `p[j]` is the chance that `inputs[j]` is 1."""
    coefficients, present = _coefficients(table, p)
    sets = np.flatnonzero(present).astype(np.uint32)
    values, degrees = coefficients[sets], np.bitwise_count(sets)
    weights = np.bincount(degrees, values**2, minlength=1)
    sizes = np.where(sets > 0, np.round(np.abs(values), 12), -1)
    cut = np.partition(sizes, -terms)[-terms] if 0 < terms < len(sizes) else 0
    heavy = np.flatnonzero(sizes >= cut)
    heavy = heavy[np.lexsort((degrees[heavy], -sizes[heavy]))][:terms]
    influences = []
    for j in range(len(p)):
        halves = table.reshape(-1, 2, 1 << j)
        influences.append(expectation((halves[:, 0] ^ halves[:, 1]).ravel(), np.delete(p, j)))
    return Spectrum(
        exact=True,
        balance=Estimate.exactly(expectation(table, p)),
        influences=tuple(map(Estimate.exactly, influences)),
        terms=tuple(
            Term(
                tuple(inputs[int(sets[t]) >> np.arange(len(p)) & 1 == 1].tolist()),
                Estimate.exactly(values[t]),
            )
            for t in heavy
        ),
        weights=tuple(map(Estimate.exactly, weights)),
        degree=len(weights) - 1,
        leap=_leap(sets),
    )


def expectation(values: Array, p: Array) -> float:
    """The mean of a table in the order of `cube`, where bit j is 1 with the chance `p[j]`."""
    if (p == 0.5).all():
        return float(values.mean())
    for chance in p[::-1]:
        low, high = values.reshape(2, -1)
        values = low * (1 - chance) + high * chance
    return float(values[0])


def _coefficients(table: Bits, p: Array) -> tuple[Array, Array]:
    """The coefficient of each set, and which of them are not 0."""
    if (p == 0.5).all():
        sums = walsh_hadamard(signs(table, np.int32))
        return sums / len(table), sums != 0
    # Expected derivatives come first: unlike coefficients, they do not shrink with the degree.
    values = signs(table)
    for j, chance in enumerate(p):
        halves = values.reshape(-1, 2, 1 << j)
        difference = halves[:, 0] - halves[:, 1]
        halves[:, 0] -= chance * difference
        halves[:, 1] = difference / 2 if 0 < chance < 1 else 0
    present = np.abs(values) > _ZERO
    for j, chance in enumerate(p):
        values.reshape(-1, 2, 1 << j)[:, 1] *= 2 * np.sqrt(chance * (1 - chance))
    return values, present


def _leap(sets: Array) -> int:
    """The most new inputs that a term must add, in the best order of the terms."""
    leap = 0
    while len(sets := sets[sets != 0]):
        sizes = np.bitwise_count(sets)
        leap = max(leap, int(sizes.min()))
        sets = sets & ~np.bitwise_or.reduce(sets[sizes <= leap])
    return leap
