"""A PLA file that lists samples, rewritten as CSV so that one reader serves both."""

import numpy as np

from shiftlearn.core.atomic import PathLike
from shiftlearn.core.bits import Array
from shiftlearn.core.errors import at_line
from shiftlearn.core.tables.words import guarded
from shiftlearn.io.circuits.pla import parse_rows
from shiftlearn.io.tables.writer import csv_line

_UNKNOWN = str.maketrans("-~", "??")


def samples_as_csv(text: str, path: PathLike) -> tuple[str, Array]:
    """The CSV, and for each of its line numbers the line of the PLA file."""
    pla = parse_rows(text, path)
    d, outputs = pla.counts[".i"], pla.output_names
    for row, line in zip(pla.rows, pla.lines, strict=True):
        if "-" in row[:d]:
            raise at_line(
                path,
                line,
                "an input is '-', so this PLA describes a circuit and not samples. Give it as a "
                "TARGET, to 'shiftlearn learn' or 'shiftlearn inspect'.",
            )
    # Several outputs are set aside like bookkeeping, so that none is an input to another.
    labels = ["label"] if len(outputs) == 1 else [f"_{name}" for name in outputs]
    header = csv_line([*map(guarded, pla.input_names), *labels])
    rows = "".join(",".join(row.translate(_UNKNOWN)) + "\n" for row in pla.rows)
    return header + rows, np.array([0, 1, *pla.lines])
