"""The second phase of layerwise training: online SGD on the output weights alone."""

from dataclasses import dataclass

import numpy as np

from shiftlearn.core.bits import Array, Bits, signs
from shiftlearn.core.jit import kernel
from shiftlearn.functions.network import Network
from shiftlearn.oracles.streams import Stream, in_chunks

# Roughly what one step costs for each neuron.
SECONDS_PER_NEURON = 1e-9


@dataclass(frozen=True)
class FirstLayer:
    """One gradient step from w = 0 leaves neuron j with the weights `slopes[j] * direction`."""

    direction: Array
    slopes: Array
    biases: Array


def train_top_layer(
    layer: FirstLayer,
    initial: Array,
    examples: Stream,
    steps: int,
    rate: float,
    *,
    hinge_centre: float | None = None,
) -> Network:
    """Take one step on each fresh example, and average the second half of the iterates.

    The loss is (y - f)² / 2, or the covariance loss (1 - hinge_centre * y) max(0, 1 - y f).
    """
    top, total = initial.astype(np.float64), np.zeros(len(initial))
    hinge = hinge_centre is not None
    for count in (steps // 2, steps - steps // 2):
        total[:] = 0
        for x, y in in_chunks(examples, count, len(layer.direction)):
            z = _project(x, layer.direction)
            _descend(
                z,
                signs(y),
                layer.slopes,
                layer.biases,
                top,
                total,
                rate,
                hinge,
                hinge_centre or 0.0,
            )
    average = total / count if count else top
    return Network([np.outer(layer.slopes, layer.direction), average[None]], [layer.biases, [0.0]])


def signed_sums(x: Bits, weights: Array) -> Array:
    """The sum over the rows of `weights` times each input's sign."""
    sums: Array = weights.sum() - 2 * _weighted_ones(x, weights)
    return sums


@kernel
def _weighted_ones(x: Bits, weights: Array) -> Array:
    sums = np.zeros(x.shape[1])
    for r in range(len(x)):
        row, weight = x[r], weights[r]
        for i in range(len(row)):
            sums[i] += weight * row[i]
    return sums


@kernel
def _project(x: Bits, direction: Array) -> Array:
    z = np.full(len(x), direction.sum())
    for i in np.flatnonzero(direction):
        weight = 2 * direction[i]
        for r in range(len(x)):
            z[r] -= weight * x[r, i]
    return z


@kernel
def _descend(
    z: Array,
    y: Array,
    slopes: Array,
    biases: Array,
    top: Array,
    total: Array,
    rate: float,
    hinge: bool,
    centre: float,
) -> None:
    hidden = np.empty(len(top))
    for t in range(len(z)):
        projection = z[t]
        for j in range(len(top)):
            hidden[j] = max(slopes[j] * projection + biases[j], 0.0)
        output = np.dot(top, hidden)
        push = (y[t] - centre) * (y[t] * output < 1) if hinge else y[t] - output
        for j in range(len(top)):
            top[j] += rate * push * hidden[j]
            total[j] += top[j]
