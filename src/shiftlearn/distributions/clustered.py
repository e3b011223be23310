"""A test distribution on which a DNF is balanced, and its inputs are far from independent."""

import numpy as np

from shiftlearn.core.bits import Array, Bits, Rng
from shiftlearn.core.limits import require_memory, require_range
from shiftlearn.core.registry import register
from shiftlearn.distributions.primitives import Finite
from shiftlearn.functions.base import BooleanFunction
from shiftlearn.functions.dnf import Dnf


@register("shift")
def clustered(
    target: BooleanFunction, rng: Rng, *, points: int = 2000, clusters: int = 5, near: float = 0.5
) -> Finite:
    """Weighted points from latent clusters, with half the mass on each of the target's labels.

    A cluster sets the bias of every input. For a DNF it also sets which terms tend to hold, and
    whether each other term fails by one literal (with chance `near`) or by many.
    """
    require_range("points", points, 2)
    require_range("clusters", clusters, 1, points)
    require_range("near", near, 0, 1)
    require_memory(20 * points * target.d, "the clustered distribution")
    cluster = rng.integers(clusters, size=points)
    bias = rng.uniform(0.1, 0.9, (clusters, target.d))
    x = (rng.random((points, target.d)) < bias[cluster]).view(np.uint8)
    if isinstance(target, Dnf) and target.terms:
        _plant_terms(x, target, cluster, clusters, near, rng)
    weights = rng.exponential(size=points)
    labels = target.evaluate(x)
    return Finite(x, weights / np.bincount(labels, weights)[labels])


def _plant_terms(x: Bits, dnf: Dnf, cluster: Array, clusters: int, near: float, rng: Rng) -> None:
    """Make one term hold on every second row, and every other term fail."""
    n, count = len(x), len(dnf.terms)
    favoured = np.cumsum(rng.dirichlet(np.ones(count), clusters), axis=1)
    held = (favoured[cluster, :-1] < rng.random((n, 1))).sum(axis=1)
    held[::2] = -1
    terms = [np.array(term, dtype=np.int64).reshape(-1, 2).T for term in dnf.terms]
    for inputs, values in terms:
        if len(inputs):
            rate = np.where(rng.random(clusters) < near, 0, rng.uniform(0.2, 0.6, clusters))
            wrong = rng.random((n, len(inputs))) < rate[cluster, None]
            wrong[np.arange(n), rng.integers(len(inputs), size=n)] = True
            x[:, inputs] = values ^ wrong
    # Last, because terms may share inputs.
    for index, (inputs, values) in enumerate(terms):
        x[np.ix_(held == index, inputs)] = values
