"""Writing a table of records as CSV."""

from collections.abc import Mapping, Sequence
from typing import Any

from shiftlearn.core.atomic import PathLike, atomic_writer
from shiftlearn.core.tables.words import guarded
from shiftlearn.io.tables.writer import csv_line


def write_records(path: PathLike, records: Sequence[Mapping[str, Any]]) -> None:
    """A column for every key. No text is left for a spreadsheet to run as a formula."""
    columns = list(dict.fromkeys(key for record in records for key in record))
    with atomic_writer(path) as file:
        file.write(csv_line(map(guarded, columns)).encode())
        for record in records:
            file.write(csv_line(_cell(record.get(column)) for column in columns).encode())


def _cell(value: Any) -> str:
    return guarded(value) if isinstance(value, str) else "" if value is None else str(value)
