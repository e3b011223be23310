"""A list of input names, one a line."""

from shiftlearn.core.atomic import PathLike
from shiftlearn.core.limits import MAX_INPUTS
from shiftlearn.core.tables.words import trimmed
from shiftlearn.io.files import at_line, excerpt, read_text


def read_names(path: PathLike) -> tuple[str, ...]:
    """Blank lines and lines that start with # are skipped."""
    lines: dict[str, int] = {}
    for line, written in enumerate(read_text(path).split("\n"), 1):
        if not (name := trimmed(written)) or name.startswith("#"):
            continue
        if "\0" in name:
            raise at_line(path, line, "this is not text. Save the names in UTF-8, one a line.")
        if name in lines:
            raise at_line(path, line, f"{excerpt(name)} is also on line {lines[name]}. Keep one.")
        if len(lines) == MAX_INPUTS:
            raise at_line(path, line, f"the list is past the limit of {MAX_INPUTS:,} inputs")
        lines[name] = line
    if not lines:
        raise at_line(path, 1, "the file has no names. Write one a line.")
    return tuple(lines)
