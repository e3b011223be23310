"""Sign matrices, and the named ones. Here +1 is true, as is usual in the study of sign rank."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from shiftlearn.core.bits import Array, as_array, as_rows, cube, seeded
from shiftlearn.core.errors import InputError
from shiftlearn.core.limits import require_range
from shiftlearn.core.registry import register
from shiftlearn.functions.base import BooleanFunction
from shiftlearn.functions.block_dnf import blocks
from shiftlearn.functions.truth_tables import tabulate

MAX_ENTRIES = 1 << 24
MAX_BLOCKS = 64
_MAX_WIDTH = 1 << 20


@dataclass(frozen=True)
class Family:
    """A matrix with m blocks of `width` bits, which can be bounded without listing it."""

    name: Literal["razborov-sherstov", "block-dnf"]
    m: int
    width: int


@dataclass(frozen=True, eq=False)
class SignMatrix:
    """Entries of +1 and -1, or a family whose entries may be too many to list, or both."""

    signs: Array | None
    family: Family | None = None

    @property
    def plain_family(self) -> dict[str, Any] | None:
        return asdict(self.family) if self.family else None


def require_entries(rows: int, columns: int) -> None:
    if rows * columns > MAX_ENTRIES:
        raise InputError(
            f"a matrix of {rows:,} by {columns:,} is past the limit of {MAX_ENTRIES:,} entries"
        )


def from_entries(entries: ArrayLike) -> SignMatrix:
    """Entries that are all +1 or -1, or all 1 or 0."""
    values = as_array(entries, "a sign matrix")
    if values.ndim != 2 or not values.size:
        raise InputError(f"a sign matrix needs rows and columns, but its shape is {values.shape}")
    require_entries(*values.shape)
    other = -1 if (values == -1).any() else 0
    if (bad := (values != 1) & (values != other)).any():
        row, column = np.unravel_index(bad.argmax(), bad.shape)
        raise InputError(
            f"the entry {values[row, column]} in row {row}, column {column} is no sign. "
            "Use only +1 and -1, or only 1 and 0."
        )
    return SignMatrix(_signs(values == 1))


def of_functions(
    functions: Sequence[BooleanFunction], points: ArrayLike | None = None
) -> SignMatrix:
    """One row for each function and one column for each point, or for every input."""
    if len(sizes := {function.d for function in functions}) != 1:
        raise InputError(
            f"a class needs functions with one number of inputs, not {sorted(sizes) or 'none'}"
        )
    d = sizes.pop()
    if points is None:
        read = np.unique(np.concatenate([function.reads() for function in functions]))
        if len(functions) << len(read) > MAX_ENTRIES:
            raise InputError(
                f"{len(functions):,} functions of {len(read)} inputs in all are past the limit of "
                f"{MAX_ENTRIES:,} entries"
            )
        return from_entries([tabulate(function, read) for function in functions])
    x = as_rows(points, d)
    require_entries(len(functions), len(x))
    return from_entries([function.evaluate(x) for function in functions])


@register("matrix")
def hadamard(*, n: int) -> SignMatrix:
    """Sylvester's n by n matrix: the class of all parities of log n bits."""
    index = _indices(n)
    if n & (n - 1):
        raise InputError(f"n must be a power of 2, not {n}")
    return SignMatrix(_signs(np.bitwise_count(index[:, None] & index) % 2 == 0))


@register("matrix")
def greater_than(*, n: int) -> SignMatrix:
    """+1 where the row's number is at least the column's."""
    return SignMatrix(_signs(_indices(n)[:, None] >= _indices(n)))


@register("matrix")
def identity(*, n: int) -> SignMatrix:
    """+1 on the diagonal and -1 elsewhere."""
    return SignMatrix(_signs(_indices(n)[:, None] == _indices(n)))


@register("matrix", "random")
def random_signs(*, n: int, seed: int = 0) -> SignMatrix:
    """Fair, independent signs."""
    return SignMatrix(_signs(seeded(seed, "matrix").random((len(_indices(n)), n)) < 0.5))


@register("matrix")
def planted(*, n: int, rank: int, seed: int = 0) -> SignMatrix:
    """The signs of a product of two Gaussian factors of that rank."""
    require_range("rank", rank, 1, len(_indices(n)))
    left, right = seeded(seed, "matrix").normal(size=(2, n, rank))
    return SignMatrix(_signs(left @ right.T > 0))


@register("matrix")
def razborov_sherstov(*, m: int, width: int | None = None) -> SignMatrix:
    """+1 where x and y have a common 1 in each of m blocks of `width` = m² bits."""
    family = block_family("razborov-sherstov", m, width)
    if m * family.width > 12:
        return SignMatrix(None, family)
    x = cube(m * family.width).astype(np.float32)
    meet = [x[:, block] @ x[:, block].T > 0 for block in blocks(m, family.width)]
    return SignMatrix(_signs(np.all(meet, axis=0)), family)


@register("matrix", "block-dnf")
def block_dnf_class(*, m: int, width: int | None = None) -> SignMatrix:
    """Every block DNF against every input. Its sign rank is the class's dimension complexity."""
    family = block_family("block-dnf", m, width)
    if m * family.width > 9:
        return SignMatrix(None, family)
    # A term requires an input to be 0, requires it to be 1, or leaves it free.
    holds = fails = np.ones((1, 1), dtype=bool)
    for _ in range(family.width):
        holds = np.kron(np.array([[1, 0], [0, 1], [1, 1]], dtype=bool), holds)
    for _ in range(m):
        fails = np.kron(~holds, fails)
    return SignMatrix(_signs(~fails), family)


def block_family(
    name: Literal["razborov-sherstov", "block-dnf"], m: int, width: int | None = None
) -> Family:
    require_range("m", m, 1, MAX_BLOCKS)
    width = m * m if width is None else width
    require_range("width", width, 1, _MAX_WIDTH)
    return Family(name, m, width)


def _indices(n: int) -> Array:
    require_range("n", n, 1)
    require_entries(n, n)
    return np.arange(n, dtype=np.int32)


def _signs(true: Array) -> Array:
    return np.where(true, np.int8(1), np.int8(-1))
