"""A data frame as the cells that its CSV file would hold."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from shiftlearn.core.bits import Array, as_array
from shiftlearn.core.tables import words
from shiftlearn.core.tables.grid import Block, Column, Grid, Spellings

_SAMPLED_ROWS = 400


def is_frame(value: object) -> bool:
    """Whether it is a table of pandas, Polars or pyarrow."""
    return hasattr(value, "columns") and hasattr(value, "shape")


def as_batch(rows: Any) -> Any:
    """One row or several, as a frame if their cells have names and otherwise as an array."""
    if is_frame(rows):
        return rows
    if hasattr(rows, "to_frame") and hasattr(rows, "index"):  # a row of a pandas frame
        return rows.to_frame().T
    return np.atleast_2d(as_array(rows, "rows"))


def frame_columns(frame: Any) -> list[tuple[Any, Any]]:
    """The name and the values of each column."""
    if hasattr(frame, "items"):
        return list(frame.items())
    return [(name, frame[name]) for name in getattr(frame, "column_names", frame.columns)]


class Frame(Grid):
    """Rows are numbered from 1, and the index of a pandas frame plays no part."""

    def __init__(self, columns: Sequence[tuple[Any, Any]], path: str = "the data frame") -> None:
        self.path = path
        self.has_header = not all(isinstance(name, int | np.integer) for name, _ in columns)
        self.columns = [
            Column.headed(j, words.trimmed(str(name))) for j, (name, _) in enumerate(columns)
        ]
        spellings, rows = Spellings(), len(columns[0][1]) if columns else 0
        ids = np.empty((len(columns), rows), dtype=np.int32)
        for j, (_, values) in enumerate(columns):
            ids[j] = cell_ids(values, spellings)
        self.block = Block(spellings, ids, np.arange(1, rows + 1))

    def blocks(self) -> Iterator[Block]:
        if len(self.block.lines):
            yield self.block

    def first_cells(self, column: Column) -> Iterable[str]:
        return list(self.block.texts[self.block.ids[column.position, :_SAMPLED_ROWS]])


def cell_ids(values: Any, spellings: Spellings) -> Array:
    """The number of each value's text. A missing value has no text."""
    if hasattr(values, "factorize"):
        try:
            codes, distinct = values.factorize()
        except TypeError:  # the cells are lists
            codes, distinct = values.map(str).factorize()
        return np.asarray(spellings.ids([*map(_spelled, np.asarray(distinct)), ""])[codes])
    listed = values.to_pylist() if hasattr(values, "to_pylist") else values
    return spellings.ids(map(_spelled, listed))


def _spelled(value: object) -> str:
    text = str(value).strip(" \t")
    return "" if not isinstance(value, str) and text in ("None", "nan", "<NA>", "NaT") else text
