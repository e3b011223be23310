"""The activations of a network's hidden units."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from shiftlearn.core.bits import Array

ActivationName = Literal["relu", "tanh", "sigmoid", "silu", "gelu"]


class Activation(NamedTuple):
    value: Callable[[Array], Array]  # it may overwrite its argument, if `slope` does not read that
    slope: Callable[[Array, Array], Array]  # from a unit's input and its value
    torch_name: str


def _sigmoid(z: Array) -> Array:
    values: Array = 0.5 + 0.5 * np.tanh(0.5 * z)  # unlike exp, this cannot overflow
    return values


def _gelu(z: Array) -> Array:
    from scipy.special import ndtr

    return np.asarray(z * ndtr(z))


def _gelu_slope(z: Array, value: Array) -> Array:
    """Dividing recovers the normal distribution function, which is slow to compute again."""
    below = np.divide(value, z, out=np.full_like(z, 0.5), where=z != 0)
    return np.asarray(below + z * np.exp(-z * z / 2) / (2 * np.pi) ** 0.5)


ACTIVATIONS = {
    "relu": Activation(lambda z: np.maximum(z, 0, out=z), lambda z, a: a > 0, "ReLU"),
    "tanh": Activation(np.tanh, lambda z, a: 1 - a * a, "Tanh"),
    "sigmoid": Activation(_sigmoid, lambda z, a: a * (1 - a), "Sigmoid"),
    "silu": Activation(lambda z: z * _sigmoid(z), lambda z, a: a + _sigmoid(z) * (1 - a), "SiLU"),
    "gelu": Activation(_gelu, _gelu_slope, "GELU"),
}
