"""A fixed, differentiable network that SGD can turn into any circuit of a given size.

It is built for one purpose: to show that gradient descent can act as a decoder (Theorem 3.2). Each
atom j has a latch weight s_j and payload weights w_j. With A_j the indicator of address j,

    out(x) = Π_j ℓ(s_j) (1 - 2 U(x; ℓ(w))) + Σ_j A_j(x) (1 - ℓ(s_j)) (s_j + w_j · payload(x))

where U is a polynomial that evaluates the circuit which its parameters spell, and ℓ is a smooth
even step that is flat at 0, where it is 0, and at ±1, where it is 1.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from shiftlearn.core.bits import Array, Bits, as_array, bits_of
from shiftlearn.core.errors import InputError
from shiftlearn.core.limits import MAX_GATES, require_range
from shiftlearn.functions.base import BooleanFunction
from shiftlearn.functions.builder import NetlistBuilder
from shiftlearn.functions.codes import Atoms, CircuitCode, binary


def latch(weights: Array) -> tuple[Array, Array]:
    """ℓ and its derivative."""
    t = np.clip(2 * weights**2 - 0.5, 0, 1)
    return t**2 * (3 - 2 * t), 24 * t * (1 - t) * weights


class UniversalNetwork(BooleanFunction):
    """Bit 1 where `out` is negative. Row j of `weights` is s_j and then w_j; all start at 0."""

    kind = "universal-network"

    def __init__(self, d: int, gates: int, weights: ArrayLike | None = None) -> None:
        super().__init__(d)
        require_range("gates", gates, 0, MAX_GATES)
        self.code = CircuitCode(d, gates)
        self.atoms = Atoms(d, self.code.length)
        shape = (self.atoms.count, 1 + self.atoms.payload_bits)
        given = np.zeros(shape) if weights is None else as_array(weights, "weights")
        self.weights: Array = given.astype(np.float64)
        if self.weights.shape != shape or not np.isfinite(self.weights).all():
            raise InputError(f"the weights must be finite, with shape {shape}")

    def fields(self) -> dict[str, Any]:
        return {"d": self.d, "gates": self.code.gates, "weights": self.weights}

    def evaluate(self, x: Bits) -> Bits:
        labels = np.empty(len(x), dtype=np.uint8)
        step = max(64, (1 << 20) // (self.d + self.code.gates))
        for start in range(0, len(x), step):
            labels[start : start + step] = bits_of(self.scores(x[start : start + step]))
        return labels

    def scores(self, x: Bits) -> Array:
        """`out` for each row."""
        levels, _ = latch(self.weights)
        addresses, payloads = self.atoms.split(x)
        scores = np.zeros(len(x))
        if switch := levels[:, 0].prod():
            scores += switch * (1 - 2 * _Evaluation(self.code, levels[:, 1:].ravel(), x).output)
        hit = addresses < self.atoms.count
        weights = self.weights[addresses[hit]]
        linear = weights[:, 0] + (weights[:, 1:] * payloads[hit]).sum(axis=1)
        scores[hit] += (1 - levels[addresses[hit], 0]) * linear
        return scores

    def gradient(self, row: Bits) -> Array:
        """The derivative of `out` at one row by every weight."""
        levels, slopes = latch(self.weights)
        gradient = np.zeros_like(self.weights)
        # Every derivative of the first term has a factor ℓ', so it vanishes where all of them do.
        if slopes.any():
            circuit = _Evaluation(self.code, levels[:, 1:].ravel(), row[None])
            gradient[:, 0] = _products_of_others(levels[:, 0]) * (1 - 2 * circuit.output[0])
            gradient[:, 1:] = -2 * levels[:, 0].prod() * circuit.gradient().reshape(len(levels), -1)
            gradient *= slopes
        (j,), (payload,) = self.atoms.split(row[None])
        if j < self.atoms.count:
            features = np.concatenate([[1], payload])
            gradient[j] += (1 - levels[j, 0]) * features
            gradient[j, 0] -= slopes[j, 0] * (self.weights[j] @ features)
        return gradient

    def string(self) -> Bits | None:
        """The bits that the weights spell, once every one of them has settled."""
        levels, _ = latch(self.weights)
        if (levels[:, 0] < 1).any() or (levels % 1).any():
            return None
        return levels[:, 1:].ravel()[: self.code.length].astype(np.uint8)

    def reads(self) -> Array:
        return np.arange(self.d) if self.string() is None else super().reads()

    def wire(self, builder: NetlistBuilder) -> int:
        if (string := self.string()) is None:
            raise InputError("the network is not a circuit until its training has finished")
        return self.code.read(string).wire(builder)


class _Evaluation:
    """U on some rows: each choice of a wire, a negation or a kind of gate is a weighted average."""

    def __init__(self, code: CircuitCode, levels: Array, x: Bits) -> None:
        self._code, self._levels = code, levels
        self._numbers = binary(np.arange(1 + code.d + code.gates), code.literal_bits - 1)
        self._wires = np.zeros((len(self._numbers), len(x)))
        self._wires[1 : code.d + 1] = x.T
        kinds, operands, output = code.split(levels)
        for g, wire in enumerate(range(code.d + 1, len(self._wires))):
            a, b = (self._literal(operand, wire) for operand in operands[g])
            self._wires[wire] = kinds[g] * (a + b - 2 * a * b) + (1 - kinds[g]) * a * b
        self.output = self._literal(output, len(self._wires))

    def _factors(self, literal: Array, wires: int) -> Array:
        return np.where(self._numbers[:wires], literal[1:], 1 - literal[1:])

    def _literal(self, literal: Array, wires: int) -> Array:
        value: Array = self._factors(literal, wires).prod(axis=1) @ self._wires[:wires]
        value += literal[0] * (1 - 2 * value)
        return value

    def gradient(self) -> Array:
        """The derivative of the first row's output by every level, by backpropagation."""
        gradient, by_wire = np.zeros_like(self._levels), np.zeros(len(self._wires))
        values = self._wires[:, 0]

        def back(literal: Array, into: Array, wires: int, upstream: float) -> None:
            factors = self._factors(literal, wires)
            shares, by_value = factors.prod(axis=1), upstream * (1 - 2 * literal[0])
            by_bit = _products_of_others(factors) * (2.0 * self._numbers[:wires] - 1)
            into[0] = upstream * (1 - 2 * shares @ values[:wires])
            into[1:] = by_value * values[:wires] @ by_bit
            by_wire[:wires] += by_value * shares

        kinds, operands, output = self._code.split(self._levels)
        by_kind, by_operand, by_output = self._code.split(gradient)
        back(output, by_output, len(values), 1.0)
        for g in reversed(range(self._code.gates)):
            wire = self._code.d + 1 + g
            a, b = (self._literal(operand, wire)[0] for operand in operands[g])
            by_kind[g] = by_wire[wire] * (a + b - 3 * a * b)
            for side, other in enumerate((b, a)):
                upstream = by_wire[wire] * (kinds[g] + other * (1 - 3 * kinds[g]))
                back(operands[g, side], by_operand[g, side], wire, upstream)
        return gradient


def _products_of_others(factors: Array) -> Array:
    """Along the last axis, the product of all factors but each one, with no division by 0."""
    ones = np.ones_like(factors[..., :1])
    before = np.cumprod(np.concatenate([ones, factors[..., :-1]], axis=-1), axis=-1)
    after = np.cumprod(np.concatenate([ones, factors[..., :0:-1]], axis=-1), axis=-1)
    products: Array = before * after[..., ::-1]
    return products
