"""Building a netlist gate by gate. A literal is negated by `literal ^ 1`."""

from collections.abc import Iterable, Sequence
from functools import reduce

import numpy as np

from shiftlearn.core.bits import Bits
from shiftlearn.core.limits import require_gates, require_inputs
from shiftlearn.functions.netlist import AND, FALSE, TRUE, XOR, Netlist


class NetlistBuilder:
    """Folds constants and shares equal gates as it goes."""

    def __init__(self, input_names: Sequence[str]) -> None:
        require_inputs(len(input_names), least=0)
        self._input_names = tuple(input_names)
        self._gates: dict[tuple[int, int, int], int] = {}

    def input(self, position: int) -> int:
        return 2 * (int(position) + 1)

    def and_(self, a: int, b: int) -> int:
        a, b = min(a, b), max(a, b)
        if a in (FALSE, b ^ 1):
            return FALSE
        return b if a in (TRUE, b) else self._gate(AND, a, b)

    def or_(self, a: int, b: int) -> int:
        return self.and_(a ^ 1, b ^ 1) ^ 1

    def xor(self, a: int, b: int) -> int:
        negated = (a ^ b) & 1
        a, b = min(a, b) & ~1, max(a, b) & ~1
        if a == b:
            return FALSE ^ negated
        return (b if a == FALSE else self._gate(XOR, a, b)) ^ negated

    def mux(self, select: int, if_zero: int, if_one: int) -> int:
        if if_zero >> 1 == if_one >> 1:
            return if_zero if if_zero == if_one else self.xor(select, if_zero)
        return self.or_(self.and_(select ^ 1, if_zero), self.and_(select, if_one))

    def all_of(self, literals: Iterable[int]) -> int:
        return reduce(self.and_, literals, TRUE)

    def any_of(self, literals: Iterable[int]) -> int:
        return reduce(self.or_, literals, FALSE)

    def parity(self, literals: Iterable[int]) -> int:
        return reduce(self.xor, literals, FALSE)

    def table(self, literals: Sequence[int], table: Bits) -> int:
        """Look up a truth table, whose lowest address bit is the first literal."""
        level: list[int] = table.tolist()
        for literal in literals:
            level = [self.mux(literal, *pair) for pair in zip(level[::2], level[1::2], strict=True)]
        return level[0]

    def at_least(self, literals: Sequence[int], weights: Sequence[int], threshold: int) -> int:
        """Whether the whole-number weights of the true literals add up to `threshold` or more."""
        threshold -= sum(weight for weight in weights if weight < 0)
        if threshold <= 0:
            return TRUE
        # Adding 2^top - threshold makes the comparison the sum's top bit.
        top = max(sum(map(abs, weights)), threshold).bit_length()
        terms = [(lit ^ (w < 0), abs(w)) for lit, w in zip(literals, weights, strict=True)]
        terms.append((TRUE, (1 << top) - threshold))
        carries: list[int] = []
        for place in range(top):
            column = carries + [literal for literal, weight in terms if weight >> place & 1]
            carries = []
            while len(column) > 1:
                a, b, c = column.pop(), column.pop(), column.pop() if column else FALSE
                carries.append(self.mux(self.xor(a, b), a, c))
                column.append(self.xor(self.xor(a, b), c))
        return self.any_of(carries)

    def embed(self, netlist: Netlist) -> list[int]:
        """Copy a netlist over the same inputs, and return the literals of its outputs."""
        literals = list(range(0, 2 * netlist.d + 2, 2))
        for kind, a, b in netlist.gates.tolist():
            gate = self.xor if kind == XOR else self.and_
            literals.append(gate(literals[a >> 1] ^ (a & 1), literals[b >> 1] ^ (b & 1)))
        return [literals[output >> 1] ^ (output & 1) for output in netlist.outputs]

    def finish(
        self, outputs: Sequence[int], output_names: Sequence[str], next_states: Sequence[int] = ()
    ) -> Netlist:
        gates = np.array(list(self._gates), dtype=np.int32).reshape(-1, 3)
        return Netlist(
            self._input_names, gates, tuple(outputs), tuple(output_names), tuple(next_states)
        )

    def _gate(self, kind: int, a: int, b: int) -> int:
        require_gates(len(self._gates))
        return self._gates.setdefault(
            (kind, a, b), 2 * (len(self._input_names) + 1 + len(self._gates))
        )
