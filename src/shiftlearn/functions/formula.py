"""A readable circuit of AND, XOR, IF and MAJORITY gates, with literals as in `Netlist`."""

from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from shiftlearn.core import wording
from shiftlearn.core.bits import as_indices
from shiftlearn.core.errors import InputError
from shiftlearn.functions.base import BooleanFunction
from shiftlearn.functions.builder import NetlistBuilder
from shiftlearn.functions.netlist import AND, XOR

IF, MAJORITY = 2, 3

_MOST_WRITTEN_GATES = 1000
_LONGEST_REPEATED = 24  # a shared part with a longer text gets a name

# An operator with its operands' texts. A lone operand has the operator "".
_Phrase = tuple[str, list[str]]


class Formula(BooleanFunction):
    """A gate is (kind, a, b, c). IF is b where a holds and else c; AND and XOR have c = 0."""

    kind = "formula"

    def __init__(self, d: int, gates: ArrayLike, output: int) -> None:
        super().__init__(d)
        self.gates = as_indices(gates, 2**31, "gates").reshape(-1, 4)
        own = 2 * (d + 1 + np.arange(len(self.gates) + 1))
        self.output = int(as_indices(output, own[-1], "outputs"))
        if (self.gates[:, 0] > MAJORITY).any() or (self.gates[:, 1:] >= own[:-1, None]).any():
            raise InputError("a gate must be of a known kind and use only what comes before it")

    def fields(self) -> dict[str, Any]:
        return {"d": self.d, "gates": self.gates, "output": self.output}

    def wire(self, builder: NetlistBuilder) -> int:
        wires = list(range(0, 2 * self.d + 2, 2))
        for kind, *operands in self.gates.tolist():
            a, b, c = (wires[literal >> 1] ^ (literal & 1) for literal in operands)
            if kind == IF:
                wires.append(builder.mux(a, c, b))
            elif kind == MAJORITY:
                wires.append(builder.mux(builder.xor(a, b), a, c))
            else:
                wires.append(builder.xor(a, b) if kind == XOR else builder.and_(a, b))
        return wires[self.output >> 1] ^ (self.output & 1)

    def formula(self) -> str | None:
        """Long parts that are used twice are named, and defined after WHERE."""
        if len(self.gates) > _MOST_WRITTEN_GATES:
            return None
        uses = Counter((self.gates[:, 1:] >> 1).ravel().tolist())
        phrases: dict[int, _Phrase] = {0: ("", ["FALSE"]), 1: ("", ["TRUE"])}
        literals = wording.Literals(self.options)
        for variable in uses.keys() | {self.output >> 1}:
            if 0 < variable <= self.d:
                for value in (0, 1):
                    text = literals.of(self.names[variable - 1], value)
                    phrases[2 * variable + 1 - value] = ("", [text])
        prefix = "part"
        while any(name.startswith(prefix) for name in self.names):
            prefix = f"_{prefix}"
        definitions: list[str] = []
        for variable, (kind, *operands) in enumerate(self.gates.tolist(), self.d + 1):
            pair = [_phrase(kind, operands, negate, phrases, literals) for negate in (0, 1)]
            texts = [_text(phrase) for phrase in pair]
            if uses[variable] > 1 and min(map(len, texts)) > _LONGEST_REPEATED:
                name, flip = f"{prefix}{len(definitions) + 1}", len(texts[1]) < len(texts[0])
                definitions.append(f"{name} = {texts[flip]}")
                pair = [("", [f"NOT {name}" if negate != flip else name]) for negate in (0, 1)]
            phrases[2 * variable], phrases[2 * variable + 1] = pair
        text = _text(phrases[self.output])
        return f"{text} WHERE {'; '.join(definitions)}" if definitions else text


def _phrase(
    kind: int,
    operands: list[int],
    negate: int,
    phrases: dict[int, _Phrase],
    literals: wording.Literals,
) -> _Phrase:
    """A gate or its negation, with negations pushed to the inputs and chains flattened."""
    a, b, c = operands
    if kind == IF:
        test, high, low = (_operand(phrases[literal]) for literal in (a, b ^ negate, c ^ negate))
        return "IF", [f"IF {test} THEN {high} ELSE {low}"]
    if kind == MAJORITY:
        votes = (_operand(phrases[literal ^ negate]) for literal in operands)
        return "", [f"MAJORITY({', '.join(votes)})"]
    if kind == AND:
        operator, children = ("OR" if negate else "AND"), [a ^ negate, b ^ negate]
    else:
        # Either side may carry the negation, so take the way that reads shorter.
        ways = ([a ^ flip, b ^ flip ^ negate] for flip in (0, 1))
        operator = "XOR"
        children = min(ways, key=lambda way: sum(_text(phrases[c]).count("NOT ") for c in way))
    parts: list[str] = []
    for child in (phrases[literal] for literal in children):
        parts += child[1] if child[0] == operator else [_operand(child)]
    if len(parts := literals.merged(operator, parts)) == 1:
        return "", parts
    return operator, sorted(parts, key=lambda part: (part[0] == "(", _natural(part)))


def _natural(part: str) -> tuple[int, str]:
    """Puts x2 before x10."""
    name = part.removeprefix("NOT ")
    return len(name), name


def _text(phrase: _Phrase) -> str:
    return f" {phrase[0]} ".join(phrase[1])


def _operand(phrase: _Phrase) -> str:
    return f"({_text(phrase)})" if phrase[0] else _text(phrase)
