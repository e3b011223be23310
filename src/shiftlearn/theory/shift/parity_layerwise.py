"""Noisy parities by layerwise SGD on a two-layer ReLU network (Theorems 4.5 and C.4).

The network has 4d + 6 neurons, one for each output weight ±1 and each bias from -d - 1 to d + 1,
and its first layer starts at 0. One gradient step on a large batch turns the first layer towards
the parity's inputs, and online SGD then trains the output weights. The loss is (y - f)² / 2.
"""

import math
from dataclasses import dataclass

import numpy as np

from shiftlearn.core.bits import Array, Rng, signs
from shiftlearn.core.errors import InputError
from shiftlearn.core.limits import require_range
from shiftlearn.core.registry import register
from shiftlearn.distributions.base import Distribution
from shiftlearn.distributions.shifts import TargetDependentShift
from shiftlearn.distributions.theorems import low_weight_slices, parity_support
from shiftlearn.oracles.learner import Learned, Problem
from shiftlearn.oracles.streams import Stream, in_chunks
from shiftlearn.theory.costs import SECONDS_PER_BIT, require_affordable
from shiftlearn.theory.frameworks import FixedShiftLearner, TargetShiftLearner
from shiftlearn.theory.top_layer import (
    SECONDS_PER_NEURON,
    FirstLayer,
    signed_sums,
    train_top_layer,
)

_LARGEST_UNROUNDED_BATCH = 20_000_000


@register("learner", "parity-layerwise")
@dataclass(frozen=True, kw_only=True)
class ParityLayerwise(FixedShiftLearner):
    """Parities of exactly k inputs (d/2 by default), by SGD 4.4 on `low-weight-slices`.

    The first step is proximal, with the l1 penalty and step size that make the weights ±1 on the
    parity and 0 elsewhere. `rounded` then rounds them to those values, which is not a gradient
    step but allows a far smaller `batch`; it is on by default where the batch would otherwise
    exceed 20 million. The default sizes are empirical, and far below the theorem's d⁹.
    """

    k: int | None = None
    batch: int | None = None
    steps: int | None = None
    rounded: bool | None = None

    source = "SGD 4.4, Theorem 4.5"

    def shift(self, problem: Problem) -> Distribution:
        return low_weight_slices(problem.d)

    def samples(self, problem: Problem) -> int:
        return _affordable(problem, self._sizes(problem))

    def fit(
        self, problem: Problem, shift: Distribution, examples: Stream, count: int, rng: Rng
    ) -> Learned:
        k = self._sparsity(problem)
        batch, steps = self._sizes(problem)
        penalty, step = first_step_constants(problem.d, k, problem.noise)
        descent = _descent_direction(examples, batch, problem.d)
        direction = step * np.sign(descent) * np.maximum(np.abs(descent) - penalty, 0)
        if rounded := self._is_rounded(problem):
            direction = np.sign(direction)
        return _finish(direction, k, examples, steps, {"batch": batch, "rounded": rounded})

    def _sparsity(self, problem: Problem) -> int:
        k = problem.d // 2 if self.k is None else self.k
        require_range("k", k, 0, problem.d)
        return k

    def _batch(self, problem: Problem, rounded: bool) -> int:
        """A weight is off by about step / √batch, and k of those errors add up."""
        k = self._sparsity(problem)
        _, step = first_step_constants(problem.d, k, problem.noise)
        return math.ceil((step * (6 if rounded else max(2.5 * k, 15))) ** 2)

    def _is_rounded(self, problem: Problem) -> bool:
        if self.rounded is not None:
            return self.rounded
        return self._batch(problem, rounded=False) > _LARGEST_UNROUNDED_BATCH

    def _sizes(self, problem: Problem) -> tuple[int, int]:
        needed = self._batch(problem, self._is_rounded(problem))
        return _split(problem, self._sparsity(problem), self.batch, self.steps, needed)


@register("learner", "parity-fpds")
@dataclass(frozen=True, kw_only=True)
class ParityFpds(TargetShiftLearner):
    """Any parity, by SGD C.3 on `parity-support`, a shift that is made from the target.

    There is no penalty. Knowing `k` fixes the first step size; without it, the step is the one
    that makes the largest weight 1. The default sizes are empirical.
    """

    k: int | None = None
    batch: int | None = None
    steps: int | None = None

    source = "SGD C.3, Theorem C.4"

    def shift(self, problem: Problem) -> TargetDependentShift:
        return TargetDependentShift(parity_support)

    def samples(self, problem: Problem) -> int:
        return _affordable(problem, self._sizes(problem))

    def fit(self, problem: Problem, examples: Stream, count: int, rng: Rng) -> Learned:
        batch, steps = self._sizes(problem)
        descent = _descent_direction(examples, batch, problem.d)
        q = 1 - 2 * problem.noise
        if self.k is None:
            signal = max(np.abs(descent).max(), q / 2)
        else:
            signal = q / 2 * (1 + self.k % 2 / max(self.k, 1))
        direction = descent / signal
        return _finish(direction, self.k or 0, examples, steps, {"batch": batch})

    def _sizes(self, problem: Problem) -> tuple[int, int]:
        k = problem.d if self.k is None else self.k
        require_range("k", k, 0, problem.d)
        needed = math.ceil((40 * max(problem.d, 5) / (1 - 2 * problem.noise)) ** 2)
        return _split(problem, k, self.batch, self.steps, needed)


def first_step_constants(d: int, k: int, noise: float) -> tuple[float, float]:
    """The l1 penalty, halfway between E[y x_i] on and off the parity, and the step size."""
    q, mean, odd = 1 - 2 * noise, 1 - 2 / d, k % 2
    if k == 0:
        return 1.0, 1.0
    inside = q / 2 * (mean ** (k - 1) + odd / k)
    outside = q / 2 * (mean ** (k + 1) + odd / (k + 2))
    if inside <= outside:
        raise InputError(
            f"at d = {d} no input correlates with a parity of {k}. Use parity-correlation."
        )
    return (inside + outside) / 2, 2 / (inside - outside)


def _descent_direction(examples: Stream, batch: int, d: int) -> Array:
    """The mean of y x. As f starts at 0, neuron j's gradient is -a_j 1[b_j ≥ 0] times this."""
    total = np.zeros(d)
    for x, y in in_chunks(examples, batch, d):
        total += signed_sums(x, signs(y))
    return total / batch


def _top_rate(d: int, reach: float) -> float:
    """1 / the largest squared length of the hidden layer, where |w x| is at most `reach`."""
    return 1 / ((d + 1) * (d + 2) * (2 * d + 3) / 3 + 2 * (d + 2) * reach**2)


def _split(
    problem: Problem, k: int, batch: int | None, steps: int | None, default_batch: int
) -> tuple[int, int]:
    """The examples for each phase. A budget is shared out in the proportion of the two sizes."""
    for name, value in (("batch", batch), ("steps", steps)):
        require_range(name, 1 if value is None else value, 1, 10**18)
    given = batch is not None and steps is not None
    batch = batch or default_batch
    horizon = (200 + 4 * k) / (1 - 2 * problem.noise) ** 2
    steps = steps or max(math.ceil(horizon / _top_rate(problem.d, k)), 100_000)
    if problem.budget is None or (given and batch + steps <= problem.budget):
        return batch, steps
    share = max(1, problem.budget * batch // (batch + steps))
    return share, problem.budget - share


def _affordable(problem: Problem, sizes: tuple[int, int]) -> int:
    # Drawing from slices costs more than drawing from a product.
    each = (4 * SECONDS_PER_NEURON + SECONDS_PER_BIT) * problem.d
    remedy = "Use fewer inputs, give a budget, or use parity-correlation."
    require_affordable(problem, sum(sizes), remedy, seconds_each=each)
    return sum(sizes)


def _finish(
    direction: Array, k: int, examples: Stream, steps: int, details: dict[str, object]
) -> Learned:
    d = len(direction)
    initial = np.repeat([1.0, -1.0], 2 * d + 3)
    biases = np.tile(np.arange(-d - 1.0, d + 2), 2)
    layer = FirstLayer(direction, initial * (biases >= 0), biases)
    # A wrong k or a small batch gives longer weights than planned, and SGD must not diverge.
    rate = _top_rate(d, max(k, np.abs(direction).sum()))
    network = train_top_layer(layer, initial, examples, steps, rate)
    return Learned(network, "consistent", details={**details, "steps": steps})
