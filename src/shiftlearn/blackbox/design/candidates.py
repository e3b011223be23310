"""The only rows that may be chosen, from an array or from a table that they are copied out of."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from shiftlearn.core.atomic import PathLike
from shiftlearn.core.bits import Array, Bits, as_bits, as_rows, row_keys
from shiftlearn.core.errors import InputError, notice
from shiftlearn.core.space.inputs import InputSpace
from shiftlearn.core.tables.words import guarded
from shiftlearn.io.tables.reader import read_table
from shiftlearn.io.tables.sheet import Sheet
from shiftlearn.io.tables.writer import write_table


@dataclass(frozen=True, eq=False)
class Candidates:
    space: InputSpace
    x: Bits
    table: PathLike | None
    lines: Array  # where each row is in the table

    def write(self, path: PathLike, x: Bits) -> None:
        """Copy rows out of the table, in its own columns and words, so that ids are kept."""
        assert self.table is not None
        line_of = dict(zip(row_keys(self.x).tolist()[::-1], self.lines.tolist()[::-1], strict=True))
        lines = [line_of[key] for key in row_keys(x).tolist()]
        sheet = Sheet(self.table)
        rows = {
            int(block.lines[i]): block.row(i)
            for block in sheet.blocks()
            for i in np.flatnonzero(np.isin(block.lines, lines)).tolist()
        }
        columns = {
            guarded(column.name): [rows[line][column.position] for line in lines]
            for column in sheet.columns
            if not (column.is_label or column.is_bookkeeping)
        }
        write_table(path, [], x[:, :0], columns)


def resolve_candidates(
    given: PathLike | ArrayLike, space: InputSpace | None, require: Sequence[str] = ()
) -> Candidates:
    """Without a space, the candidates' own columns make one. Invalid rows are left out."""
    if isinstance(given, str | os.PathLike):
        data = read_table(given, labelled=False)
        space = (space or data.space).requiring(*require)
        x, table, lines = data.in_space(space), given, data.lines
        complete = True if data.missing is None else ~data.missing.any(axis=1)
    else:
        x = np.atleast_2d(as_bits(given, "candidates"))
        space = (space or InputSpace(x.shape[1])).requiring(*require)
        x, table, lines, complete = as_rows(x, space.d), None, np.arange(len(x)), True
    if not (usable := space.valid(x) & complete).any():
        raise InputError("no candidate has every input and meets every constraint")
    if not usable.all():
        notice(f"{(~usable).sum():,} candidates lack an input or break a constraint: left out")
    return Candidates(space, x[usable], table, lines[usable])
