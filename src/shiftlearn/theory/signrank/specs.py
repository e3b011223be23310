"""From a spec, a file, an array or a class of functions to its sign matrix."""

import csv
import os
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from shiftlearn.core import registry
from shiftlearn.core.atomic import PathLike
from shiftlearn.core.bits import Array
from shiftlearn.core.errors import InputError, at_line, excerpt, notice
from shiftlearn.core.spec import build, parse_spec
from shiftlearn.core.tables import words
from shiftlearn.functions.base import BooleanFunction
from shiftlearn.io.tables.layout import find_layout
from shiftlearn.io.tables.sheet import table_text
from shiftlearn.io.targets import resolve_target
from shiftlearn.theory.signrank import matrices
from shiftlearn.theory.signrank.matrices import SignMatrix

MatrixLike: TypeAlias = PathLike | ArrayLike | Sequence[BooleanFunction | str]

_DASH, _OTHER_NUMBER, _TEXT = 2, 3, 4
_WORDS = {"+": 1, "-": _DASH, "true": 1, "false": 0}
_REMEDY = "Use only +1 and -1, or only 1 and 0."


def resolve_matrix(matrix: MatrixLike, points: ArrayLike | None = None) -> SignMatrix:
    """`points` are the inputs on which a class of functions is compared."""
    members: Sequence[Any] = matrix if isinstance(matrix, list | tuple) else ()
    if members and all(isinstance(m, BooleanFunction | str | os.PathLike) for m in members):
        return matrices.of_functions([resolve_target(m).function for m in members], points)
    if points is not None:
        raise InputError("points go with a list of functions, not with a matrix")
    if not isinstance(matrix, str | os.PathLike):
        return matrices.from_entries(matrix)  # type: ignore[arg-type]
    text = os.fspath(matrix)
    name = text.partition(":")[0].strip()
    if name not in registry.parts("matrix") and (os.path.lexists(text) or set(name) & set("./\\")):
        return read_matrix(text)
    spec = parse_spec(text)
    named: SignMatrix = build(registry.find("matrix", spec.name), spec)
    return named


def read_matrix(path: PathLike) -> SignMatrix:
    """A NumPy file, or a text table whose rows and columns may have names."""
    if Path(path).suffix.lower() != ".npy":
        return matrices.from_entries(_read_table(path))
    try:
        return matrices.from_entries(np.load(path, mmap_mode="r", allow_pickle=False))
    except InputError as error:
        raise InputError(f"in {path}, {error}") from None
    except (OSError, ValueError, EOFError) as error:
        raise InputError(f"cannot read {path} as an array: {error}") from None


def _read_table(path: PathLike) -> Array:
    rows = _rows(path)
    header: list[str] | None = None
    for line, cells in rows:
        if not _is_header(cells):
            break
        header = cells
        if sum(map(bool, cells)) > 1:
            notice(f"{path}: line {line} is read as the names of the columns")
    else:
        raise InputError(f"{path} holds no row of signs. {_REMEDY}")
    first_line, width = line, len(cells)
    named = header is not None and len(header) == width > 1 and not header[0] and all(header[1:])
    values: list[Array] = []
    lines = []
    for line, cells in chain([(first_line, cells)], rows):  # noqa: B020
        if len(cells) != width:
            complaint = f"the row has {len(cells)} entries, but line {first_line} has {width}"
            raise at_line(path, line, f"{complaint}. Give every row the same length.")
        matrices.require_entries(len(values) + 1, width - 1)
        values.append(np.fromiter(map(_value, cells), np.int8, width))
        lines.append(line)
    table = np.array(values)
    skipped = int(named or (width > 1 and len(table) > 1 and (table[:, 0] == _TEXT).all()))
    if skipped:
        notice(f"{path}: the first column is read as the names of the rows")
    table = table[:, skipped:]
    if not (table <= 0).any():
        table[table == _DASH] = -1  # beside a -1 or a 0, a dash would be a missing value
    # Where 0 and -1 both occur, the rarer one is the likelier slip.
    stray = 0 if (table == -1).sum() >= (table == 0).sum() else -1
    if (bad := (table > 1) | (table == stray)).any():
        row, column = divmod(int(bad.argmax()), table.shape[1])
        cell = next(c for line, c in _rows(path) if line == lines[row])[column + skipped]
        place = f"the entry {excerpt(cell)} in column {column + skipped + 1}"
        raise at_line(path, lines[row], f"{place} is no sign. {_REMEDY}")
    return table


def _rows(path: PathLike) -> Iterator[tuple[int, list[str]]]:
    """The cells of each line that is neither blank nor a comment."""
    text = "".join(table_text(path))
    if "\0" in text:
        raise InputError(f"{path} is not a text table. Save it as CSV, in UTF-8.")
    # The space tells a comment from a spreadsheet's error, such as #N/A.
    lines = ["" if line.split(maxsplit=1)[:1] == ["#"] else line for line in text.split("\n")]
    if (layout := find_layout([f"{line}\n" for line in islice(filter(None, lines), 40)])) is None:
        return
    if layout.separator == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    reader = csv.reader(lines, delimiter=layout.separator, skipinitialspace=True)
    try:
        for cells in reader:
            while cells and not words.trimmed(cells[-1]):
                cells.pop()
            if cells:
                yield reader.line_num, cells
    except csv.Error as error:
        raise at_line(path, reader.line_num, f"{error}. Separate the entries by commas.") from None


def _is_header(cells: list[str]) -> bool:
    """Only text, or the columns' numbers. One slip in a row of signs never makes a header."""
    if all(_value(cell) == _TEXT for cell in cells):
        return True
    numbers = cells if cells[0] else cells[1:]
    counts = numbers in ([str(j + first) for j in range(len(numbers))] for first in (0, 1))
    return counts and (not cells[0] or len(numbers) > 3)


@lru_cache(maxsize=1024)
def _value(cell: str) -> int:
    text = words.trimmed(cell).casefold().replace("−", "-").replace("–", "-")
    if text in _WORDS:
        return _WORDS[text]
    try:
        number = float(words.meaning(text))
    except ValueError:
        return _TEXT
    return int(number) if number in (-1, 0, 1) else _OTHER_NUMBER
