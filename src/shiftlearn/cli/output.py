"""Printing. Results go to stdout and all else to stderr; users' text is never markup."""

import json
import re
import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any, TextIO

_results: ContextVar[TextIO | None] = ContextVar("results", default=None)
_PIPE_COLUMNS, _WIDEST_PARAGRAPH, _LONGEST_UNBROKEN = 200, 100, 36
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


@contextmanager
def results_to(stream: TextIO) -> Iterator[None]:
    token = _results.set(stream)
    try:
        yield
    finally:
        _results.reset(token)


def printable(text: str, stream: TextIO | None = None) -> str:
    """Spell out the characters that a terminal would obey, or that `stream` cannot encode."""
    encoding = (stream or sys.stderr).encoding or "utf-8"
    inert = _CONTROL.sub(lambda match: ascii(match.group())[1:-1], text)
    return inert.encode(encoding, "backslashreplace").decode(encoding)


def say(text: str = "") -> None:
    """A line of results."""
    _write(_results.get() or sys.stdout, text)


def say_unbroken(text: str) -> None:
    """A line to be pasted, which must not be wrapped."""
    _write(_results.get() or sys.stdout, text, wrap=False)


def tell(text: str) -> None:
    """A line of progress, a notice or an error."""
    with suppress(OSError):  # work must not be lost for want of a place to report on it
        _write(sys.stderr, text)


def say_json(document: dict[str, Any]) -> None:
    _write(_results.get() or sys.stdout, json.dumps(document, allow_nan=False), wrap=False)


def say_indented(first: str, text: str, indent: int) -> None:
    """A paragraph whose first line starts with `first`, and whose others are indented."""
    stream = _results.get() or sys.stdout
    width = min(_columns(stream), _WIDEST_PARAGRAPH) - indent
    for number, line in enumerate(_wrapped(printable(text, stream), width)):
        say(f"{'' if number else first:<{indent}}{line}")


def say_table(
    header: Sequence[str], rows: Iterable[Sequence[object]], dispensable: Sequence[str] = ()
) -> None:
    """The `dispensable` columns go, one by one, while the table is wider than the terminal."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    stream, shown = _results.get() or sys.stdout, list(range(len(header)))
    lines = [[printable(str(cell), stream) for cell in row] for row in (header, *rows)]
    # A name that is broken over two lines cannot be copied, so the table may outgrow the terminal.
    least = [
        min(max(map(len, " ".join(column).split()), default=0), _LONGEST_UNBROKEN)
        for column in zip(*lines, strict=True)
    ]
    for title in dispensable:
        if sum(max(len(line[j]) for line in lines) + 2 for j in shown) - 2 > _columns(stream):
            shown = [j for j in shown if header[j] != title]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for j in shown:
        table.add_column(Text(lines[0][j]), overflow="fold", min_width=least[j])
    for line in lines[1:]:
        table.add_row(*(Text(line[j]) for j in shown))
    Console(file=stream, width=_columns(stream)).print(table, crop=False)


def _columns(stream: TextIO) -> int:
    return shutil.get_terminal_size().columns if stream.isatty() else _PIPE_COLUMNS


def _wrapped(text: str, width: int) -> list[str]:
    return textwrap.wrap(text, max(width, 20), break_long_words=False, break_on_hyphens=False)


def _write(stream: TextIO, text: str, wrap: bool = True) -> None:
    safe = printable(text, stream)
    if wrap and stream.isatty():
        safe = "\n".join("\n".join(_wrapped(line, _columns(stream))) for line in safe.split("\n"))
    print(safe, file=stream, flush=True)
