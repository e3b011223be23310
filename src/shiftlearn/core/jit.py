"""The one way in which Numba kernels are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from shiftlearn.core.kernel_cache import KernelCache
from shiftlearn.core.progress import on_compiling

F = TypeVar("F", bound=Callable[..., Any])


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, _: object) -> None:
        for announce in on_compiling:
            announce()

    def on_end(self, _: object) -> None:
        """Only the start is news."""


event.register("numba:compile", _Announcer())


def kernel(function: F) -> F:
    """Compile on first use, release the GIL, and cache the machine code on disk."""
    return _compiled(function)


def lean_kernel(function: F) -> F:
    """A kernel that allocates nothing, and so need not count references to its arrays."""
    return _compiled(function, _nrt=False)


def inline(function: F) -> F:
    """A helper that is compiled into the kernels that call it."""
    return cast(F, numba.njit(inline="always", error_model="numpy")(function))


def _compiled(function: F, **options: bool) -> F:
    dispatcher = numba.njit(nogil=True, error_model="numpy", **options)(function)
    with suppress(RuntimeError, OSError):  # no folder for the cache is writable
        dispatcher._cache = KernelCache(function)
    return cast(F, dispatcher)
