"""Writing files whole or not at all."""

import errno
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from shiftlearn.core.errors import InputError, ShiftlearnError

PathLike = str | os.PathLike[str]


@contextmanager
def atomic_writer(path: PathLike) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is complete and on disk."""
    final = Path(path)
    try:
        if final.is_char_device() or final.is_fifo():  # /dev/null must not be replaced
            with final.open("wb") as file:
                yield file
            return
        final = Path(os.path.realpath(final))  # a link is written through, and stays a link
        partial = final.parent / f".{secrets.token_hex(8)}.partial"
        final.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(final)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO):
            raise ShiftlearnError(f"cannot write {path}: {error.strerror}. Free space.") from None
        raise InputError(f"cannot write {path}: {error.strerror}. Choose another path.") from None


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


def write_bytes(path: PathLike, content: bytes) -> None:
    with atomic_writer(path) as file:
        file.write(content)
