"""Backpropagation as in a textbook: the reference that the other engines are tested against."""

import copy

import numpy as np

from shiftlearn.core.bits import Array, Bits, signs
from shiftlearn.functions.activations import ACTIVATIONS
from shiftlearn.nets.losses import LOSSES
from shiftlearn.nets.sgd import Adam, PerceptronEngine, Sgd, State, Steps

_SCORED_AT_ONCE = 256


def forward(parameters: list[Array], x: Bits, activation: str) -> tuple[list[Array], list[Array]]:
    """What each layer reads, and the sums that it makes of that. The last are the outputs."""
    inputs, sums = [signs(x, parameters[0].dtype)], list[Array]()
    for weights, biases in zip(parameters[::2], parameters[1::2], strict=True):
        if sums:
            inputs.append(ACTIVATIONS[activation].value(sums[-1]))
        sums.append(inputs[-1] @ weights.T + biases)
    return inputs, sums


def gradients(
    parameters: list[Array], x: Bits, y: Array, loss: str, activation: str = "relu"
) -> tuple[float, Array, list[Array]]:
    """The batch's mean loss, its outputs, and the loss's gradient in each parameter."""
    inputs, sums = forward(parameters, x, activation)
    losses, slopes = LOSSES[loss](sums[-1], y[:, None])
    delta = slopes / len(x)
    result: list[Array] = []
    for layer in reversed(range(len(inputs))):
        result[:0] = delta.T @ inputs[layer], delta.sum(axis=0)
        if layer:
            slope = ACTIVATIONS[activation].slope(sums[layer - 1], inputs[layer])
            delta = (delta @ parameters[2 * layer]) * slope
    return float(losses.mean()), sums[-1][:, 0], result


class NumpyEngine(PerceptronEngine):
    def __init__(self, state: State, sgd: Sgd, activation: str = "relu") -> None:
        self._state = copy.deepcopy(state)
        self._sgd = sgd
        self.activation = activation

    def train(self, x: Bits, y: Array, factors: Array | None = None) -> Steps:
        sgd, state = self._sgd, self._state
        losses, outputs = np.empty(len(x) // sgd.batch), np.empty_like(y)
        with np.errstate(all="ignore"):  # the caller sees divergence in the losses
            for step, lr in enumerate(sgd.rates(len(losses), factors).tolist()):
                rows = slice(step * sgd.batch, (step + 1) * sgd.batch)
                losses[step], outputs[rows], slopes = gradients(
                    state.parameters, x[rows], y[rows], sgd.loss, self.activation
                )
                if sgd.adam:
                    self._adam_step(slopes, lr, sgd.adam)
                else:
                    self._sgd_step(slopes, lr)
        return Steps(losses, outputs)

    def scores(self, x: Bits) -> Array:
        pieces = (x[i : i + _SCORED_AT_ONCE] for i in range(0, len(x), _SCORED_AT_ONCE))
        sums = (forward(self._state.parameters, rows, self.activation)[1] for rows in pieces)
        return np.concatenate([layers[-1][:, 0] for layers in sums])

    def state(self) -> State:
        return copy.deepcopy(self._state)

    def _sgd_step(self, slopes: list[Array], lr: float) -> None:
        sgd, state = self._sgd, self._state
        for weights, velocity, step in zip(state.parameters, state.velocities, slopes, strict=True):
            if sgd.weight_decay:
                step += sgd.weight_decay * weights
            if sgd.momentum:
                step += sgd.momentum * velocity
                velocity[...] = step
            weights -= lr * step

    def _adam_step(self, slopes: list[Array], lr: float, adam: Adam) -> None:
        decay, state = self._sgd.weight_decay, self._state
        state.steps += 1
        arrays = zip(state.parameters, state.velocities, state.squares, slopes, strict=True)
        for weights, mean, square, gradient in arrays:
            if adam.decoupled:
                weights *= 1 - lr * decay
            elif decay:
                gradient += decay * weights
            mean += (1 - adam.beta1) * (gradient - mean)
            square += (1 - adam.beta2) * (gradient * gradient - square)
            spread = np.sqrt(square / (1 - adam.beta2**state.steps)) + adam.eps
            weights -= lr / (1 - adam.beta1**state.steps) * mean / spread
