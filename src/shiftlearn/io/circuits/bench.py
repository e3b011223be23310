"""The ISCAS BENCH format, with the lookup tables and constants that ABC adds."""

import re
from collections.abc import Callable
from functools import partial

import numpy as np

from shiftlearn.core.atomic import PathLike
from shiftlearn.core.errors import InputError, at_line, excerpt, suggest
from shiftlearn.functions.builder import NetlistBuilder
from shiftlearn.functions.netlist import FALSE, TRUE, Netlist
from shiftlearn.io.circuits.signals import Logic, Signals, buffer

_NAME = r"[^\s(),=]+"
_PORT = re.compile(rf"(INPUT|OUTPUT)\s*\(\s*({_NAME})\s*\)", re.IGNORECASE)
_GATE = re.compile(rf"({_NAME})\s*=\s*(\w+)(?:\s+0[xX]([0-9a-fA-F]+))?\s*(?:\(([^()=]*)\))?")
_MAX_LUT_INPUTS = 16

_WIDE: dict[str, Logic] = {
    "AND": NetlistBuilder.all_of,
    "OR": NetlistBuilder.any_of,
    "XOR": NetlistBuilder.parity,
    "NAND": lambda builder, operands: builder.all_of(operands) ^ 1,
    "NOR": lambda builder, operands: builder.any_of(operands) ^ 1,
    "XNOR": lambda builder, operands: builder.parity(operands) ^ 1,
}
_WIDE["NXOR"] = _WIDE["XNOR"]
_UNARY: dict[str, Logic] = {
    "BUF": buffer,
    "BUFF": buffer,
    "NOT": lambda builder, operands: operands[0] ^ 1,
}
_CONSTANT: dict[str, Logic] = {"GND": lambda *_: FALSE, "VDD": lambda *_: TRUE}
_KINDS: list[tuple[dict[str, Logic], Callable[[int], bool], str]] = [
    (_WIDE, lambda count: count >= 1, "at least one input"),
    (_UNARY, lambda count: count == 1, "one input"),
    (_CONSTANT, lambda count: count == 0, "no inputs"),
]


def parse_bench(text: str, path: PathLike) -> Netlist:
    signals = Signals(path)
    lines = text.rstrip().split("\n")
    for line, written in enumerate(lines, 1):
        if not (statement := written.partition("#")[0].strip()):
            continue
        if port := _PORT.fullmatch(statement):
            declare = signals.input if port[1].upper() == "INPUT" else signals.output
            declare(port[2], line)
            continue
        if not (gate := _GATE.fullmatch(statement)):
            raise at_line(
                path,
                line,
                f"cannot read {excerpt(statement)}. Write INPUT(a), OUTPUT(y) or y = AND(a, b), "
                "and check that the file is not cut short.",
            )
        name, kind, table, listed = gate.groups("")
        kind = kind.upper()
        operands = [word.strip() for word in listed.split(",")] if listed.strip() else []
        # ABC writes a plain latch as a DFFRSE whose four other pins are grounded.
        if (kind, len(operands)) == ("DFF", 1) or (kind, operands[1:]) == ("DFFRSE", ["gnd"] * 4):
            signals.latch(name, operands[0], line)
            continue
        try:
            logic = _lut(table, len(operands)) if kind == "LUT" else _logic(kind, len(operands))
        except InputError as error:
            raise at_line(path, line, str(error)) from None
        signals.gate(name, operands, logic, line)
    return signals.finish(len(lines))


def _logic(kind: str, count: int) -> Logic:
    for gates, allows, wanted in _KINDS:
        if kind in gates:
            if not allows(count):
                raise InputError(f"{kind} takes {wanted}, not {count}")
            return gates[kind]
    if kind == "DFF":
        raise InputError(f"DFF takes one input, not {count}")
    known = [*_WIDE, *_UNARY, *_CONSTANT, "DFF", "LUT"]
    raise InputError(f"the gate {excerpt(kind)} is not supported. {suggest(kind, known)}")


def _lut(digits: str, count: int) -> Logic:
    if count > _MAX_LUT_INPUTS:
        raise InputError(f"a LUT takes at most {_MAX_LUT_INPUTS} inputs, not {count}")
    # A table of fewer than two inputs still fills a digit.
    if not digits or int(digits, 16) >> max(4, 1 << count):
        raise InputError(f"a LUT of {count} inputs needs a {1 << count}-bit table, as in LUT 0x8")
    return partial(_wire_lut, int(digits, 16))


def _wire_lut(table: int, builder: NetlistBuilder, operands: list[int]) -> int:
    rows = 1 << len(operands)
    packed = np.frombuffer(table.to_bytes((rows + 7) // 8, "little"), dtype=np.uint8)
    return builder.table(operands, np.unpackbits(packed, count=rows, bitorder="little"))
