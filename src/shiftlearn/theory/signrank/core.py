"""What is left of a sign matrix once its equal and opposite lines are merged."""

from dataclasses import dataclass

import numpy as np

from shiftlearn.core.bits import Array, row_keys


@dataclass(frozen=True, eq=False)
class Copies:
    """Line i of a matrix is `signs[i]` times the line `kept[source[i]]`."""

    kept: Array
    source: Array
    signs: Array

    @classmethod
    def among(cls, lines: Array) -> "Copies":
        """Equal and opposite lines, which do not change a sign rank."""
        keys = row_keys(lines != lines[:, :1])
        _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
        kept = np.sort(first)
        return cls(
            kept, np.searchsorted(kept, first[inverse]), lines[:, 0] * lines[first[inverse], 0]
        )


class Core:
    """A matrix without its repeated rows and columns, and the way back to the whole."""

    def __init__(self, signs: Array) -> None:
        self.rows, self.columns = Copies.among(signs), Copies.among(signs.T)
        self.signs: Array = signs[np.ix_(self.rows.kept, self.columns.kept)]

    def views(self) -> list[tuple[str, Array, Copies]]:
        """Each axis by name, with its lines as the rows of an array. The shorter axis is first."""
        views = [("columns", self.signs.T, self.columns), ("rows", self.signs, self.rows)]
        return sorted(views, key=lambda view: len(view[1]))
