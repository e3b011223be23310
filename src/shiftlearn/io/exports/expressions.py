"""A netlist as a few long expressions, which read better than one line for each gate."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from shiftlearn.functions.netlist import XOR, Netlist

# The most names in one expression. It also bounds the recursion below.
_MAX_LEAVES = 48


@dataclass(frozen=True)
class Syntax:
    negation: str  # a template, such as ~{}
    constants: tuple[str, str]


class Expressions:
    """A gate gets a name only if it is used twice, or if its expression has grown too long."""

    def __init__(self, netlist: Netlist, inputs: Sequence[str], prefix: str, syntax: Syntax):
        self._syntax = syntax
        self._first = netlist.d + 1
        self._gates: list[list[int]] = netlist.gates.tolist()
        self._names = dict(enumerate(inputs, 1))
        literals = np.concatenate([netlist.gates[:, 1:].ravel(), netlist.outputs]).astype(np.int64)
        uses = np.bincount(literals, minlength=2 * (self._first + len(self._gates))).reshape(-1, 2)
        # A gate that is mostly used negated is named after its negation.
        self._flipped: list[bool] = [False] * self._first
        self._flipped += (uses[:, 1] > uses[:, 0])[self._first :].tolist()
        shared, leaves = (uses.sum(axis=1) > 1).tolist(), [1] * self._first
        for variable, (_, a, b) in enumerate(self._gates, self._first):
            leaves.append(leaves[a >> 1] + leaves[b >> 1])
            if shared[variable] or leaves[variable] >= _MAX_LEAVES:
                self._names[variable] = f"{prefix}{len(self._names) - self._first + 2}"
                leaves[variable] = 1

    def definitions(self) -> Iterator[tuple[str, str]]:
        """Each named gate with its expression, in an order that can be run."""
        for variable, name in self._names.items():
            if variable >= self._first:
                yield name, self._expand(2 * variable + self._flipped[variable])

    def of(self, literal: int) -> str:
        variable = literal >> 1
        if variable == 0:
            return self._syntax.constants[literal]
        if variable not in self._names:
            return self._expand(literal)
        name = self._names[variable]
        return (
            name if literal & 1 == self._flipped[variable] else self._syntax.negation.format(name)
        )

    def _expand(self, literal: int) -> str:
        kind = self._gates[(literal >> 1) - self._first][0]
        operands, negated = self._operands(literal >> 1, kind), literal & 1
        if kind != XOR:
            return (" | " if negated else " & ").join(self._part(a ^ negated) for a in operands)
        text = " ^ ".join(map(self._part, operands))
        return self._syntax.negation.format(f"({text})") if negated else text

    def _operands(self, variable: int, kind: int) -> list[int]:
        """The inputs of a tree of unnamed gates of one kind."""
        operands, pending = [], [2 * variable]
        while pending:
            literal = pending.pop()
            inner = literal >= 2 * self._first and not literal & 1
            inner &= literal >> 1 == variable or literal >> 1 not in self._names
            if inner and (gate := self._gates[(literal >> 1) - self._first])[0] == kind:
                pending += gate[1:]
            else:
                operands.append(literal)
        return sorted(operands)

    def _part(self, literal: int) -> str:
        simple = literal < 2 or literal >> 1 in self._names
        return self.of(literal) if simple else f"({self.of(literal)})"
