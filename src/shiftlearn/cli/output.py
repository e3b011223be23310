"""Printing. Results go to stdout and all else to stderr; users' text is never markup."""

import json
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TextIO

_results: ContextVar[TextIO | None] = ContextVar("results", default=None)
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


@contextmanager
def results_to(stream: TextIO) -> Iterator[None]:
    token = _results.set(stream)
    try:
        yield
    finally:
        _results.reset(token)


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey."""
    return _CONTROL.sub(lambda match: ascii(match.group())[1:-1], text)


def say(text: str = "") -> None:
    """A line of results."""
    _write(_results.get() or sys.stdout, text)


def tell(text: str) -> None:
    """A line of progress, a notice or an error."""
    _write(sys.stderr, text)


def say_json(document: dict[str, Any]) -> None:
    say(json.dumps(document, allow_nan=False))


def say_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for title in header:
        table.add_column(Text(printable(title)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(str(cell))) for cell in row))
    stream = _results.get() or sys.stdout
    Console(file=stream, width=None if stream.isatty() else 200).print(table)


def _write(stream: TextIO, text: str) -> None:
    encoding = stream.encoding or "utf-8"
    safe = printable(text).encode(encoding, "backslashreplace").decode(encoding)
    print(safe, file=stream, flush=True)
