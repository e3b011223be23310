"""The shifts that the distribution-shift paper's theorems use."""

import numpy as np

from shiftlearn.core.bits import Rng
from shiftlearn.core.limits import require_memory, require_range
from shiftlearn.core.registry import register
from shiftlearn.distributions.base import Distribution
from shiftlearn.distributions.mixture import Mixture
from shiftlearn.distributions.primitives import Product, Slices
from shiftlearn.distributions.recipes import biased
from shiftlearn.distributions.universal_sets import universal_set, universal_size
from shiftlearn.functions.base import BooleanFunction
from shiftlearn.functions.probing import inputs_that_matter


@register("shift")
def low_weight_slices(d: int) -> Distribution:
    """Half p = 1/d, half a uniform number of 1s: the shift of Theorem 4.5."""
    return Mixture([biased(d, p=1 / d), Slices(d)])


@register("shift")
def chebyshev(d: int, *, k: int) -> Distribution:
    """k products whose means are Chebyshev nodes in [-1/2, 1/2]: the shift of Theorem D.1."""
    require_range("k", k, 1, 1000)
    require_memory(50 * k * d, "the mixture")
    means = np.cos((2 * np.arange(k) + 1) * np.pi / (2 * k)) / 2
    return Mixture([biased(d, mean=float(mean)) for mean in means])


@register("shift")
def pattern_anchors(d: int, *, k: int) -> Distribution:
    """Flip each bit with chance 1/(4k), from anchors that show every pattern on every k inputs."""
    require_range("k", k, 1, d)
    size = universal_size(d, k)
    require_memory(size * (50 * d + 1000), f"a mixture of {size:.2g} products")
    return Mixture([Product(np.abs(anchor - 1 / (4 * k))) for anchor in universal_set(d, k)])


@register("shift")
def parity_support(target: BooleanFunction, rng: Rng) -> Distribution:
    """On the target's inputs, half all 0s and half a uniform number of 1s: for Theorem C.4."""
    inputs = inputs_that_matter(target, rng, most=target.d)
    if inputs is None:
        inputs = target.reads()
    p = np.full(target.d, 0.5)
    p[inputs] = 0
    return Mixture([Product(p), Slices(target.d, inputs=inputs)])
