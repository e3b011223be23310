"""BLIF, AIGER and Verilog. Each function returns the text or bytes, and the ports' names."""

import re
import textwrap

from shiftlearn.functions.netlist import XOR, Netlist
from shiftlearn.io.exports.expressions import Expressions, Syntax
from shiftlearn.io.exports.naming import Names, port_names

_CREDIT = "Exported by shiftlearn."
# Every Verilog keyword has two lower-case letters or more, and no capital.
_NEVER_A_KEYWORD = re.compile(r"[a-z][\d_]*|(?=.*[A-Z])[A-Za-z_]\w*", re.ASCII)
# Some tools obey these even inside an escaped identifier.
_NOT_VERILOG = re.compile(r'[^!-~]|[`"\\,;]|/(?=[/*])|(?<=\()\*|\*(?=[)/])')


def blif(netlist: Netlist) -> tuple[bytes, Names]:
    names = port_names(netlist, lambda name: _replaced(r"[\s#\\]|^\.", name), pass_through=True)

    def signal(literal: int) -> str:
        variable = literal >> 1
        is_input = 1 <= variable <= netlist.d
        return names.inputs[variable - 1] if is_input else f"{names.gate_prefix}{variable}"

    lines = [f"# {_CREDIT}", ".model rule"]
    for keyword, ports in ((".inputs", names.inputs), (".outputs", names.outputs)):
        if ports:
            lines.append(" \\\n  ".join(_wrapped(" ".join([keyword, *ports]))))
    if (netlist.gates[:, 1:] < 2).any():
        lines.append(f".names {signal(0)}")
    for variable, (kind, a, b) in enumerate(netlist.gates.tolist(), netlist.d + 1):
        lines.append(f".names {signal(a)} {signal(b)} {signal(2 * variable)}")
        if kind == XOR:
            lines += [f"{a & 1}{~b & 1} 1", f"{~a & 1}{b & 1} 1"]
        else:
            lines.append(f"{~a & 1}{~b & 1} 1")
    for name, literal in zip(names.outputs, netlist.outputs, strict=True):
        if literal < 2:
            lines += [f".names {name}", *["1"] * literal]
        elif signal(literal) != name:
            lines += [f".names {signal(literal)} {name}", f"{~literal & 1} 1"]
    return "\n".join([*lines, ".end", ""]).encode(), names


def aiger(netlist: Netlist, binary: bool = True) -> tuple[bytes, Names]:
    names = port_names(netlist, lambda name: _replaced(r"^\s|\s$", name), pass_through=True)
    d, gates = netlist.d, list[tuple[int, int]]()

    def conjoin(a: int, b: int) -> int:
        gates.append((max(a, b), min(a, b)))
        return 2 * (d + len(gates))

    moved = list(range(0, 2 * d + 2, 2))
    for kind, a, b in netlist.gates.tolist():
        a, b = moved[a >> 1] ^ (a & 1), moved[b >> 1] ^ (b & 1)
        if kind == XOR:
            a, b = conjoin(a, b) ^ 1, conjoin(a ^ 1, b ^ 1) ^ 1
        moved.append(conjoin(a, b))
    lines = [
        f"{'aig' if binary else 'aag'} {d + len(gates)} {d} 0 {len(names.outputs)} {len(gates)}"
    ]
    lines += [] if binary else map(str, moved[1 : d + 1])
    lines += [str(moved[literal >> 1] ^ (literal & 1)) for literal in netlist.outputs]
    content = bytearray("\n".join([*lines, ""]).encode())
    for variable, (a, b) in enumerate(gates, d + 1):
        if not binary:
            content += f"{2 * variable} {a} {b}\n".encode()
            continue
        for delta in (2 * variable - a, a - b):
            while delta > 127:
                content.append(delta & 127 | 128)
                delta >>= 7
            content.append(delta)
    symbols = [f"i{i} {name}" for i, name in enumerate(names.inputs)]
    symbols += [f"o{j} {name}" for j, name in enumerate(names.outputs)]
    return bytes(content) + "\n".join([*symbols, "c", _CREDIT, ""]).encode(), names


def verilog(netlist: Netlist) -> tuple[bytes, Names]:
    names = port_names(netlist, _verilog_name)
    inputs, outputs = (list(map(_identifier, ports)) for ports in (names.inputs, names.outputs))
    expressions = Expressions(netlist, inputs, names.gate_prefix, Syntax("~{}", ("1'b0", "1'b1")))
    wires = list(expressions.definitions())
    results = zip(outputs, map(expressions.of, netlist.outputs), strict=True)
    lines = [f"// {_CREDIT}", "module rule (", ",\n".join(f"  {p}" for p in inputs + outputs), ");"]
    lines += [f"  input {name};" for name in inputs] + [f"  output {name};" for name in outputs]
    lines += [f"  wire {name};" for name, _ in wires]
    lines += [f"  assign {name} = {text};" for name, text in [*wires, *results]]
    return "\n".join([*lines, "endmodule", ""]).encode(), names


def _verilog_name(name: str) -> str:
    """Verilog allows more than this, but ABC does not."""
    if name.count("(") != name.count(")"):
        name = re.sub("[()]", "_", name)
    return f"{name}_" if name in ("", "wire") else _NOT_VERILOG.sub("_", name)


def _identifier(name: str) -> str:
    return name if _NEVER_A_KEYWORD.fullmatch(name) else f"\\{name} "


def _replaced(pattern: str, name: str) -> str:
    printable = "".join(character if character.isprintable() else "_" for character in name)
    return re.sub(pattern, "_", printable) or "_"


def _wrapped(text: str) -> list[str]:
    return textwrap.wrap(text, 96, break_long_words=False, break_on_hyphens=False)
