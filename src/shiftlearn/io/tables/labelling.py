"""Copying a table with label columns added, a block of rows at a time."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from shiftlearn.core.atomic import PathLike, atomic_writer
from shiftlearn.core.bits import Array, Bits
from shiftlearn.core.results import Result
from shiftlearn.core.tables import words
from shiftlearn.core.tables.grid import Block, Column, Spellings
from shiftlearn.core.tables.matching import InputReader, match_inputs
from shiftlearn.core.tables.vocabulary import ABSENT
from shiftlearn.io.tables.sheet import Sheet
from shiftlearn.io.tables.writer import csv_line, csv_rows, refuse_workbook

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
    *,
    seen: Mapping[str, Sequence[str]] | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
) -> Labelled:
    """Append `evaluate`'s (n, outputs) labels, or its one column as `label`.

    Only the inputs at the positions `read` matter. A row that lacks one gets no label.
    """
    table = Sheet(queries, encoding, sheet)
    sources = match_inputs(table, inputs, read, outputs or ())
    reader = InputReader(table, len(inputs), sources, read, seen)

    def labelled(block: Block) -> tuple[Block, Array]:
        x, incomplete = reader.read(block)
        labels = evaluate(x)
        none = np.nan if labels.dtype.kind == "f" else np.uint8(ABSENT)
        return block, np.where(incomplete[:, None], none, labels)

    names = set(inputs)
    used = {source.column for source in sources.values()}
    used |= {column for column in table.columns if column.name in names and not column.is_label}
    written = write_labelled(table, map(labelled, table.blocks()), out, outputs, used)
    reader.report_unseen()
    return written


def write_labelled(
    sheet: Sheet,
    blocks: Iterable[tuple[Block, Array]],
    out: PathLike,
    outputs: Sequence[str] | None = None,
    inputs: Collection[Column] = (),
) -> Labelled:
    """Write each block with its labels, in place of any older ones.

    Labels are 0, 1 or ABSENT, or else floats with NaN for none. A row with none keeps its old one.
    """
    refuse_workbook(out)
    new = tuple(outputs or ["label"])
    # A circuit's output named label must not pass for the label.
    ours = not outputs or new == WITH_INTERVAL
    kept, old, seen = [], {}, set()
    for column in sheet.columns:
        name = "label" if column.is_label and ours else column.name
        stale = name in new and (column.is_label or not ours or name != "label")
        # A circuit may pass an input straight to an output of the same name.
        if not stale or (column in inputs and column.name not in seen):
            kept.append(column)
        else:
            old[name] = column.position
        seen.add(column.name)
    headers = [_header(sheet, column, column in inputs) for column in kept]
    headers += new if ours else map(words.guarded, new)
    positions = [column.position for column in kept]
    rows, missing, ones = 0, 0, np.zeros(len(new), dtype=np.int64)
    with atomic_writer(out) as file:
        file.write(csv_line(headers).encode())
        for block, labels in blocks:
            ids = _label_ids(labels.T, block.spellings)
            rows += len(labels)
            ones = ones[:0] if labels.dtype.kind == "f" else ones + (labels == 1).sum(axis=0)
            missing += int((ids[0] == 0).sum())
            for k, name in enumerate(new):
                if name in old:
                    ids[k] = np.where(ids[k], ids[k], block.ids[old[name]])
            file.write(csv_rows(block.spellings, np.vstack([block.ids[positions], ids])))
    return Labelled(os.fspath(out), new, rows, tuple(ones.tolist()), missing)


def _label_ids(labels: Array, spellings: Spellings) -> Array:
    if labels.dtype.kind != "f":
        return spellings.ids(["0", "1", ""])[labels]
    texts = (f"{value:.12g}" if np.isfinite(value) else "" for value in labels.ravel().tolist())
    return spellings.ids(texts).reshape(labels.shape)


def _header(sheet: Sheet, column: Column, is_input: bool) -> str:
    reserved = column.is_bookkeeping or column.is_label or not column.header
    if reserved and not is_input and sheet.has_header:
        return column.header
    return words.guarded(column.name)
