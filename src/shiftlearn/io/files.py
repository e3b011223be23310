"""Reading users' files within the size limit, and our own versioned JSON."""

import codecs
import gzip
import io
import json
import math
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

# It unpacks a gzip bomb some twenty times faster than gzip does, and so refuses it sooner.
from zlib_ng import gzip_ng, zlib_ng

from shiftlearn.core.atomic import PathLike, write_bytes
from shiftlearn.core.errors import InputError
from shiftlearn.core.limits import MAX_FILE_BYTES

_BLOCK = 1 << 20
_DEFLATE_RATIO = 1032  # the most that one byte of gzip can expand to
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def read_bytes(path: PathLike) -> bytes:
    """A file's content, unpacked if it is gzipped."""
    content = io.BytesIO()
    content.writelines(read_blocks(path))
    return content.getvalue()


def read_text(path: PathLike) -> str:
    return "".join(decoded(read_blocks(path)))


def read_json(path: PathLike) -> Any:
    content = read_bytes(path)
    try:
        return json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}. Save it again.") from None


def read_blocks(path: PathLike) -> Iterator[bytes]:
    """`read_bytes`, a megabyte at a time."""
    try:
        with Path(path).open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            _require_size(size, path)
            if file.peek(2)[:2] != b"\x1f\x8b":
                yield from _within_limit(file, path)
                return
            if size * _DEFLATE_RATIO > MAX_FILE_BYTES:
                _measure_gzip(file, size, path)
            yield from _within_limit(_unpacked(file), path)
    except (gzip.BadGzipFile, EOFError, zlib_ng.error) as error:  # type: ignore[misc]
        raise InputError(f"{path} is a damaged gzip file ({error}). Fetch it again.") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. Check the path.") from None


def decoded(blocks: Iterable[bytes]) -> Iterator[str]:
    """Text from UTF-8, UTF-16, UTF-32 or Windows-1252, with every line end as a newline."""
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    decoder, rest = None, iter(blocks)
    for block in rest:
        if decoder is None and not block.isascii():
            block += next(rest, b"")
            decoder = codecs.getincrementaldecoder(_encoding(block))("replace")
        yield newlines.decode(decoder.decode(block) if decoder else block.decode())
    yield newlines.decode(decoder.decode(b"", final=True) if decoder else "", final=True)


def ending(path: PathLike) -> str:
    """The suffix that names a file's format: .blif for adder.BLIF.gz."""
    return Path(os.fspath(path).lower().removesuffix(".gz")).suffix


def at_line(path: PathLike, line: int, message: str) -> InputError:
    return InputError(f"{path}, line {line}: {message}")


def excerpt(text: str) -> str:
    """A user's text, quoted and short enough for a message."""
    return repr(text if len(text) <= 60 else f"{text[:57]}...")


def _encoding(block: bytes) -> str:
    import charset_normalizer

    if len(block) == 2 * _BLOCK and b"\0" not in block:
        block = block.rstrip(bytes(range(128, 256)))  # it may end inside a character
    best = charset_normalizer.from_bytes(
        block, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    ).best()
    return "utf_8_sig" if best is None or best.encoding == "utf_8" else best.encoding


def _measure_gzip(file: io.BufferedReader, size: int, path: PathLike) -> None:
    """Refuse a file that would unpack past the limit, without keeping any of it."""
    # The trailer gives the size modulo 4 GiB, and only for the last member: a lower bound.
    file.seek(-4, os.SEEK_END)
    if MAX_FILE_BYTES < int.from_bytes(file.read(4), "little") <= size * _DEFLATE_RATIO:
        raise InputError(
            f"{path} unpacks past the limit of 1 GiB for an input file, or was cut short"
        )
    file.seek(0)
    for _ in _within_limit(_unpacked(file), path):
        pass
    file.seek(0)


def _unpacked(file: io.BufferedReader) -> io.BufferedIOBase:
    return gzip_ng.GzipFile(fileobj=file)  # type: ignore[no-untyped-call]


def _within_limit(source: io.BufferedIOBase, path: PathLike) -> Iterator[bytes]:
    size = 0
    while block := source.read(_BLOCK):
        size += len(block)
        _require_size(size, path)
        yield block


def _require_size(size: int, path: PathLike) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(f"{path} is past the limit of 1 GiB for an input file")


def write_document(path: PathLike, kind: str, version: int, body: dict[str, Any]) -> None:
    """Write JSON that says which format and version it is, one top-level key a line."""
    document = {"format": f"shiftlearn-{kind}", "version": version, **body}
    lines = (f" {json.dumps(k)}: {json.dumps(v, allow_nan=False)}" for k, v in document.items())
    write_bytes(path, ("{\n" + ",\n".join(lines) + "\n}\n").encode())


def read_document(path: PathLike, kind: str, version: int) -> dict[str, Any]:
    """Read what `write_document` wrote, at any version up to `version`."""
    return checked_document(read_json(path), path, kind, version)


def checked_document(document: Any, path: PathLike, kind: str, version: int) -> dict[str, Any]:
    found = document.get("format") if isinstance(document, dict) else None
    if found != f"shiftlearn-{kind}":
        hint = f"its format is {found!r}" if found else "it names no format"
        raise InputError(f"{path} is not a {kind} that shiftlearn saved: {hint}")
    if type(document.get("version")) is not int or document["version"] < 1:
        raise InputError(f"{path} is damaged: its version must be a whole number. Save it again.")
    if document["version"] > version:
        raise InputError(
            f"{path} has format version {document['version']}, and this shiftlearn reads "
            f"up to {version}. Upgrade shiftlearn."
        )
    return dict(document)
