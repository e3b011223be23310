"""A function of a few inputs, given by its truth table."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from shiftlearn.core import wording
from shiftlearn.core.bits import Array, Bits, as_bits
from shiftlearn.core.errors import InputError
from shiftlearn.core.jit import kernel
from shiftlearn.core.limits import require_enumerable
from shiftlearn.functions.base import BooleanFunction, distinct_inputs
from shiftlearn.functions.builder import NetlistBuilder

_READABLE_TERMS = 16


class Junta(BooleanFunction):
    """`table[i]`, where bit j of i is the value of input `inputs[j]`."""

    kind = "junta"

    def __init__(self, d: int, inputs: ArrayLike, table: ArrayLike) -> None:
        super().__init__(d)
        self.inputs = distinct_inputs(inputs, d)
        require_enumerable(len(self.inputs), "a truth table")
        self.table = as_bits(table, "a truth table's entries")
        if self.table.shape != (1 << len(self.inputs),):
            raise InputError(f"{len(self.inputs)} inputs need {1 << len(self.inputs)} table rows")

    def fields(self) -> dict[str, Any]:
        return {"d": self.d, "inputs": self.inputs, "table": self.table}

    def evaluate(self, x: Bits) -> Bits:
        return _look_up(x, self.inputs, self.table)

    def reads(self) -> Array:
        return np.sort(self.inputs)

    def wire(self, builder: NetlistBuilder) -> int:
        return builder.table([builder.input(i) for i in self.inputs], self.table)

    def formula(self) -> str:
        """An XOR of ANDs where that is short, and otherwise the table in hexadecimal."""
        k = len(self.inputs)
        monomials = self.table.copy()
        for j in range(k):
            halves = monomials.reshape(-1, 2, 1 << j)
            halves[:, 1] ^= halves[:, 0]
        if np.count_nonzero(monomials) > _READABLE_TERMS:
            digits = np.packbits(self.table, bitorder="little")[::-1].tobytes().hex()
            names = ", ".join(wording.variable(self.names[i]) for i in self.inputs)
            return f"TABLE({names}; 0x{digits})"
        terms = (
            wording.conjunction(self.names, [(self.inputs[j], 1) for j in range(k) if m >> j & 1])
            for m in np.flatnonzero(monomials[1:]) + 1
        )
        text = wording.joined("XOR", terms)
        return wording.negated(text) if monomials[0] else text


@kernel
def _look_up(x: Bits, inputs: Array, table: Bits) -> Bits:
    labels = np.empty(len(x), dtype=np.uint8)
    for r in range(len(x)):
        cell = 0
        for j in range(len(inputs)):
            cell |= int(x[r, inputs[j]]) << j
        labels[r] = table[cell]
    return labels
