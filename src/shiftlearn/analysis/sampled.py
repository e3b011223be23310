"""The spectrum of a function with too many relevant inputs to enumerate, from queries."""

import math

import numpy as np

from shiftlearn.analysis.probe import Probe, biased_rows
from shiftlearn.analysis.spectrum import Estimate, Spectrum, Term
from shiftlearn.core.bits import Array, Bits, Rng, signs

_WORK = 1 << 30  # cells evaluated by each pass that takes the inputs one at a time
_GROUPS = 16
_BEAM = 48
_MAX_PAIRED = 512  # the most inputs whose pairs are all measured
_CLEAR = 4  # standard errors by which a reported term differs from 0


def sampled_spectrum(probe: Probe, p: Array, terms: int, rng: Rng) -> Spectrum:
    """`probe` is over the relevant inputs, and `p[j]` is the chance that its input j is 1."""
    k = probe.k
    few = int(np.clip(_WORK // (k * probe.function.d), 32, 16384))
    many = (
        int(np.clip((1 << 24) // max(k, probe.function.d // 16), 1024, 1 << 17))
        // _GROUPS
        * _GROUPS
    )
    probe.warn_if_slow(2 * k * few + (1 + 2 * terms) * many // 4, "Estimating the spectrum")
    influences = _influences(probe, biased_rows(few, p, rng))
    x = biased_rows(many, p, rng)
    labels = probe(x)
    weights, candidates = _low_degrees(x, labels, p, terms)
    # The search is steadiest under the uniform distribution, whose heavy sets are worth a try.
    for chances in [p] if (p == 0.5).all() else [p, np.full(k, 0.5)]:
        order = np.argsort([-influence.value for influence in influences], kind="stable")
        candidates += _heavy_sets(probe, chances, order, few, rng)[: terms + 1]
    measured = [
        _measure(probe, inputs, p, many // 4, rng) for inputs in sorted(set(candidates) - {()})
    ]
    found = sorted(filter(None, measured), key=lambda term: -abs(term.coefficient.value))
    # The mean degree, weighted by the squared coefficients, is a sum of influences.
    mean_degree = 4 * p * (1 - p) @ [influence.low for influence in influences]
    seen = [degree for degree, weight in enumerate(weights) if weight.low > 0.02]
    degree = max(math.ceil(mean_degree - 1e-9), *seen, *(len(t.inputs) for t in found), 1)
    return Spectrum(
        exact=False,
        balance=Estimate.of_share(int(labels.sum()), many),
        influences=influences,
        terms=tuple(found[:terms]),
        weights=weights,
        degree=degree,
        leap=_leap_bound([set(term.inputs) for term in found], k),
    )


def _influences(probe: Probe, x: Bits) -> tuple[Estimate, ...]:
    rows = np.zeros((len(x), probe.function.d), dtype=np.uint8)
    rows[:, probe.inputs] = x
    labels, counts = probe.function.evaluate(rows), []
    for i in probe.inputs:
        rows[:, i] ^= 1
        counts.append(np.count_nonzero(probe.function.evaluate(rows) != labels))
        rows[:, i] ^= 1
    return tuple(Estimate.of_share(int(count), len(x)) for count in counts)


def _basis(x: Bits, p: Array) -> Array:
    """Each input's basis function. A constant input has none, and gives 0."""
    deviation = np.sqrt(p * (1 - p))
    scale = np.divide(1, deviation, out=np.zeros_like(p), where=deviation > 0)
    values: Array = (p.astype(np.float32) - x) * scale.astype(np.float32)
    return values


def _low_degrees(
    x: Bits, labels: Bits, p: Array, terms: int
) -> tuple[tuple[Estimate, ...], list[tuple[int, ...]]]:
    """The weights of degrees 0, 1, 2 and the rest, and the largest sets of degree 1 and 2."""
    k = len(p)
    upper = np.triu_indices(k if k <= _MAX_PAIRED else 0, 1)
    means: list[list[Array]] = [[], [], []] if k <= _MAX_PAIRED else [[], []]
    for rows, group in zip(np.split(x, _GROUPS), np.split(labels, _GROUPS), strict=True):
        basis, y = _basis(rows, p), signs(group, np.float32)
        means[0].append(y.mean(keepdims=True))
        # Centring changes no coefficient, and removes most of the noise of a lopsided function.
        y = (y - y.mean()) / (len(y) - 1)
        means[1].append(y @ basis)
        if k <= _MAX_PAIRED:
            means[2].append(((basis.T * y) @ basis)[upper])
    # Products of estimates from different groups are unbiased for the squares.
    grams = [(m := np.array(degree, dtype=np.float64)) @ m.T for degree in means]
    weights = tuple(map(_off_diagonal_mean, [*grams, 1 - np.sum(grams, axis=0)]))
    sizes = np.abs(np.concatenate([np.mean(degree, axis=0) for degree in means[1:]]))
    return weights, [
        (t,) if t < k else (int(upper[0][t - k]), int(upper[1][t - k]))
        for t in np.argsort(-sizes)[:terms].tolist()
    ]


def _off_diagonal_mean(gram: Array) -> Estimate:
    """With the jackknife's standard error."""
    n = len(gram)
    rows = gram.sum(axis=1) - gram.diagonal()
    without = (rows.sum() - 2 * rows) / ((n - 1) * (n - 2))
    # The 1.09 widens a normal interval to Student's, as there are few groups.
    return Estimate.of_mean(rows.sum() / (n * (n - 1)), 1.09 * without.std() * (n - 1) ** 0.5, 0)


def _heavy_sets(probe: Probe, p: Array, order: Array, n: int, rng: Rng) -> list[tuple[int, ...]]:
    """Goldreich and Levin's search, keeping a beam of the heaviest partial sets.

    The weight of all sets that agree with S on the inputs so far is the mean of f(x) f(x') times
    S's basis function at both, where x' has those inputs drawn afresh.
    """
    rows = np.zeros((n, probe.function.d), dtype=np.uint8)
    rows[:, probe.inputs] = biased_rows(n, p, rng)
    y = signs(probe.function.evaluate(rows), np.float32)
    sets: list[tuple[int, ...]] = [()]
    products = y[None].copy()
    for j in order.tolist():
        column, chance = rows[:, probe.inputs[j], None], p[j : j + 1]
        fresh = biased_rows(n, chance, rng)
        factor = (_basis(column, chance) * _basis(fresh, chance))[:, 0]
        column[:] = fresh
        other = signs(probe.function.evaluate(rows), np.float32)
        weights = np.concatenate([products @ other, products @ (other * factor)])
        best = np.argsort(-weights, kind="stable")[:_BEAM]
        grown, parents = np.divmod(best, len(sets))
        sets = [(*sets[s], j) if g else sets[s] for g, s in zip(grown, parents, strict=True)]
        products = products[parents]
        # Under a strong bias, a rare product of large factors would drown the rest.
        products[grown == 1] = np.clip(products[grown == 1] * factor, -100, 100)
    return [tuple(sorted(inputs)) for inputs in sets]


def _measure(probe: Probe, inputs: tuple[int, ...], p: Array, n: int, rng: Rng) -> Term | None:
    """A set's coefficient from fresh rows, or None if it cannot be told from 0.

    It is the mean of f times the set's parity, with the set's own inputs uniform, scaled by
    their standard deviations. Each row is paired with one that has the other parity.
    """
    chosen, chances = list(inputs), p.copy()
    chances[chosen] = 0.5
    x = biased_rows(n, chances, rng)
    values = signs(probe(x)) * signs(np.bitwise_xor.reduce(x[:, chosen], axis=1))
    x[:, chosen[0]] ^= 1
    values = (values + signs(probe(x)) * signs(np.bitwise_xor.reduce(x[:, chosen], axis=1))) / 2
    scale = np.prod(2 * np.sqrt(p[chosen] * (1 - p[chosen])))
    value, error = scale * values.mean(), scale * max(values.std() / n**0.5, 1 / n)
    if abs(value) <= _CLEAR * error:
        return None
    return Term(tuple(probe.inputs[chosen].tolist()), Estimate.of_mean(value, error))


def _leap_bound(sets: list[set[int]], k: int) -> int | None:
    """The leap of the terms found, if they reach all k inputs. More terms only lower it."""
    leap, covered = 0, set[int]()
    while sets := [rest for inputs in sets if (rest := inputs - covered)]:
        smallest = min(sets, key=len)
        leap, covered = max(leap, len(smallest)), covered | smallest
    return leap if len(covered) == k else None
