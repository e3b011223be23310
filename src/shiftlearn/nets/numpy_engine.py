"""Backpropagation as in a textbook: the reference that the other engines are tested against."""

import copy

import numpy as np

from shiftlearn.core.bits import Array, Bits, signs
from shiftlearn.nets.losses import LOSSES
from shiftlearn.nets.sgd import Engine, Sgd, State

_SCORED_AT_ONCE = 256


def forward(parameters: list[Array], x: Bits) -> list[Array]:
    """The input's signs, each hidden layer's activations, and the output."""
    values = [signs(x, parameters[0].dtype)]
    for layer in range(0, len(parameters), 2):
        z = values[-1] @ parameters[layer].T + parameters[layer + 1]
        values.append(np.maximum(z, 0) if layer + 2 < len(parameters) else z)
    return values


def gradients(parameters: list[Array], x: Bits, y: Bits, loss: str) -> tuple[float, list[Array]]:
    """The batch's mean loss, and its gradient in each parameter."""
    *inputs, output = forward(parameters, x)
    losses, slopes = LOSSES[loss](output, signs(y, output.dtype)[:, None])
    delta = slopes / len(x)
    result: list[Array] = []
    for layer in reversed(range(len(inputs))):
        result[:0] = delta.T @ inputs[layer], delta.sum(axis=0)
        if layer:
            delta = (delta @ parameters[2 * layer]) * (inputs[layer] > 0)
    return float(losses.mean()), result


class NumpyEngine(Engine):
    def __init__(self, state: State, sgd: Sgd) -> None:
        self._state = copy.deepcopy(state)
        self._sgd = sgd

    def train(self, x: Bits, y: Bits) -> Array:
        starts = range(0, len(x), batch := self._sgd.batch)
        with np.errstate(all="ignore"):  # the caller sees divergence in the losses
            return np.array([self._step(x[i : i + batch], y[i : i + batch]) for i in starts])

    def scores(self, x: Bits) -> Array:
        pieces = (x[i : i + _SCORED_AT_ONCE] for i in range(0, len(x), _SCORED_AT_ONCE))
        return np.concatenate([forward(self._state.parameters, rows)[-1][:, 0] for rows in pieces])

    def state(self) -> State:
        return copy.deepcopy(self._state)

    def _step(self, x: Bits, y: Bits) -> float:
        sgd, state = self._sgd, self._state
        loss, steps = gradients(state.parameters, x, y, sgd.loss)
        for weights, velocity, step in zip(state.parameters, state.velocities, steps, strict=True):
            if sgd.weight_decay:
                step += sgd.weight_decay * weights
            if sgd.momentum:
                step += sgd.momentum * velocity
                velocity[...] = step
            weights -= sgd.lr * step
        return loss
