"""The append-only record of finished runs, from which labelling resumes."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from shiftlearn.core.errors import InputError
from shiftlearn.io.files import checked_document

VERSION = 1
_HEADER = json.dumps({"format": "shiftlearn-run-log", "version": VERSION}).encode() + b"\n"
_SECONDS_TO_WAIT = 3  # for the workers of a killed runner to finish


@dataclass(frozen=True)
class Run:
    status: int | None  # None for a timeout, and negative for a signal
    output: str = ""

    @staticmethod
    def of(entry: dict[str, Any]) -> "Run":
        status = entry["status"]
        return Run(None if status is None else int(status), str(entry.get("output", "")))


@contextmanager
def open_log(path: Path, restart: bool = False) -> Iterator[tuple[int, dict[str, Run]]]:
    """A locked descriptor to append to, and the latest run of each row so far."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        file = path.open("a+b", buffering=0)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}. Choose another -o.") from None
    with file:
        _lock(file, path)
        file.seek(0)
        content = file.read()
        if restart or _HEADER.startswith(content):
            file.truncate(0)
            file.write(content := _HEADER)
        runs = _parse(content, path)
        if not content.endswith(b"\n"):
            file.write(b"\n")
        yield file.fileno(), runs


def _parse(content: bytes, path: Path) -> dict[str, Run]:
    first, *lines = content.split(b"\n")
    header = None
    with suppress(ValueError, RecursionError):
        header = json.loads(first)
    checked_document(header, path, "run-log", VERSION)
    runs = {}
    for line in lines:
        # A line that a crash cut short is a run to repeat.
        with suppress(ValueError, KeyError, TypeError, OverflowError, RecursionError):
            entry = json.loads(line)
            runs[entry["row"]] = Run.of(entry)
    return runs


def _lock(file: BinaryIO, path: Path) -> None:
    import fcntl

    deadline = time.monotonic() + _SECONDS_TO_WAIT
    while time.monotonic() < deadline:
        with suppress(BlockingIOError):
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return
        time.sleep(0.05)
    raise InputError(f"another 'shiftlearn label' is using {path}. Wait, or choose another -o.")
