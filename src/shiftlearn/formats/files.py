"""Reading users' files within the size limit, and writing files atomically."""

import errno
import gzip
import json
import os
import secrets
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from shiftlearn.errors import InputError, ShiftlearnError
from shiftlearn.limits import MAX_FILE_BYTES

PathLike = str | os.PathLike[str]


def read_bytes(path: PathLike) -> bytes:
    """A file's content, unpacked if it is gzipped."""
    try:
        with Path(path).open("rb") as file:
            if os.fstat(file.fileno()).st_size <= MAX_FILE_BYTES:
                source = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
                if len(content := source.read(MAX_FILE_BYTES + 1)) <= MAX_FILE_BYTES:
                    return content
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is a damaged gzip file ({error}). Fetch it again.") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. Check the path.") from None
    raise InputError(f"{path} is past the limit of 1 GiB for an input file")


@contextmanager
def atomic_writer(path: PathLike) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is complete and on disk."""
    final = Path(path)
    partial = final.parent / f".{secrets.token_hex(8)}.partial"
    try:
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


def write_bytes(path: PathLike, content: bytes) -> None:
    with atomic_writer(path) as file:
        file.write(content)


def write_document(path: PathLike, kind: str, version: int, body: dict[str, Any]) -> None:
    """Write JSON that says which format and version it is, one top-level key a line."""
    document = {"format": f"shiftlearn-{kind}", "version": version, **body}
    lines = (f" {json.dumps(k)}: {json.dumps(v, allow_nan=False)}" for k, v in document.items())
    write_bytes(path, ("{\n" + ",\n".join(lines) + "\n}\n").encode())


def read_document(path: PathLike, kind: str, version: int) -> dict[str, Any]:
    """Read what `write_document` wrote, at any version up to `version`."""
    content = read_bytes(path)
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}. Save it again.") from None
    return checked_document(document, path, kind, version)


def checked_document(document: Any, path: PathLike, kind: str, version: int) -> dict[str, Any]:
    found = document.get("format") if isinstance(document, dict) else None
    if found != f"shiftlearn-{kind}":
        hint = f"its format is {found!r}" if found else "it names no format"
        raise InputError(f"{path} is not a {kind} that shiftlearn saved: {hint}")
    if document.get("version") not in range(1, version + 1):
        raise InputError(
            f"{path} has format version {document.get('version')!r}, and this shiftlearn reads "
            f"up to {version}. Upgrade shiftlearn."
        )
    return dict(document)
