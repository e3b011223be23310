"""The one way in which Numba kernels are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from shiftlearn.core.kernel_cache import KernelCache
from shiftlearn.core.progress import on_compiling

F = TypeVar("F", bound=Callable[..., Any])

_ONLY_FOR_KERNELS = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}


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
    return _compiled(function, _nrt=False, no_cfunc_wrapper=True)


def inner_kernel(function: F) -> F:
    """A lean kernel that only kernels call. Leaving out Python's entry to it saves compiling."""
    return _without_literals(_compiled(function, **_ONLY_FOR_KERNELS))


def helper(function: F) -> F:
    """As `inline`, but inlined by LLVM. One that has many calls compiles faster so."""
    inlined = numba.njit(forceinline=True, error_model="numpy", **_ONLY_FOR_KERNELS)(function)
    return _without_literals(cast(F, inlined))


def inline(function: F) -> F:
    """A helper that is compiled into the kernels that call it."""
    return cast(F, numba.njit(inline="always", error_model="numpy")(function))


def _without_literals(dispatcher: F) -> F:
    """Numba would compile a function again for each constant that it is called with."""
    template = dispatcher.get_call_template  # type: ignore[attr-defined]
    vars(dispatcher)["get_call_template"] = lambda args, kwargs: template(
        tuple(map(numba.types.unliteral, args)), kwargs
    )
    return dispatcher


def _compiled(function: F, **options: bool) -> F:
    dispatcher = numba.njit(nogil=True, error_model="numpy", **options)(function)
    with suppress(RuntimeError, OSError):  # no folder for the cache is writable
        dispatcher._cache = KernelCache(function)
    return cast(F, dispatcher)
