"""Targets that may have several outputs, for the verbs that can work on all of them."""

import os

from shiftlearn.core.errors import InputError
from shiftlearn.functions.base import BooleanFunction, RealFunction
from shiftlearn.functions.circuit import Circuit
from shiftlearn.functions.netlist import Netlist
from shiftlearn.functions.rules import Rules
from shiftlearn.io.circuits.reader import read_netlist
from shiftlearn.io.targets import (
    TargetLike,
    file_spec,
    is_circuit_file,
    resolve_any_target,
)


def resolve_outputs(
    target: TargetLike, d: int | None = None
) -> BooleanFunction | RealFunction | Netlist:
    """The target's function, or a whole circuit if it has several outputs and none is chosen."""
    spec = file_spec(os.fspath(target)) if isinstance(target, str | os.PathLike) else None
    if spec is None or spec.params.keys() - {"model"} or not is_circuit_file(spec):
        function = resolve_any_target(target, d).function
        if isinstance(function, Rules):
            return function.to_netlist()
        assert isinstance(function, BooleanFunction | RealFunction)
        return function
    netlist = read_netlist(spec.name, spec.params.get("model"))
    if not netlist.outputs:
        raise InputError(f"{spec.name} has no outputs. Give a circuit with at least one.")
    return Circuit.of(netlist) if len(netlist.outputs) == 1 else netlist
