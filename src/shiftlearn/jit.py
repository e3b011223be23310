"""The one way in which Numba kernels are compiled."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from shiftlearn.progress import on_compiling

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
    """A helper that is compiled into the kernels that call it.

    Numba's cache watches only a kernel's own file: clear it after changing a helper in another.
    """
    return cast(F, numba.njit(inline="always", error_model="numpy")(function))


def _compiled(function: F, **options: bool) -> F:
    jit = partial(numba.njit, nogil=True, error_model="numpy", **options)
    try:
        return cast(F, jit(cache=True)(function))
    except RuntimeError:
        # Neither the install nor the user's cache folder is writable.
        return cast(F, jit()(function))
