"""A ReLU network, as a function."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from shiftlearn.core.bits import Array, Bits, as_array, bits_of, signs
from shiftlearn.core.errors import InputError
from shiftlearn.functions.base import BooleanFunction


class Network(BooleanFunction):
    """Reads the inputs' signs, and gives bit 1 where its output is negative.

    As in PyTorch, `weights[i]` has shape (units, inputs). Float32 is kept; anything else is held
    as float64.
    """

    kind = "network"

    def __init__(self, weights: Sequence[ArrayLike], biases: Sequence[ArrayLike]) -> None:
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
        return {"weights": self.weights, "biases": self.biases}

    def scores(self, x: Bits) -> Array:
        """The real output for each row."""
        scores = np.empty(len(x), dtype=self.weights[0].dtype)
        rows = max(1, (1 << 18) // max(1, self.d, *self.widths))
        for start in range(0, len(x), rows):
            values = signs(x[start : start + rows], scores.dtype)
            for w, b in zip(self.weights[:-1], self.biases[:-1], strict=True):
                values = values @ w.T
                values += b
                np.maximum(values, 0, out=values)
            scores[start : start + rows] = values @ self.weights[-1][0] + self.biases[-1][0]
        return scores

    def evaluate(self, x: Bits) -> Bits:
        return bits_of(self.scores(x))

    def reads(self) -> Array:
        return np.flatnonzero(self.weights[0].any(axis=0))


def _floats(values: ArrayLike) -> Array:
    array = as_array(values, "a network's parameters")
    if not np.isfinite(array).all():
        raise InputError("a network's parameters must be finite")
    return array if array.dtype == np.float32 else array.astype(np.float64)
