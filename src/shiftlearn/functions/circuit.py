"""One output of a netlist, as a function."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from shiftlearn.core.bits import as_indices
from shiftlearn.functions.base import BooleanFunction
from shiftlearn.functions.builder import NetlistBuilder
from shiftlearn.functions.netlist import Netlist


class Circuit(BooleanFunction):
    """Gates and an output literal, laid out as in `Netlist`."""

    kind = "circuit"

    def __init__(self, d: int, gates: ArrayLike, output: int, output_name: str = "y") -> None:
        super().__init__(d)
        self.gates = as_indices(gates, 2**31, "gates").astype(np.int32).reshape(-1, 3)
        self.output = int(as_indices(output, 2**31, "outputs"))
        self.output_name = str(output_name)
        self.to_netlist()  # checks the wiring

    @staticmethod
    def of(netlist: Netlist, output: int = 0) -> "Circuit":
        """Keeps only the cone of the output."""
        cone = netlist.cone(output)
        circuit = Circuit(cone.d, cone.gates, cone.outputs[0], cone.output_names[0])
        return circuit.named(cone.input_names)

    def fields(self) -> dict[str, Any]:
        return {
            "d": self.d,
            "gates": self.gates,
            "output": self.output,
            "output_name": self.output_name,
        }

    def wire(self, builder: NetlistBuilder) -> int:
        return builder.embed(self.to_netlist())[0]

    def to_netlist(self) -> Netlist:
        return Netlist(self.names, self.gates, (self.output,), (self.output_name,))
