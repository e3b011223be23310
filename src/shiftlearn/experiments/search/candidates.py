"""The shifts that a search proposes. Each is a mixture of products."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from shiftlearn.bits import Array, Rng
from shiftlearn.distributions.base import Distribution
from shiftlearn.distributions.mixture import Mixture
from shiftlearn.distributions.primitives import Product, uniform

_RUNGS = 4
_HIGHEST_RATE = 0.35


@dataclass(frozen=True)
class Scope:
    """The inputs that a shift biases. All others stay uniform."""

    inputs: Array
    name: str


@dataclass(frozen=True)
class Candidate:
    name: str
    kind: str  # the race takes the best of each kind, since proxies compare only like with like
    distribution: Distribution
    explanation: tuple[str, ...]


def propose(d: int, scopes: list[Scope], rng: Rng) -> Iterator[Candidate]:
    for scope in scopes:
        k = len(scope.inputs)
        for anchors, flips, share in itertools.product((0, 1, 2, 4, 8), (0.5, 1.5), (0.2, 0.5)):
            # The all-zero anchor is one of a kind; random ones differ, so several are tried.
            for _ in range(3 if anchors else 1):
                points = rng.integers(2, size=(anchors, k)) if anchors else np.zeros((1, k))
                yield _ladder(d, scope, points, min(flips / k, 0.2), share)
        for count, strength in itertools.product((1, 2, 4), (0.6, 0.9)):
            for _ in range(3):
                sizes = rng.uniform(strength / 2, strength, (count, k))
                yield _products(d, scope, (1 - sizes * rng.choice([-1, 1], (count, k))) / 2)


def _ladder(d: int, scope: Scope, anchors: Array, lowest: float, share: float) -> Candidate:
    rates = np.geomspace(lowest, _HIGHEST_RATE, _RUNGS).round(4)
    count = len(anchors)
    where = f"{count} random anchor{'s' * (count > 1)}" if anchors.any() else "the all-zero anchor"
    return Candidate(
        f"{where} on {scope.name}, rates from {rates[0]:g}, {share:.0%} uniform",
        f"{scope.name}, {'one anchor' if count == 1 else 'anchors'}, {share}",
        _mixed(d, scope, [np.abs(anchor - rate) for anchor in anchors for rate in rates], share),
        (
            f"{share:.0%} of the rows are uniform.",
            f"The others set {scope.name} to {'one of ' * (count > 1)}{where}, and flip each of "
            f"those bits at a rate drawn from {', '.join(f'{rate:g}' for rate in rates)}.",
        ),
    )


def _products(d: int, scope: Scope, chances: Array) -> Candidate:
    what = f"{len(chances)} product{'s' * (len(chances) > 1)} with random biases"
    return Candidate(
        f"{what} on {scope.name}, 50% uniform",
        f"{scope.name}, products",
        _mixed(d, scope, list(chances), 0.5),
        ("50% of the rows are uniform.", f"The others draw {scope.name} from {what}."),
    )


def _mixed(d: int, scope: Scope, chances: list[Array], share: float) -> Distribution:
    p = np.full((len(chances), d), 0.5)
    p[:, scope.inputs] = np.round(chances, 4)
    return Mixture([uniform(d), Mixture([Product(row) for row in p])], [share, 1 - share])
