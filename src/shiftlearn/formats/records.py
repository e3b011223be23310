"""Writing results: a table of records as CSV, and the folder that holds them."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from shiftlearn.errors import InputError
from shiftlearn.formats.files import PathLike, atomic_writer
from shiftlearn.formats.tables.words import guarded
from shiftlearn.formats.tables.writer import csv_line


def write_records(path: PathLike, records: Sequence[Mapping[str, Any]]) -> None:
    """A column for every key. No text is left for a spreadsheet to run as a formula."""
    columns = list(dict.fromkeys(key for record in records for key in record))
    with atomic_writer(path) as file:
        file.write(csv_line(map(guarded, columns)).encode())
        for record in records:
            file.write(csv_line(_cell(record.get(column)) for column in columns).encode())


def _cell(value: Any) -> str:
    return guarded(value) if isinstance(value, str) else "" if value is None else str(value)


def require_folder(path: PathLike) -> None:
    """Make a folder for results now, so that a bad path is reported before the work."""
    try:
        Path(path).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"cannot use {path} as a folder: {error.strerror}. Choose another."
        ) from None
    if not os.access(path, os.W_OK):
        raise InputError(f"cannot write in {path}. Choose another folder.")
