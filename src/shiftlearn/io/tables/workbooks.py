"""A sheet of an Excel or OpenDocument workbook, as the CSV file that it would be saved as."""

import io
import zipfile
from typing import Any

from shiftlearn.core.atomic import PathLike
from shiftlearn.core.errors import InputError, excerpt, notice, suggest
from shiftlearn.io.files import require_size
from shiftlearn.io.tables.writer import csv_line

_COVER = 0.1  # a sheet with no more than this share of the largest one's cells is not the table


def workbook_as_csv(content: bytes, path: PathLike, sheet: str | int | None) -> str:
    """`sheet` is a name or a position from 0. The default is the first that is no cover."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if zipfile.is_zipfile(file := io.BytesIO(content)):
            require_size(sum(part.file_size for part in zipfile.ZipFile(file).infolist()), path)
        with CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
            chosen = _default(book, path) if sheet is None else _named(book, sheet, path)
            rows = chosen.to_python()
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path} is not a workbook that can be read ({error}). Save it as CSV, or again as "
            ".xlsx with no password."
        ) from None
    above = chosen.start[0] if chosen.start else 0
    return "\n" * above + "".join(csv_line(map(_spelled, row)) for row in rows)


def _default(book: Any, path: PathLike) -> Any:
    from python_calamine import SheetVisibleEnum

    names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    filled = [sheet for sheet in map(book.get_sheet_by_name, names) if sheet.start is not None]
    if not filled:
        raise InputError(f"{path} has only empty sheets. Give a table with one row for each run.")
    largest = max(sheet.height * sheet.width for sheet in filled)
    first = next(sheet for sheet in filled if sheet.height * sheet.width > _COVER * largest)
    if other := next((sheet for sheet in filled if sheet is not first), None):
        notice(
            f"{path}: the sheet {excerpt(first.name)} is read. Choose another with --sheet, or "
            f"as {path}:sheet={other.name}."
        )
    return first


def _named(book: Any, sheet: str | int, path: PathLike) -> Any:
    names = book.sheet_names
    known = {str(j): name for j, name in enumerate(names)}
    if isinstance(sheet, str):
        known |= {name.casefold(): name for name in names}
    if (name := known.get(str(sheet).casefold())) is None:
        raise InputError(f"{path} has no sheet '{sheet}'. {suggest(str(sheet), names)}")
    return book.get_sheet_by_name(name)


def _spelled(cell: object) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    text = f"{cell:.15g}" if isinstance(cell, float) else str(cell)
    return text.replace("\r\n", "\n").replace("\r", "\n")
