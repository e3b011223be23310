"""Networks, as functions."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from shiftlearn.core.bits import Array, Bits, as_array, bits_of, signs
from shiftlearn.core.errors import InputError
from shiftlearn.core.spec import look_up
from shiftlearn.functions.activations import ACTIVATIONS
from shiftlearn.functions.base import BooleanFunction, Function, RealFunction


class Trained(Function):
    """A network of any kind, which reads the inputs' signs. `weights` lists its matrices."""

    def scores(self, x: Bits) -> Array:
        """The real output for each row."""
        raise NotImplementedError

    def tensors(self) -> dict[str, Array]:
        """Its parameters, under the names of PyTorch's `state_dict`."""
        raise NotImplementedError

    def input_weights(self) -> Array | None:
        """The (units, d) weights of the layer that reads the inputs, if there is such a layer."""
        raise NotImplementedError

    def dead_units(self, x: Bits) -> list[Array]:
        """For each hidden layer, which units have one value on all the rows."""
        raise NotImplementedError


class Perceptron(Trained):
    """Dense layers with an activation between them.

    As in PyTorch, `weights[i]` has shape (units, inputs). Float32 is kept; anything else is held
    as float64.
    """

    def __init__(
        self, weights: Sequence[ArrayLike], biases: Sequence[ArrayLike], activation: str = "relu"
    ) -> None:
        look_up(str(activation), ACTIVATIONS, "activation")
        self.activation = activation
        self.weights = [_floats(matrix) for matrix in weights]
        self.biases = [_floats(vector) for vector in biases]
        if not weights or len(weights) != len(biases) or any(w.ndim != 2 for w in self.weights):
            raise InputError("a network needs a weight matrix and a bias vector for each layer")
        super().__init__(self.weights[0].shape[1])
        fan_outs = [w.shape[1] for w in self.weights[1:]] + [1]
        for layer, (w, b, units) in enumerate(
            zip(self.weights, self.biases, fan_outs, strict=True)
        ):
            if len(w) != units or b.shape != (units,):
                raise InputError(f"layer {layer} of the network must have {units} units")

    @property
    def widths(self) -> tuple[int, ...]:
        """The sizes of the hidden layers."""
        return tuple(len(b) for b in self.biases[:-1])

    def fields(self) -> dict[str, Any]:
        other = {} if self.activation == "relu" else {"activation": self.activation}
        return {"weights": self.weights, "biases": self.biases} | other

    def scores(self, x: Bits) -> Array:
        parts = [
            layers[-1] @ self.weights[-1][0] + self.biases[-1][0] for layers in self._values(x)
        ]
        return np.concatenate(parts)

    def tensors(self) -> dict[str, Array]:
        return {
            f"{2 * layer}.{name}": array
            for layer, pair in enumerate(zip(self.weights, self.biases, strict=True))
            for name, array in zip(("weight", "bias"), pair, strict=True)
        }

    def input_weights(self) -> Array:
        return self.weights[0]

    def dead_units(self, x: Bits) -> list[Array]:
        first: list[Array] = []
        dead = [np.ones(units, dtype=bool) for units in self.widths]
        for _, *hidden in self._values(x):
            first = first or [values[0] for values in hidden]
            for same, values, reference in zip(dead, hidden, first, strict=True):
                same &= (values == reference).all(axis=0)
        return dead

    def reads(self) -> Array:
        return np.flatnonzero(self.weights[0].any(axis=0))

    def _values(self, x: Bits) -> Iterator[list[Array]]:
        """The signs and each hidden layer's values, for as many rows at a time as stay in cache."""
        rows = max(1, (1 << 18) // max(1, self.d, *self.widths))
        for start in range(0, max(len(x), 1), rows):
            layers = [signs(x[start : start + rows], self.weights[0].dtype)]
            for w, b in zip(self.weights[:-1], self.biases[:-1], strict=True):
                sums = layers[-1] @ w.T
                sums += b
                layers.append(ACTIVATIONS[self.activation].value(sums))
            yield layers


class Network(Perceptron, BooleanFunction):
    """Gives bit 1 where its output is negative."""

    kind = "network"

    def evaluate(self, x: Bits) -> Bits:
        return bits_of(self.scores(x))


class RealNetwork(Perceptron, RealFunction):
    """Gives its output."""

    kind = "real-network"

    def evaluate(self, x: Bits) -> Array:
        return self.scores(x).astype(np.float64)


def _floats(values: ArrayLike) -> Array:
    array = as_array(values, "a network's parameters")
    if not np.isfinite(array).all():
        raise InputError("a network's parameters must be finite")
    return array if array.dtype == np.float32 else array.astype(np.float64)
