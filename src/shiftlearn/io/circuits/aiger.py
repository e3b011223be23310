"""AIGER 1.9, in ASCII and binary. Bad-state properties are outputs, after the ordinary ones."""

import io
import re
from itertools import chain, islice

import numpy as np

from shiftlearn.core.atomic import PathLike
from shiftlearn.core.bits import Array
from shiftlearn.core.errors import InputError, at_line, excerpt, notice
from shiftlearn.core.limits import require_gates, require_inputs
from shiftlearn.functions.netlist import AND, Netlist
from shiftlearn.io.circuits.claims import whole_number, within
from shiftlearn.io.circuits.ordering import topological_order

_SYMBOL = re.compile(r"([ilobcjf])(\d{1,18})[ \t]+(.+)", re.ASCII)


class _Cursor:
    """Reads lines of numbers, and knows where it is."""

    def __init__(self, content: bytes, path: PathLike) -> None:
        self.content = content
        self.stream = io.BytesIO(content)
        self.path = path
        self.line = 0

    def error(self, message: str) -> InputError:
        return at_line(self.path, self.line, message)

    def text(self) -> str | None:
        self.line += 1
        written = self.stream.readline()
        return written.decode(errors="replace").strip() if written else None

    def rows(self, count: int, width: int, what: str, optional: int = 0) -> Array:
        """The first `width` numbers on each of `count` lines."""
        if count > 1000 and (rows := self._well_formed(count, width)) is not None:
            return rows
        numbers = []
        for _ in range(count):
            if (text := self.text()) is None:
                raise self.error(f"the file ends where {what} should be. Is it cut short?")
            if not width <= len(words := text.split()) <= width + optional:
                raise self.error(f"expected {what}, not {excerpt(text)}. Check the header.")
            numbers.append([whole_number(word, self.path, self.line) for word in words][:width])
        return np.array(numbers, dtype=np.int64).reshape(count, width)

    def _well_formed(self, count: int, width: int) -> Array | None:
        """The quick way, which cannot say where a mistake is."""
        start = self.stream.tell()
        try:
            # A first row of zeros spares NumPy's warning about a file with no rows.
            lines = chain([b"0 " * width], islice(self.stream, count))
            rows = np.loadtxt(lines, np.int64, comments=None, ndmin=2)[1:]
            if rows.shape == (count, width) and rows.min() >= 0:
                self.line += count
                return rows
        except ValueError:
            pass
        self.stream.seek(start)
        return None


def parse_aiger(content: bytes, path: PathLike) -> Netlist:
    cursor = _Cursor(content, path)
    binary, top, counts = _header(cursor)
    d = counts["i"] + counts["l"]
    inputs = np.arange(2, 2 * d + 2, 2)
    if not binary:
        inputs[: counts["i"]] = cursor.rows(counts["i"], 1, "an input")[:, 0]
    first_use = cursor.line + 1
    latches = cursor.rows(counts["l"], 1 if binary else 2, "a latch", optional=1)
    outputs = cursor.rows(counts["o"] + counts["b"], 1, "an output")[:, 0]
    used = np.concatenate([latches[:, -1], outputs])
    _skip_properties(cursor, counts)
    if binary:
        _require_all(used <= 2 * top + 1, path, first_use, "the literal is past the last variable")
        operands = _binary_gates(cursor, d, counts["a"])
    else:
        inputs[counts["i"] :] = latches[:, 0]
        operands, used = _ascii_gates(cursor, top, counts["a"], inputs, used, first_use)
    names = _symbols(cursor, counts)
    gates = np.full((len(operands), 3), AND, dtype=np.int32)
    gates[:, 1:] = operands
    return Netlist(
        (*names["i"], *names["l"]),
        gates,
        tuple(used[counts["l"] :].tolist()),
        (*names["o"], *names["b"]),
        tuple(used[: counts["l"]].tolist()),
    )


def _header(cursor: _Cursor) -> tuple[bool, int, dict[str, int]]:
    """Whether the file is binary, its last variable, and the size of each section."""
    text = cursor.text() or ""
    words = text.split()
    if not 6 <= len(words) <= 10 or words[0] not in ("aig", "aag"):
        raise cursor.error(f"expected 'aig M I L O A' or 'aag M I L O A', not {excerpt(text)}")
    top, *sizes = (whole_number(word, cursor.path, 1) for word in words[1:])
    counts = dict(zip("iloabcjf", [*sizes, 0, 0, 0, 0], strict=False))
    within(require_gates, counts["a"], cursor.path, 1)
    within(require_inputs, counts["i"] + counts["l"], cursor.path, 1)
    defined = counts["i"] + counts["l"] + counts["a"]
    if top < defined or (words[0] == "aig" and top != defined):
        raise cursor.error(f"the header has M = {top:,}, but I + L + A = {defined:,}")
    return words[0] == "aig", top, counts


def _skip_properties(cursor: _Cursor, counts: dict[str, int]) -> None:
    cursor.rows(counts["c"], 1, "a constraint")
    sizes = cursor.rows(counts["j"], 1, "the size of a justice property")
    cursor.rows(min(sum(sizes[:, 0].tolist()), len(cursor.content)), 1, "a justice literal")
    cursor.rows(counts["f"], 1, "a fairness constraint")
    if counts["c"] or counts["j"] or counts["f"]:
        notice(f"{cursor.path}: its constraints, justice and fairness properties are ignored.")


def _binary_gates(cursor: _Cursor, d: int, count: int) -> Array:
    """Each gate is two differences, in bytes of seven bits whose top bit means 'more'."""
    cursor.line += 1
    start = cursor.stream.tell()
    data = np.frombuffer(cursor.content, dtype=np.uint8)[start : start + 10 * count]
    last = np.flatnonzero(data < 128)[: 2 * count]
    if len(last) < 2 * count:
        raise cursor.error(
            f"the gates end after {len(last) // 2:,} of {count:,}. Is the file cut short?"
        )
    lengths = np.diff(last, prepend=-1)
    deltas = data[last].astype(np.int64)
    for back in range(1, 5):
        longer = np.flatnonzero(lengths > back)
        deltas[longer] = deltas[longer] << 7 | data[last[longer] - back] & 127
    own = 2 * (d + 1 + np.arange(count))
    operands: Array = own[:, None] - np.cumsum(deltas.reshape(-1, 2), axis=1)
    damaged = (deltas[::2] == 0) | (operands[:, 1] < 0) | (lengths.reshape(-1, 2) > 5).any(axis=1)
    if damaged.any():
        raise cursor.error(
            f"gate {damaged.argmax():,} is damaged. Copy the file again, as binary and not as text."
        )
    end = start + (int(last[-1]) + 1 if count else 0)
    cursor.line += cursor.content.count(b"\n", start, end) - 1
    cursor.stream.seek(end)
    return operands


def _ascii_gates(
    cursor: _Cursor, top: int, count: int, inputs: Array, used: Array, first_use: int
) -> tuple[Array, Array]:
    """The gates' operands and the `used` literals, renumbered as `Netlist` wants them."""
    path, first_gate, d = cursor.path, cursor.line + 1, len(inputs)
    rows = cursor.rows(count, 3, "a gate")
    defined = np.concatenate([[0], inputs, rows[:, 0]])
    by_literal = np.argsort(defined, kind="stable")
    ascending = defined[by_literal]
    valid = (defined % 2 == 0) & (defined <= 2 * top)
    valid[by_literal[1:][ascending[1:] == ascending[:-1]]] = False
    complaint = f"it must define a new, even literal from 2 to {2 * top}"
    _require_all(valid[1 : d + 1], path, 2, complaint)
    _require_all(valid[d + 1 :], path, first_gate, complaint)

    def variables(literals: Array, first_line: int) -> Array:
        even = literals & ~1
        gapless = ascending[-1] == 2 * (d + count)
        found = np.minimum(even >> 1 if gapless else np.searchsorted(ascending, even), d + count)
        driven = (ascending[found] == even).all(axis=1)
        _require_all(driven, path, first_line, "it uses a literal that nothing defines")
        positions: Array = by_literal[found]
        return positions

    used_variables = variables(used[:, None], first_use)[:, 0]
    operands = variables(rows[:, 1:], first_gate)
    order, cyclic = topological_order(2 * np.arange(count + 1), operands.ravel() - (d + 1))
    if cyclic is not None:
        raise at_line(path, first_gate + cyclic, "the gate depends on itself. Break the cycle.")
    moved = np.arange(d + 1 + count)
    moved[d + 1 + order] = d + 1 + np.arange(count)
    return (2 * moved[operands] + rows[:, 1:] % 2)[order], 2 * moved[used_variables] + used % 2


def _require_all(valid: Array, path: PathLike, first_line: int, complaint: str) -> None:
    if not valid.all():
        raise at_line(path, first_line + int(valid.argmin()), complaint)


def _symbols(cursor: _Cursor, counts: dict[str, int]) -> dict[str, list[str]]:
    names = {kind: [f"{kind}{i}" for i in range(counts[kind])] for kind in "ilobcjf"}
    while (text := cursor.text()) is not None:
        if (symbol := _SYMBOL.fullmatch(text)) and int(symbol[2]) < counts[symbol[1]]:
            names[symbol[1]][int(symbol[2])] = symbol[3]
        elif text.startswith("c"):
            break
        elif text:
            raise cursor.error(
                f"{excerpt(text)} is not a symbol for anything that the header counts. Check the "
                "header, and start comments with a line 'c'."
            )
    return names
