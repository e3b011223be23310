"""Finding a known function's inputs among a table's columns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from shiftlearn.core.bits import Array, Bits
from shiftlearn.core.errors import InputError, at_line, excerpt, notice, suggest
from shiftlearn.core.tables import words
from shiftlearn.core.tables.grid import Block, Column, Grid
from shiftlearn.core.tables.vocabulary import (
    ABSENT,
    MANY,
    Vocabulary,
    bit_table,
    equality_table,
    translate,
)


@dataclass(frozen=True)
class Source:
    """A column of bits, or a test of whether a column holds one category."""

    column: Column
    category: str | None = None


def match_inputs(
    sheet: Grid, inputs: Sequence[str], read: Array, outputs: Sequence[str]
) -> dict[int, Source]:
    """The sources of inputs, by name or else by position. All of `read` have one."""
    d, columns = len(inputs), {column.name: column for column in reversed(sheet.columns)}
    named = {i: source for i, name in enumerate(inputs) if (source := _by_name(name, columns))}
    repeats = len(set(inputs)) < d
    if len(named) == d and not repeats:
        _refuse_repeated_columns(sheet, set(inputs) - set(outputs))
        return named
    plain = [c for c in sheet.columns if not (c.is_bookkeeping or c.is_label)]
    if outputs and [column.name for column in plain[-len(outputs) :]] == list(outputs):
        plain = plain[: -len(outputs)]
    if len(plain) != d:
        plain = [c for c in plain if (seen := sheet.sampled(c)) and seen <= words.BITS.keys()]
    nameless = all(column.name == f"x{j}" for j, column in enumerate(plain))
    nameless |= not sheet.has_header
    moved = len(plain) == d and any(plain[i] != source.column for i, source in named.items())
    if len(plain) == d and (nameless or repeats or not moved):
        if not nameless:
            notice(f"{sheet.path} does not name every input, so columns are matched by position.")
        return {i: Source(column) for i, column in enumerate(plain)}
    if not nameless and not repeats and named and all(i in named for i in read.tolist()):
        _refuse_repeated_columns(sheet, set(inputs) - set(outputs))
        return named
    absent = next((inputs[i] for i in [*read.tolist(), *range(d)] if i not in named), inputs[0])
    order = "in another order" if moved else f"{len(plain):,} in number"
    raise InputError(
        f"{sheet.path} has no column for the input {excerpt(absent)}, and its columns of bits "
        f"cannot be matched to the {d:,} inputs by position: they are {order}. "
        f"{suggest(absent, columns)}"
    )


def _by_name(name: str, columns: dict[str, Column]) -> Source | None:
    if column := columns.get(name) or columns.get(words.trimmed(name)):
        return Source(column)
    for at, character in enumerate(name):
        if character == "=" and (column := columns.get(name[:at])):
            return Source(column, words.meaning(name[at + 1 :]))
    return None


def _refuse_repeated_columns(sheet: Grid, names: set[str]) -> None:
    seen = set()
    for column in sheet.columns:
        if column.name in seen and column.name in names and not column.is_label:
            raise InputError(
                f"{sheet.path} has two columns named {excerpt(column.name)}. Keep one."
            )
        seen.add(column.name)


class InputReader:
    """Turns blocks into rows of d bits. An input with no source is 0."""

    def __init__(self, sheet: Grid, d: int, sources: dict[int, Source], read: Array) -> None:
        self._path = sheet.path
        self._sources = sources
        self._read = read
        self._vocabulary = Vocabulary(len(sheet.columns))
        self._columns = np.zeros(d, dtype=np.int64)
        self._columns[list(sources)] = [source.column.position for source in sources.values()]
        self._tables = np.zeros((d, MANY + 1), dtype=np.uint8)

    def read(self, block: Block) -> tuple[Bits, Array]:
        """The rows, and which of them lack an input that matters."""
        codes = self._vocabulary.encode(block)
        if self._vocabulary.changed:
            for i, source in self._sources.items():
                self._tables[i] = self._table(source)
        cells = translate(codes, self._columns, self._tables)
        return cells & np.uint8(1), (cells[:, self._read] == ABSENT).any(axis=1)

    def _table(self, source: Source) -> Array:
        values, name = self._vocabulary.values[source.column.position], excerpt(source.column.name)
        if len(values) > MANY:
            raise at_line(self._path, values[-1].line, f"the column {name} has too many values")
        if source.category is not None:
            return equality_table(values, source.category)
        bits = [value for value in values if value.meaning in words.BITS]
        signed = {"0", "-1"} <= {value.meaning for value in bits}
        for value in values:
            absent = value.meaning in words.MISSING or value.meaning in words.MISSING_AMONG_BITS
            if not (absent or value in bits) or (signed and value.meaning == "-1"):
                raise at_line(
                    self._path,
                    value.line,
                    f"the column {name} holds {excerpt(value.text)}. Write its cells as 0 and 1, "
                    "-1 and 1, or words such as on and off.",
                )
        return bit_table(bits)
