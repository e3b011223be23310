"""Checking the counts that a circuit file states, before anything is allocated for them."""

from collections.abc import Callable

from shiftlearn.core.atomic import PathLike
from shiftlearn.core.errors import InputError, at_line, excerpt


def whole_number(word: str, path: PathLike, line: int) -> int:
    if not (word.isascii() and word.isdigit() and len(word) <= 18):
        raise at_line(path, line, f"expected a whole number below 10^18, not {excerpt(word)}")
    return int(word)


def within(limit: Callable[[int], None], count: int, path: PathLike, line: int) -> None:
    """Apply a check from `limits`, adding the place. Any circuit may have none of a thing."""
    try:
        if count:
            limit(count)
    except InputError as error:
        raise at_line(path, line, str(error)) from None
