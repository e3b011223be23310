"""Noisy juntas by layerwise SGD with the covariance loss (SGD 4.7, Theorem 4.8)."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from shiftlearn.core.bits import Array, Rng, signs
from shiftlearn.core.limits import require_range
from shiftlearn.core.registry import register
from shiftlearn.distributions.base import Distribution
from shiftlearn.distributions.recipes import random_bias
from shiftlearn.oracles.correlational import ProductMixture
from shiftlearn.oracles.learner import Learned, Problem, not_found
from shiftlearn.oracles.streams import Stream, in_chunks
from shiftlearn.theory.costs import require_affordable
from shiftlearn.theory.frameworks import RandomShiftLearner
from shiftlearn.theory.top_layer import (
    SECONDS_PER_NEURON,
    FirstLayer,
    signed_sums,
    train_top_layer,
)

_KAPPA = 0.1


@register("learner", "junta-covariance")
@dataclass(frozen=True, kw_only=True)
class JuntaCovariance(RandomShiftLearner):
    """Small juntas, by one gradient step and then SGD on the output weights, on `random-bias`.

    The loss is (1 - c y) max(0, 1 - y f). In the first step c is the mean label under the shift's
    biased half, so that an irrelevant input has no gradient whether or not the target is
    balanced. `centre=printed` uses twice the mean label instead, which needs a balanced target.

    Every neuron then looks along one direction, which must tell the junta's 2^k patterns apart.
    That soon fails as k grows: the method demonstrates the theorem, and is not a tool.
    """

    neurons: int = 128
    rate: float = 0.05
    centre: Literal["biased", "printed"] = "biased"

    source = "SGD 4.7, Definition D.3, Theorem 4.8"

    def __post_init__(self) -> None:
        require_range("neurons", self.neurons, 2, 10_000)
        require_range("rate", self.rate, 0, 1000)

    def draw_shift(self, problem: Problem, rng: Rng) -> Distribution:
        return random_bias(problem.d, rng)

    def samples(self, problem: Problem) -> int:
        count = problem.budget or round(80_000 * max(problem.d, 20) / (1 - 2 * problem.noise) ** 2)
        each = SECONDS_PER_NEURON * (self.neurons + 2 * problem.d)
        require_affordable(problem, count, "Give a budget, or use junta-walk.", seconds_each=each)
        return count

    def fit(
        self, problem: Problem, shift: Distribution, examples: Stream, count: int, rng: Rng
    ) -> Learned:
        batch = (count + 1) // 2
        descent, mean_label = self.first_gradient(shift, examples, batch)
        if not (length := np.abs(descent).sum()):
            if abs(mean_label) < 1:
                return not_found(problem.d, "the first gradient was 0. Raise the budget.")
            length = 1.0
        initial = np.where(np.arange(self.neurons) < self.neurons // 2, _KAPPA, -_KAPPA)
        # The step size 1 / (κ |G|₁) puts every w x in [-1, 1], the range of the new biases.
        layer = FirstLayer(descent / length, initial / _KAPPA, rng.uniform(-1, 1, self.neurons))
        # At twice the mean label, one class of an unbalanced target would get a negative weight.
        centre = mean_label * (2 if self.centre == "printed" else 0.5)
        network = train_top_layer(
            layer, initial, examples, count - batch, self.rate, hinge_centre=centre
        )
        return Learned(network, "consistent", details={"batch": batch, "steps": count - batch})

    def first_gradient(
        self, shift: Distribution, examples: Stream, batch: int
    ) -> tuple[Array, float]:
        """G, the mean of (y - c) x, and the mean label. Neuron i's gradient is -a_i G."""
        mixture = ProductMixture(shift)
        label_times_input, inputs = np.zeros((2, shift.d))
        labels = biased_labels = biased_rows = 0.0
        for x, y in in_chunks(examples, batch, shift.d):
            label, biased = signs(y), mixture.posteriors(x)[:, 1]
            label_times_input += signed_sums(x, label)
            inputs += signed_sums(x, np.ones(len(x)))
            labels += label.sum()
            biased_labels += label @ biased
            biased_rows += biased.sum()
        printed = self.centre == "printed" or not biased_rows
        centre = 2 * labels / batch if printed else biased_labels / biased_rows
        return (label_times_input - centre * inputs) / batch, labels / batch
