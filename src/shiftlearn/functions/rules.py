"""Several rules over the same inputs, as one function."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from shiftlearn.core import wording
from shiftlearn.core.bits import Array, Bits
from shiftlearn.core.errors import InputError
from shiftlearn.functions.base import BooleanFunction, Function
from shiftlearn.functions.builder import NetlistBuilder
from shiftlearn.functions.netlist import Netlist


class Rules(Function):
    """A rule for each of `outputs`: n rows give an (n, outputs) array of bits."""

    kind = "rules"

    def __init__(self, d: int, parts: Sequence[BooleanFunction], outputs: Sequence[str]) -> None:
        super().__init__(d)
        self.parts, self.outputs = list(parts), tuple(outputs)
        if not parts or not all(isinstance(p, BooleanFunction) and p.d == d for p in parts):
            raise InputError(f"the rules of the outputs must be functions of {d} inputs")
        if len(self.outputs) != len(parts) or not all(isinstance(o, str) for o in self.outputs):
            raise InputError(f"{len(parts)} rules need {len(parts)} names, as text")

    def fields(self) -> dict[str, Any]:
        return {"d": self.d, "parts": self.parts, "outputs": self.outputs}

    def output(self, index: int) -> BooleanFunction:
        """One of the rules, with the inputs' names."""
        part = self.parts[index].named(self.names, self.options)
        part.seen = self.seen
        return part

    def evaluate(self, x: Bits) -> Bits:
        return np.column_stack([part.evaluate(x) for part in self.parts])

    def reads(self) -> Array:
        return np.unique(np.concatenate([part.reads() for part in self.parts]))

    def formula(self) -> str:
        """A line for each output."""
        return "\n".join(
            f"{wording.variable(name)} = {self.output(j).formula() or '(no formula)'}"
            for j, name in enumerate(self.outputs)
        )

    def to_netlist(self) -> Netlist:
        builder = NetlistBuilder(self.names)
        return builder.finish([part.wire(builder) for part in self.parts], self.outputs)
