"""Choosing the label column, and reading it as bits."""

import math
import re
from collections.abc import Set

import numpy as np

from shiftlearn.core.atomic import PathLike
from shiftlearn.core.bits import Array
from shiftlearn.core.errors import InputError, notice, suggest
from shiftlearn.core.tables import words
from shiftlearn.core.tables.grid import Column, Grid
from shiftlearn.core.tables.vocabulary import MANY, Value, equality_table
from shiftlearn.io.files import at_line, excerpt
from shiftlearn.io.tables import inputs

_USUAL_NAMES = {"class", "target", "result", "outcome", "status", "verdict", "fail", "failed"}
# A run that did not finish says nothing about the rule.
_NO_VERDICT = {"skip", "skipped", "timeout", "crash", "crashed"}
_NO_NUMBER = {"fail", "failed", "failure", "ko", "error"}
_GROUPING = re.compile(r"(?<=\d)[ '](?=\d{3})")
_DECIMAL_MARK = re.compile(r"([.,])\d*(e[+-]?\d+)?$")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*")  # 1,234 may also be a fraction
_GROUPED_WITH_DECIMALS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*(?!\1)[.,]\d*")


def choose_label(
    sheet: Grid, asked: str | int | None, positive: str | None, numeric: bool
) -> Column:
    path = sheet.path
    if asked is not None:
        kept = [c for c in sheet.columns if c.header == f"_{asked}"]  # an output of a PLA
        plain = any(c.name == asked for c in sheet.columns)
        return kept[0] if kept and not plain else sheet.column(asked, "--label")
    if len(named := [column for column in sheet.columns if column.is_label]) > 1:
        raise InputError(f"{path} has {len(named)} columns named label. Keep one.")
    if named:
        return named[0]
    # In a design, the inputs come before the bookkeeping and so cannot be the label.
    start = max((c.position + 1 for c in sheet.columns if c.is_bookkeeping), default=0)
    columns = [c for c in sheet.columns[start:] if c.header or sheet.sampled(c)]
    if not columns:
        raise InputError(
            f"{path} has no label column. Add one named label, as 'shiftlearn label' does, or "
            "choose a column with --label."
        )
    if numeric:
        columns = [c for c in columns if _is_measured(sheet.sampled(c))] or columns
    column = _likeliest(sheet, columns, positive)
    notice(f"{path}: the column {excerpt(column.name)} is the label. --label chooses another.")
    return column


def _is_measured(meanings: set[str]) -> bool:
    return any(word not in words.BITS and words.is_number(word) for word in meanings)


def _likeliest(sheet: Grid, columns: list[Column], positive: str | None) -> Column:
    seen = {column: sheet.sampled(column) for column in columns}
    wanted = words.meaning(positive or "")
    for likely in (
        [c for c in columns if wanted in seen[c] and wanted not in ("0", "1")],
        [c for c in columns if c.name.casefold() in _USUAL_NAMES],
        [c for c in columns if seen[c] and seen[c] <= words.OUTCOMES],
    ):
        if len(likely) == 1:
            return likely[0]
    first, last = seen[columns[0]], seen[columns[-1]]
    if len(first) == 2 and not first & words.BITS.keys() and len(columns) > 2:
        plain = all(seen[column] <= words.BITS.keys() for column in columns[1:])
        if plain and last == seen[columns[-2]] and not sheet.has_header:
            raise InputError(
                f"{sheet.path} has no header, and its label may be the first column "
                f"({' or '.join(sorted(first))}) or the last. Choose with --label 0 or --label -1."
            )
    return columns[-1]


def code_label(
    name: str, values: list[Value], tallies: Array, positive: str | None, path: PathLike
) -> tuple[Array, str]:
    """The table from codes to labels, and how it was made."""
    wanted = None if positive is None else words.meaning(positive)
    present = [v for v in inputs.without_missing(values) if v.meaning not in _NO_VERDICT - {wanted}]
    levels = inputs.in_order(present)
    place = f"the label column {excerpt(name)}"
    strays = [value for value in present if value.meaning not in words.BITS]
    numeric = all(words.is_number(value.meaning) for value in present)
    if len(values) > MANY or (numeric and len(levels) > 3 and wanted is None):
        remedy = "Choose another column with --label."
        if 2 * sum(words.is_number(value.meaning) for value in present) > len(present):
            remedy = f"Give --threshold T to read values above T as 1. {remedy}"
        examples = ", ".join(excerpt(value.text) for value in present[:3])
        raise InputError(f"{path}: {place} has many values, such as {examples}. {remedy}")
    if not strays and (wanted is None or wanted in words.BITS):
        inputs.refuse_clash(name, present, path)
        _refuse_three_signs(place, present, path)
        flip = wanted is not None and words.BITS[wanted] == 0
        ones = {value.meaning for value in present if words.BITS[value.meaning] != flip}
    elif wanted is not None:
        if wanted not in {value.meaning for value in present}:
            hint = suggest(str(positive), [level.text for level in levels])
            raise InputError(f"--positive: in {path}, {place} never holds '{positive}'. {hint}")
        ones = {wanted}
    elif len(levels) == 2 and len(strays) == len(present):
        counts = {v.meaning: tallies @ equality_table(present, v.meaning) for v in levels}
        ones = {min(reversed(counts), key=lambda word: counts[word])}
        notice(
            f"{path}: the rarer label, {excerpt(min(ones))}, is 1. --positive chooses the other."
        )
    else:
        listed = ", ".join(excerpt(level.text) for level in levels)
        raise at_line(
            path,
            strays[0].line,
            f"{excerpt(strays[0].text)} is not a known label; {place} holds {listed}. Correct or "
            "empty the cell, or say which value is 1 with --positive, or give --threshold.",
        )
    table = np.full(MANY + 1, np.nan)
    for value in present:
        table[value.code] = value.meaning in ones
    parts = [
        f"{v.text} = {table[v.code]:.0f}" for v in sorted(levels, key=lambda v: not table[v.code])
    ]
    if set(parts) <= {"0 = 0", "1 = 1"}:
        parts = ["0 and 1 as written"]
    gaps = [value.text or "empty" for value in values if value not in present]
    return table, ", ".join(parts + [f"{text} = no label" for text in gaps])


def are_numbers(values: list[Value]) -> bool:
    """Whether a label column holds measurements, and not two classes with a slip among them."""
    present = {value.meaning for value in inputs.without_missing(values)} - _NO_VERDICT - _NO_NUMBER
    numbers = {word for word in present if any(map(str.isdigit, word)) and not word[0].isalpha()}
    return 2 * len(numbers) > len(present) and len(numbers) > 2 + (len(numbers - {"0", "1"}) < 2)


def outcomes(name: str, cells: list[str], lines: Array, path: PathLike) -> Array:
    """Each run's number, or NaN where it gave none."""
    numbers = _numbers(name, cells, lines, path, _NO_NUMBER)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def above_threshold(
    name: str, cells: list[str], lines: Array, threshold: float, path: PathLike
) -> Array:
    """1 where a cell's number is above the threshold."""
    if not math.isfinite(threshold):
        raise InputError(f"--threshold must be a finite number, not {threshold}")
    numbers = _numbers(name, cells, lines, path)
    return np.where(np.isnan(numbers), np.nan, numbers > threshold)


def _numbers(
    name: str, cells: list[str], lines: Array, path: PathLike, failures: Set[str] = frozenset()
) -> Array:
    written = [_GROUPING.sub("", words.folded(cell)) for cell in cells]
    marks = {
        match[1]
        for word in written
        if (match := _DECIMAL_MARK.search(word)) and not _GROUPED.fullmatch(word)
    }
    numbers = np.full(len(cells), np.nan)
    absent = words.MISSING | words.MISSING_AMONG_BITS | _NO_VERDICT | failures
    for row, word in enumerate(written):
        if word in absent:
            continue
        if (number := _number(word, marks)) is None:
            problem = (
                "may group thousands or mark decimals. Write the column with a decimal point and "
                "no grouping."
                if _GROUPED.fullmatch(word)
                else "is not a number. Remove any unit, or empty the cell."
            )
            place = f"in the label column {excerpt(name)}, {excerpt(cells[row])}"
            raise at_line(path, lines[row], f"{place} {problem}")
        numbers[row] = number
    return numbers


def _number(word: str, marks: set[str]) -> float | None:
    """`marks` holds the decimal marks that the column's unambiguous numbers use."""
    if _GROUPED.fullmatch(word):
        if len(marks) == 2 or (not marks and "," in word):
            return None
        word = word.replace("." if marks == {","} else ",", "")
    elif grouped := _GROUPED_WITH_DECIMALS.fullmatch(word):
        word = word.replace(grouped[1], "")
    plain = words.is_number(word) or word in ("inf", "+inf", "-inf", "infinity", "-infinity")
    return float(word.replace(",", ".")) if plain else None


def _refuse_three_signs(place: str, values: list[Value], path: PathLike) -> None:
    meanings = {value.meaning: value for value in values}
    if "0" in meanings and "-1" in meanings:
        raise at_line(
            path,
            max(meanings["0"].line, meanings["-1"].line),
            f"{place} holds both 0 and -1. Empty the cells that mean 'no label', or give "
            "--threshold.",
        )
