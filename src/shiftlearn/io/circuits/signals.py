"""Named signals, defined in any order: what BENCH and BLIF have in common."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from shiftlearn.core.atomic import PathLike
from shiftlearn.core.errors import at_line, excerpt
from shiftlearn.core.limits import require_gates, require_inputs
from shiftlearn.functions.builder import NetlistBuilder
from shiftlearn.functions.netlist import Netlist
from shiftlearn.io.circuits.claims import within
from shiftlearn.io.circuits.ordering import topological_order

# Wires a gate from the literals of its operands.
Logic = Callable[[NetlistBuilder, list[int]], int]


def buffer(builder: NetlistBuilder, operands: list[int]) -> int:
    return operands[0]


class _Gate(NamedTuple):
    name: str
    operands: Sequence[str]
    logic: Logic
    line: int


class Signals:
    """Collects a file's statements, each with its line, and then resolves the names."""

    def __init__(self, path: PathLike) -> None:
        self._path = path
        self._driven_at: dict[str, int] = {}
        self._inputs: list[str] = []
        self._latches: list[str] = []
        self._next_states: list[tuple[str, int]] = []
        self._outputs: list[tuple[str, int]] = []
        self._gates: list[_Gate] = []
        self._constants: dict[str, int] = {}
        self._spare_inputs: dict[str, int] = {}

    def input(self, name: str, line: int) -> None:
        self._add_input(self._inputs, name, line)

    def input_if_needed(self, name: str, line: int) -> None:
        self._spare_inputs[name] = line

    def constant_if_undriven(self, name: str, literal: int) -> None:
        self._constants[name] = literal

    def latch(self, name: str, next_state: str, line: int) -> None:
        self._add_input(self._latches, name, line)
        self._next_states.append((next_state, line))

    def output(self, name: str, line: int) -> None:
        self._outputs.append((name, line))

    def gate(self, name: str, operands: Sequence[str], logic: Logic, line: int) -> None:
        self._drive(name, line)
        self._gates.append(_Gate(name, operands, logic, line))
        within(require_gates, len(self._gates), self._path, line)

    def finish(self, last_line: int) -> Netlist:
        if not self._outputs:
            raise at_line(
                self._path, last_line, "the file ends with no output declared. Is it cut short?"
            )
        gates = self._ordered()
        self._require_driven(gates)
        names = self._inputs + self._latches
        builder = NetlistBuilder(names)
        literals = {k: v for k, v in self._constants.items() if k not in self._driven_at}
        literals |= {name: builder.input(i) for i, name in enumerate(names)}
        for gate in gates:
            operands = [literals[name] for name in gate.operands if name in literals]
            if len(operands) == len(gate.operands):  # any other is not needed
                literals[gate.name] = gate.logic(builder, operands)
        return builder.finish(
            [literals[name] for name, _ in self._outputs],
            [name for name, _ in self._outputs],
            [literals[name] for name, _ in self._next_states],
        )

    def _ordered(self) -> list[_Gate]:
        gates = self._gates
        position = {gate.name: g for g, gate in enumerate(gates)}
        order, cyclic = topological_order(
            np.cumsum([0] + [len(gate.operands) for gate in gates]),
            np.array([position.get(name, -1) for gate in gates for name in gate.operands]),
        )
        if cyclic is not None:
            raise at_line(
                self._path,
                gates[cyclic].line,
                f"{excerpt(gates[cyclic].name)} depends on itself. Break the cycle with a latch.",
            )
        return [gates[g] for g in order.tolist()]

    def _add_input(self, group: list[str], name: str, line: int) -> None:
        self._drive(name, line)
        group.append(name)
        within(require_inputs, len(self._inputs) + len(self._latches), self._path, line)

    def _drive(self, name: str, line: int) -> None:
        if name in self._driven_at:
            raise at_line(
                self._path,
                line,
                f"{excerpt(name)} is already defined on line {self._driven_at[name]}. Keep one.",
            )
        self._driven_at[name] = line

    def _require_driven(self, gates: list[_Gate]) -> None:
        """Of the signals that an output or a latch needs. Synthesis leaves others dangling."""
        needed = dict(reversed(self._outputs + self._next_states))
        for gate in reversed(gates):
            if gate.name in needed:
                needed |= dict.fromkeys(gate.operands, gate.line)
        for name, line in self._spare_inputs.items():
            if name in needed and name not in self._driven_at:
                self.input(name, line)
        if undriven := needed.keys() - self._driven_at.keys() - self._constants.keys():
            line, name = min((needed[name], name) for name in undriven)
            raise at_line(
                self._path,
                line,
                f"{excerpt(name)} is undriven: no input, gate or latch defines it. "
                "Check its spelling, and that the file is not cut short.",
            )
