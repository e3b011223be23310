"""One reader for CSV, TSV and PLA sample lists."""

import os
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from shiftlearn.core.atomic import PathLike
from shiftlearn.core.bits import Array
from shiftlearn.core.dataset import Dataset, space_of
from shiftlearn.core.errors import InputError, notice
from shiftlearn.core.limits import require_inputs, require_memory
from shiftlearn.core.tables import words
from shiftlearn.core.tables.grid import Column
from shiftlearn.core.tables.vocabulary import ABSENT, Vocabulary, translate
from shiftlearn.io.files import excerpt
from shiftlearn.io.tables import labels
from shiftlearn.io.tables.inputs import code_input
from shiftlearn.io.tables.sheet import Sheet


def read_table(
    path: PathLike,
    label: str | int | Sequence[str | int] | None = None,
    positive: str | None = None,
    threshold: float | None = None,
    *,
    ignore: Sequence[str] = (),
    labelled: bool = True,
    numeric: bool | None = False,
    encoding: str | None = None,
) -> Dataset:
    """Read a table of runs as bits.

    `label` and `ignore` give columns by name or by position from 0. A label is 1 where it is
    `positive`, or above `threshold`, or else a word such as 1, true or fail. With `numeric=True`
    it is a number, and with `numeric=None` it is one if the column holds measurements. With
    `labelled=False` no label is read.
    """
    if positive is not None and threshold is not None:
        raise InputError("give --positive or --threshold, not both")
    sheet = Sheet(path, encoding)
    positive = None if positive is None else str(positive)
    measured = bool(numeric) or threshold is not None
    asked: Sequence[str | int | None] = [label] if isinstance(label, str | int) else label or [None]
    targets = [labels.choose_label(sheet, key, positive, measured) for key in asked if labelled]
    ignore = [ignore] if isinstance(ignore, str) else ignore
    left_out = {*targets, *(sheet.column(key, "--ignore") for key in ignore)}
    kept = [c for c in sheet.columns if c.is_bookkeeping and c not in targets]
    as_text = kept + targets * (measured or numeric is None)

    vocabulary = Vocabulary(len(sheet.columns))
    texts: dict[Column, list[str]] = {column: [] for column in as_text}
    codes, block_lines = [], [np.empty(0, dtype=np.int64)]
    for block in sheet.blocks():
        codes.append(vocabulary.encode(block))
        block_lines.append(block.lines)
        for column, cells in texts.items():
            cells += block.cells(column.position)
    if not len(lines := np.concatenate(block_lines)):
        raise InputError(f"{path} has a header but no rows. Add one row for each run.")

    y, coding = np.empty((len(lines), len(targets))), []
    for k, target in enumerate(targets):
        j = target.position
        values, tallies = vocabulary.values[j], vocabulary.tallies[j]
        if threshold is not None:
            y[:, k] = labels.above_threshold(target.name, texts[target], lines, threshold, path)
            how = f"1 where above {threshold:g}"
        elif positive is None and (numeric or (numeric is None and labels.are_numbers(values))):
            y[:, k], how = labels.outcomes(target.name, texts[target], lines, path), "numbers"
        else:
            table, how = labels.code_label(target.name, values, tallies, positive, path)
            y[:, k] = table[np.concatenate([block[j] for block in codes])]
        coding.append(f"labels, from the column {target.name!r}: {how}")
    columns = [c for c in sheet.columns if not (c in left_out or c.is_bookkeeping or c.is_label)]
    columns, additions = _split_additions(columns, sheet)
    names, x, input_coding = _inputs(columns, vocabulary, codes, path)
    missing = x == ABSENT if x.max() == ABSENT else None
    x &= 1
    return Dataset(
        space_of(names, x),
        x,
        y,
        outputs=tuple(target.name for target in targets),
        missing=missing,
        source=os.fspath(path),
        bookkeeping={c.name: [words.unguarded(words.trimmed(t)) for t in texts[c]] for c in kept},
        lines=lines,
        coding=(*coding, *input_coding),
        additions=additions,
    )


def _split_additions(columns: list[Column], sheet: Sheet) -> tuple[list[Column], tuple[str, ...]]:
    """A design's inputs come before its checksum, so later columns are the user's notes."""
    places = {column.name: column.position for column in sheet.columns}
    inputs = [c for c in columns if c.position < places.get("_check", 0)]
    if not inputs or "_batch" not in places:
        return columns, ()
    if added := [c.name for c in columns[len(inputs) :] if c.header]:
        notice(f"{sheet.path}: ignored (added to the design): {_listed(added)}")
    return inputs, tuple(added)


def _inputs(
    columns: list[Column], vocabulary: Vocabulary, codes: list[Array], path: PathLike
) -> tuple[tuple[str, ...], Array, list[str]]:
    """The inputs' names, their cells as 0, 1 or ABSENT, and the coding. Empties `codes`."""
    found: dict[str, tuple[int, Array]] = {}
    alike: dict[str, list[str]] = defaultdict(list)
    ignored: dict[str, list[str]] = defaultdict(list)
    coding = []
    for column in columns:
        j = column.position
        coded = code_input(column.name, vocabulary.values[j], vocabulary.tallies[j], path)
        if coded.is_bits:
            alike[coded.how].append(column.name)
        elif coded.inputs:
            coding.append(f"{column.name}: {coded.how}")
        elif column.header or coded.how != "empty":
            ignored[coded.how].append(column.name)
        for name, table in coded.inputs.items():
            first, its_table = found.setdefault(name, (j, table))
            if first != j and any((its_table[c[first]] != table[c[j]]).any() for c in codes):
                raise InputError(
                    f"{path}: columns {first} and {j} are both named {excerpt(name)}, but they "
                    "differ. Rename one."
                )
    for reason, names in ignored.items():
        notice(f"{path}: ignored ({reason}): {_listed(names)}")
    if not found:
        raise InputError(
            f"{path} has no column that can be an input. An input's cells are bits, such as 0/1, "
            "true/false or on/off, or a few categories, one to a column."
        )
    require_inputs(len(found))
    rows = sum(block.shape[1] for block in codes)
    require_memory(2 * rows * len(found), f"reading {path}")
    sources = np.array([j for j, _ in found.values()])
    tables = np.array([table for _, table in found.values()])
    x = np.empty((rows, len(found)), dtype=np.uint8)
    while codes:
        block = translate(codes.pop(), sources, tables)
        x[rows - len(block) : rows] = block
        rows -= len(block)
    worded = [f"{_listed(names)}: {how}" for how, names in alike.items() if how]
    return tuple(found), x, worded + coding


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - 5:,} more" if len(names) > 6 else ""
    return ", ".join(names[:5] if more else names) + more
