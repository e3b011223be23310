"""The pieces from which formulas are written."""

import json
import re
from collections.abc import Iterable, Sequence

_PLAIN = re.compile(r"[\w.\[\]<>=+/-]+")
_RESERVED = {"and", "or", "xor", "not", "if", "then", "else", "true", "false"}


def variable(name: str) -> str:
    """A name, quoted where it could be mistaken for part of the formula."""
    if _PLAIN.fullmatch(name) and name.lower() not in _RESERVED:
        return name
    return json.dumps(name, ensure_ascii=not name.isprintable())


def literal(name: str, value: int) -> str:
    return variable(name) if value else f"NOT {variable(name)}"


def among(option: str, values: Sequence[str]) -> str:
    """That an option has one of these values."""
    if len(values) == 1:
        return variable(f"{option}={values[0]}")
    return f"{variable(option)} in {{{', '.join(map(variable, values))}}}" if values else "FALSE"


def grouped(text: str) -> str:
    """Parentheses around anything but a single literal."""
    return f"({text})" if " " in text.removeprefix("NOT ") else text


def joined(operator: str, parts: Iterable[str]) -> str:
    """Parts joined by AND, OR or XOR."""
    items = list(parts)
    if len(items) > 1:
        return f" {operator} ".join(map(grouped, items))
    return items[0] if items else "TRUE" if operator == "AND" else "FALSE"


def negated(text: str) -> str:
    if text in ("TRUE", "FALSE"):
        return "FALSE" if text == "TRUE" else "TRUE"
    return f"NOT ({text})" if " " in text else f"NOT {text}"


def conjunction(names: Sequence[str], term: Iterable[tuple[int, int]]) -> str:
    """A term, given as pairs of an input and the value that it must have."""
    return joined("AND", (literal(names[i], value) for i, value in term))


def parity(names: Sequence[str], inputs: Iterable[int], negate: bool = False) -> str:
    text = joined("XOR", (variable(names[i]) for i in inputs))
    return negated(text) if negate else text
