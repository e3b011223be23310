"""The one way in which Numba kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile on first use, release the GIL, and cache the machine code on disk."""
    options = {"nogil": True, "error_model": "numpy"}
    try:
        return cast(F, numba.njit(cache=True, **options)(function))
    except RuntimeError:
        # Neither the install nor the user's cache folder is writable.
        return cast(F, numba.njit(**options)(function))


def inline(function: F) -> F:
    """A helper that is compiled into the kernels that call it.

    Numba's cache watches only a kernel's own file, so keep the two in one module.
    """
    return cast(F, numba.njit(inline="always", error_model="numpy")(function))
