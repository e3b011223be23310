"""Copying a table with label columns added, a block of rows at a time."""

import os
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from shiftlearn.core.atomic import PathLike, atomic_writer
from shiftlearn.core.bits import Array, Bits
from shiftlearn.core.results import Result
from shiftlearn.core.tables import words
from shiftlearn.core.tables.grid import Block, Column
from shiftlearn.core.tables.matching import InputReader, match_inputs
from shiftlearn.core.tables.vocabulary import ABSENT
from shiftlearn.io.tables.sheet import Sheet
from shiftlearn.io.tables.writer import csv_line, csv_rows

WITH_INTERVAL = ("label", "label_low", "label_high")


@dataclass(frozen=True, repr=False)
class Labelled(Result):
    """What was written. `ones` counts the 1s in each of the new `columns` of bits."""

    shown = ("path", "rows", "ones", "missing")

    path: str
    columns: tuple[str, ...]
    rows: int
    ones: tuple[int, ...]
    missing: int


def label_table(
    queries: PathLike,
    out: PathLike,
    inputs: Sequence[str],
    read: Array,
    evaluate: Callable[[Bits], Array],
    outputs: Sequence[str] | None = None,
) -> Labelled:
    """Append `evaluate`'s (n, outputs) labels, or its one column as `label`.

    Only the inputs at the positions `read` matter. A row that lacks one gets no label.
    """
    sheet = Sheet(queries)
    sources = match_inputs(sheet, inputs, read, outputs or ())
    reader = InputReader(sheet, len(inputs), sources, read)

    def labelled(block: Block) -> tuple[Block, Array]:
        x, incomplete = reader.read(block)
        labels = evaluate(x)
        absent = np.nan if labels.dtype.kind == "f" else np.uint8(ABSENT)
        return block, np.where(incomplete[:, None], absent, labels)

    names = set(inputs)
    used = {source.column for source in sources.values()}
    used |= {column for column in sheet.columns if column.name in names and not column.is_label}
    return write_labelled(sheet, map(labelled, sheet.blocks()), out, outputs, used)


def write_labelled(
    sheet: Sheet,
    blocks: Iterable[tuple[Block, Array]],
    out: PathLike,
    outputs: Sequence[str] | None = None,
    inputs: Collection[Column] = (),
) -> Labelled:
    """Write each block with its labels (0, 1, ABSENT, or floats), in place of any older ones."""
    new = tuple(outputs or ["label"])
    replaced, seen, kept = set(outputs or ()), set(), []
    for column in sheet.columns:
        # A circuit may pass an input straight to an output of the same name.
        stale = column.name in replaced if outputs else column.is_label
        stale |= column.is_label and new == WITH_INTERVAL
        if not stale or (column in inputs and column.name not in seen):
            kept.append(column)
        seen.add(column.name)
    headers = [_header(sheet, column, column in inputs) for column in kept]
    # A circuit's output named label must not pass for the label.
    titles = new if not outputs or new == WITH_INTERVAL else map(words.guarded, new)
    positions = np.array([column.position for column in kept], dtype=np.int64)
    rows, missing, ones = 0, 0, np.zeros(len(new), dtype=np.int64)
    with atomic_writer(out) as file:
        file.write(csv_line([*headers, *titles]).encode())
        for block, labels in blocks:
            file.write(csv_rows(block, positions, labels))
            rows += len(labels)
            numbers = labels.dtype.kind == "f"
            ones = ones[:0] if numbers else ones + (labels == 1).sum(axis=0)
            missing += int((np.isnan(labels[:, 0]) if numbers else labels[:, 0] == ABSENT).sum())
    return Labelled(os.fspath(out), new, rows, tuple(ones.tolist()), missing)


def _header(sheet: Sheet, column: Column, is_input: bool) -> str:
    reserved = column.is_bookkeeping or column.is_label or not column.header
    if reserved and not is_input and sheet.layout.header is not None:
        return column.header
    return words.guarded(column.name)
