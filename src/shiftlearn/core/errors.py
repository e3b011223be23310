"""Exception and warning types."""

import difflib
import os
import warnings
from collections.abc import Iterable


class ShiftlearnError(Exception):
    """A failure while running. The command line exits with 1."""


class InputError(ShiftlearnError, ValueError):
    """Bad input. The message names the cause, the place and the remedy; the exit code is 2."""


class ShiftlearnWarning(UserWarning):
    """Something that the user should know, though the work goes on."""


def notice(message: str) -> None:
    """Tell the user something: a warning in Python, a line on stderr in the CLI."""
    warnings.warn(message, ShiftlearnWarning, stacklevel=3)


def at_line(path: str | os.PathLike[str], line: int, message: str) -> InputError:
    return InputError(f"{path}, line {line}: {message}")


def excerpt(text: str) -> str:
    """A user's text, quoted and short enough for a message."""
    return repr(text if len(text) <= 60 else f"{text[:57]}...")


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the valid words nearest to `word`."""
    valid = list(choices)
    if near := difflib.get_close_matches(word, valid[:10_000], n=3, cutoff=0.55):
        return f"Did you mean {' or '.join(near)}?"
    if not valid:
        return "There are none to choose from."
    return f"Choose from {', '.join(valid[:24])}{', ...' if len(valid) > 24 else '.'}"


def missing_extra(feature: str, extra: str) -> InputError:
    """The error for a feature whose optional dependency is not installed."""
    from importlib.metadata import requires

    lines = (line.partition(";") for line in requires("shiftlearn") or ())
    packages = " ".join(f'"{name.strip()}"' for name, _, marker in lines if extra in marker)
    return InputError(f"{feature} needs the '{extra}' extra. Run: pip install {packages}")
