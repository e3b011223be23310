"""The distinct values of every column, gathered while a table streams past."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from shiftlearn.core.bits import Array
from shiftlearn.core.tables import words
from shiftlearn.core.tables.grid import Block

# A column's spellings are told apart up to this many. It is also the code of any further one.
MANY = 32
# What a cell stands for, beside 0 and 1.
ABSENT = 2


@dataclass(frozen=True)
class Value:
    """One spelling in one column."""

    code: int
    spelling: str
    text: str
    meaning: str
    line: int  # where it first appears

    @property
    def category(self) -> str:
        return words.category(self.spelling)


class Vocabulary:
    def __init__(self, columns: int) -> None:
        self.values: list[list[Value]] = [[] for _ in range(columns)]
        self.tallies = np.zeros((columns, MANY + 1), dtype=np.int32)
        self.changed = False  # whether the last block brought a new value

    def encode(self, block: Block) -> Array:
        """The code of each cell's value, as (columns, rows)."""
        self.changed = False
        codes = np.full(block.ids.shape, MANY, dtype=np.uint8)
        live = np.flatnonzero([len(values) <= MANY for values in self.values])
        ids = block.ids if len(live) == len(codes) else block.ids[live]
        # Each pass strikes one value from every column that still has cells without a code.
        pending, passes = np.ones(ids.shape, dtype=bool), np.zeros(ids.shape, dtype=np.uint8)
        left = np.full(len(live), len(block.lines))
        for code in range(MANY + 1):
            wanted = [self._id(block, j, code, pending[k]) for k, j in enumerate(live.tolist())]
            if code == MANY:
                pending[:] = False
            pending &= ids != np.array(wanted, dtype=np.int32)[:, None]
            passes += pending
            before, left = left, np.bitwise_count(np.packbits(pending, axis=1)).sum(1, np.int64)
            self.tallies[live, code] += before - left
            if not (busy := left > 0).all():
                codes[live] = passes
                live, ids, pending, passes, left = (
                    array[busy] for array in (live, ids, pending, passes, left)
                )
            if not len(live):
                break
        return codes

    def _id(self, block: Block, column: int, code: int, pending: Array) -> int:
        """The block's number for a value. A new value is that of the first pending cell."""
        values = self.values[column]
        if code == len(values):
            row = pending.argmax()
            text = block.texts[block.ids[column, row]]
            values.append(
                Value(code, text, words.shown(text), words.meaning(text), int(block.lines[row]))
            )
            self.changed = True
        return block.spellings.get(values[code].spelling, -1)


def translate(codes: Array, sources: Array, tables: Array) -> Array:
    """Column k of the rows is `tables[k]` at the codes of column `sources[k]`."""
    cells = np.empty((len(sources), codes.shape[1]), dtype=np.uint8)
    for k, source in enumerate(sources.tolist()):
        cells[k].data[:] = codes[source].tobytes().translate(tables[k].tobytes().ljust(256))
    return np.ascontiguousarray(cells.T)


def bit_table(values: list[Value]) -> Array:
    """The bit of each code. Any other code is absent."""
    table = np.full(MANY + 1, ABSENT, dtype=np.uint8)
    for value in values:
        table[value.code] = words.BITS[value.meaning]
    return table


def indicator(values: Iterable[Value]) -> Array:
    """1 at the codes of these values."""
    table = np.zeros(MANY + 1, dtype=np.uint8)
    table[[value.code for value in values]] = 1
    return table
