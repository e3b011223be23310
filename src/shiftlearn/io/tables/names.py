"""The inputs' names, from a list of them or from a circuit."""

import csv
import re

from shiftlearn.core.atomic import PathLike
from shiftlearn.core.errors import at_line, excerpt, notice
from shiftlearn.core.limits import MAX_INPUTS
from shiftlearn.core.tables import words
from shiftlearn.io.circuits.reader import parser_for, read_netlist
from shiftlearn.io.tables.sheet import table_text

_SEPARATOR = re.compile(r"[,;\t]")


def read_names(path: PathLike, encoding: str | None = None) -> tuple[str, ...]:
    """One name a line, or all on one line. Blank lines and those that start with # are skipped."""
    text = "".join(table_text(path, encoding))
    if text.startswith("aig ") and re.match(r"aig( \d+){5}", text):
        return read_netlist(path).input_names
    if parse := parser_for(text, path):
        return parse(text, path).input_names
    written = [(line, words.trimmed(name)) for line, name in enumerate(text.split("\n"), 1)]
    written = [(line, name) for line, name in written if name and not name.startswith("#")]
    if not written:
        raise at_line(path, 1, "the file has no names. Write one a line.")
    if binary := [line for line, name in written if "\0" in name]:
        raise at_line(path, binary[0], "this is not text. Save the names in UTF-8, one a line.")
    if len(written) == 1 and len(names := _split(written[0][1])) > 1:
        notice(f"{path} has one line, which is read as {len(names):,} names.")
        written = [(written[0][0], name) for name in names]
    elif len(written) > 1:
        _question_lists(written, path)
    lines: dict[str, int] = {}
    for line, name in written:
        if name in lines:
            raise at_line(path, line, f"{excerpt(name)} is also on line {lines[name]}. Keep one.")
        if len(lines) == MAX_INPUTS:
            raise at_line(path, line, f"the list is past the limit of {MAX_INPUTS:,} inputs")
        lines[name] = line
    return tuple(lines)


def _split(line: str) -> list[str]:
    """At commas, semicolons or tabs, or else at spaces. Flags such as -Wl,-z keep their commas."""
    if line[0] + line[-1] == "[]":
        line = line[1:-1]
    mark = re.search(r"[,;](?=\s)|\t", line) or (None if " -" in line else _SEPARATOR.search(line))
    try:
        cells = next(csv.reader([line], delimiter=mark[0] if mark else " ", skipinitialspace=True))
    except csv.Error:
        return [line]
    return [name for name in map(words.shown, cells) if name]


def _question_lists(written: list[tuple[int, str]], path: PathLike) -> None:
    """A name may hold a comma, but if most lines do then they are hardly names."""
    lists = [(line, name) for line, name in written if _SEPARATOR.search(name)]
    if 2 * len(lists) < len(written):
        return
    line, last = lists[-1]
    if 2 * sum(words.meaning(cell) in words.BITS for cell in _split(last)) > len(_split(last)):
        raise at_line(path, line, "this is a row of a table. Give only the names, one a line.")
    notice(
        f"{path}: each line is read as one name, even {excerpt(lists[0][1])}. If it holds several, "
        "write one a line."
    )
