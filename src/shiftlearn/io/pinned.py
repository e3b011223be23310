"""Files held in memory, so that work reads what was hashed, whatever happens on disk."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

from shiftlearn.core.atomic import PathLike

_contents: ContextVar[Mapping[str, bytes] | None] = ContextVar("contents", default=None)


@contextmanager
def pinned(contents: Mapping[str, bytes]) -> Iterator[None]:
    """In this thread, reading one of these paths gives this content."""
    token = _contents.set({os.path.normpath(path): content for path, content in contents.items()})
    try:
        yield
    finally:
        _contents.reset(token)


def pinned_content(path: PathLike) -> bytes | None:
    return (_contents.get() or {}).get(os.path.normpath(path))
