"""All of a table's cells, held compactly until it is known what its columns are."""

from collections.abc import Collection, Iterable

import numpy as np

from shiftlearn.core.bits import Array
from shiftlearn.core.errors import InputError
from shiftlearn.core.tables import words
from shiftlearn.core.tables.grid import Block, Column, Grid
from shiftlearn.core.tables.vocabulary import Value, Vocabulary


class Cells:
    """Each cell is a code in its column's vocabulary. The columns `as_text` are also kept whole."""

    def __init__(self, grid: Grid, blocks: Iterable[Block], as_text: Collection[Column]) -> None:
        self.grid, self.path = grid, grid.path
        self._vocabulary = Vocabulary(len(grid.columns))
        self.texts: dict[Column, list[str]] = {column: [] for column in as_text}
        self.codes, lines = [], []
        for block in blocks:
            self.codes.append(self._vocabulary.encode(block))
            lines.append(block.lines)
            for column, cells in self.texts.items():
                cells += block.cells(column.position)
        if not lines:
            raise InputError(f"{grid.path} has a header but no rows. Add one row for each run.")
        self.lines = np.concatenate(lines)

    def values(self, column: Column) -> list[Value]:
        return self._vocabulary.values[column.position]

    def tallies(self, column: Column) -> Array:
        """How often each code appears."""
        return np.asarray(self._vocabulary.tallies[column.position])

    def column_codes(self, column: Column) -> Array:
        return np.concatenate([block[column.position] for block in self.codes])

    def written(self, column: Column) -> list[str]:
        """The texts as they were before a writer guarded them."""
        return [words.unguarded(words.trimmed(text)) for text in self.texts[column]]
