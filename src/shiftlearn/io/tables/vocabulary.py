"""The distinct values of every column, gathered while a table streams past."""

from dataclasses import dataclass

import numpy as np

from shiftlearn.core.bits import Array
from shiftlearn.io.tables import scanning, words
from shiftlearn.io.tables.scanning import MANY
from shiftlearn.io.tables.sheet import Block

# What a cell stands for, beside 0 and 1.
ABSENT = 2


@dataclass(frozen=True)
class Value:
    """One spelling in one column."""

    code: int
    text: str
    meaning: str
    line: int  # where it first appears


class Vocabulary:
    def __init__(self, columns: int) -> None:
        self.values: list[list[Value]] = [[] for _ in range(columns)]
        self.tallies = np.zeros((columns, MANY + 1), dtype=np.int32)
        self.changed = False  # whether the last block brought a new value
        self._hashes = np.zeros((columns, MANY + 1), dtype=np.uint64)
        self._known = np.zeros(columns, dtype=np.int64)

    def encode(self, block: Block) -> Array:
        """The code of each cell's value."""
        before = self._known.copy()
        codes = scanning.intern(block.array, block.spans, self._hashes, self._known, self.tallies)
        grown = np.flatnonzero(self._known > before).tolist()
        self.changed = bool(grown)
        for j in grown:
            column = codes[:, j].tobytes()
            for code in range(before[j], self._known[j]):
                row = column.index(code)
                text = block.cell(row, j)
                self.values[j].append(
                    Value(code, words.shown(text), words.meaning(text), int(block.lines[row]))
                )
        return codes


def translate(codes: Array, sources: Array, tables: Array) -> Array:
    """Column k of the result is `tables[k]` at the codes of column `sources[k]`."""
    offsets = np.arange(len(sources), dtype=np.int32) * (MANY + 1)
    cells: Array = np.take(tables, np.take(codes, sources, axis=1) + offsets)
    return cells
