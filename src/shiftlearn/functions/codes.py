"""Circuits and quantised networks as bit strings of a length that is known in advance.

The first bit of a string says whether it holds a model at all. Numbers have their lowest bit first.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from shiftlearn.core.bits import Array, Bits, cells
from shiftlearn.core.errors import InputError
from shiftlearn.functions.base import BooleanFunction
from shiftlearn.functions.circuit import Circuit
from shiftlearn.functions.network import Network


def binary(numbers: ArrayLike, width: int) -> Bits:
    """The `width` lowest bits of each number, along a new last axis."""
    return (np.asarray(numbers, dtype=np.int64)[..., None] >> np.arange(width) & 1).astype(np.uint8)


@dataclass(frozen=True)
class CircuitCode:
    """Each of `gates` gates as its kind and two literals, and then the output literal."""

    d: int
    gates: int

    @property
    def literal_bits(self) -> int:
        return (2 * (self.d + self.gates) + 1).bit_length()

    @property
    def length(self) -> int:
        return 1 + self.gates * (1 + 2 * self.literal_bits) + self.literal_bits

    def write(self, function: BooleanFunction) -> Bits:
        netlist = function.to_netlist().cone(0)
        if len(netlist.gates) > self.gates:
            raise InputError(f"it has {len(netlist.gates):,} gates, with room for {self.gates:,}")
        gates = np.pad(netlist.gates, ((0, self.gates - len(netlist.gates)), (0, 0)))
        operands = binary(gates[:, 1:], self.literal_bits).reshape(-1, 2 * self.literal_bits)
        body = np.column_stack([gates[:, 0], operands]).reshape(-1)
        output = binary(netlist.outputs[0], self.literal_bits)
        return np.concatenate([[1], body, output]).astype(np.uint8)

    def split(self, string: Array) -> tuple[Array, Array, Array]:
        """Views of the kinds, the (gates, 2, literal bits) operands and the output."""
        body = string[1 : self.length - self.literal_bits].reshape(-1, 1 + 2 * self.literal_bits)
        operands = body[:, 1:].reshape(-1, 2, self.literal_bits)
        return body[:, 0], operands, string[self.length - self.literal_bits : self.length]

    def read(self, string: Bits) -> BooleanFunction:
        kinds, operands, output = self.split(string)
        gates = np.column_stack([kinds, cells(operands[:, 0]), cells(operands[:, 1])])
        return Circuit.of(Circuit(self.d, gates, cells(output[None])[0]).to_netlist())


@dataclass(frozen=True)
class NetworkCode:
    """Each layer's weights and then its biases, as whole numbers of `bits` bits."""

    d: int
    widths: tuple[int, ...]
    bits: int

    @property
    def length(self) -> int:
        return 1 + self.bits * sum((inputs + 1) * units for inputs, units in self._layers)

    @property
    def _layers(self) -> list[tuple[int, int]]:
        return list(pairwise([self.d, *self.widths, 1]))

    def write(self, function: BooleanFunction) -> Bits:
        if not isinstance(function, Network) or function.widths != self.widths:
            raise InputError(f"it is not a network with hidden layers of {list(self.widths)} units")
        values, half = parameters(function), 1 << self.bits - 1
        if ((values != np.rint(values)) | (values < -half) | (values >= half)).any():
            raise InputError(f"its parameters are not whole numbers of {self.bits} bits")
        return np.concatenate([[1], binary(values + half, self.bits).reshape(-1)]).astype(np.uint8)

    def read(self, string: Bits) -> BooleanFunction:
        values = cells(string[1 : self.length].reshape(-1, self.bits)) - (1 << self.bits - 1)
        weights, biases = [], []
        for inputs, units in self._layers:
            matrix, bias, values = np.split(values, [inputs * units, (inputs + 1) * units])
            weights.append(matrix.reshape(units, inputs))
            biases.append(bias)
        return Network(weights, biases)


Code = CircuitCode | NetworkCode


def parameters(network: Network) -> Array:
    layers = zip(network.weights, network.biases, strict=True)
    return np.concatenate([part.reshape(-1) for layer in layers for part in layer])


def shortest_code(function: BooleanFunction) -> Code:
    if not isinstance(function, Network) or function.activation != "relu":
        return CircuitCode(function.d, len(function.to_netlist().cone(0).gates))
    values = parameters(function)
    bits = int(max(values.max(), -values.min() - 1)).bit_length() + 1
    return NetworkCode(function.d, function.widths, min(bits, 32))


@dataclass(frozen=True)
class Atoms:
    """A string cut into rows of d bits: an address, and then the part that belongs there."""

    d: int
    length: int

    def __post_init__(self) -> None:
        if not self.fit(self.d, self.length):
            raise InputError(
                f"a model of {self.length:,} bits does not fit into rows of {self.d} bits, which "
                f"carry at most {1 << self.d - 1:,}. Use a smaller model or more inputs."
            )

    @staticmethod
    def fit(d: int, length: int) -> bool:
        return length <= 1 << d - 1

    @property
    def address_bits(self) -> int:
        return next(a for a in range(self.d) if (self.d - a) << a >= self.length)

    @property
    def payload_bits(self) -> int:
        return self.d - self.address_bits

    @property
    def count(self) -> int:
        return -(-self.length // self.payload_bits)

    def rows(self, string: Bits) -> Bits:
        parts = np.pad(string, (0, -self.length % self.payload_bits)).reshape(self.count, -1)
        return np.column_stack([binary(np.arange(self.count), self.address_bits), parts])

    def split(self, x: Bits) -> tuple[Array, Bits]:
        """Each row's address and payload."""
        return cells(x[:, : self.address_bits]), x[:, self.address_bits :]
