"""Rows that show every pattern on every k inputs."""

import math
from functools import lru_cache
from itertools import count

import numpy as np

from shiftlearn.core.bits import Array, Bits, cube, seeded
from shiftlearn.core.jit import kernel
from shiftlearn.core.limits import require_memory

_MISS = 0.01
_CHECKABLE_PATTERNS = 1e8


def universal_size(d: int, k: int) -> float:
    """The rows that `universal_set` needs: O(k 2^k log d), or the whole cube if that is less."""
    random_rows = 2.0 ** min(k, 200) * (_log_patterns(d, k) - math.log(_MISS))
    return float(math.ceil(min(random_rows, 2.0 ** min(d, 300))))


def is_checked(d: int, k: int) -> bool:
    """Whether `universal_set` is certain to be universal, rather than 99% likely."""
    return _log_patterns(d, k) <= math.log(_CHECKABLE_PATTERNS) or _is_cube(d, k)


@lru_cache(maxsize=4)
def universal_set(d: int, k: int) -> Bits:
    """The same rows on every call: the first of a fixed pseudo-random series to pass the check."""
    size = universal_size(d, k)
    require_memory(2 * size * d, f"a set of {size:.2g} rows that shows every pattern on {k} inputs")
    if _is_cube(d, k):
        return cube(d)
    series = (
        seeded(attempt, "universal").integers(2, size=(int(size), d), dtype=np.uint8)
        for attempt in count()
    )
    return next(rows for rows in series if not is_checked(d, k) or is_universal(rows, k))


def is_universal(rows: Bits, k: int) -> bool:
    # Repeating the last row fills the last word without adding a pattern.
    padded = np.pad(rows, ((0, -len(rows) % 64), (0, 0)), mode="edge")
    columns = np.ascontiguousarray(np.packbits(padded, axis=0).T).view(np.uint64)
    return k == 0 or _shows_every_pattern(columns, k)


def _is_cube(d: int, k: int) -> bool:
    return d < 300 and universal_size(d, k) == 2.0**d


def _log_patterns(d: int, k: int) -> float:
    return math.lgamma(d + 1) - math.lgamma(k + 1) - math.lgamma(d - k + 1) + k * math.log(2)


@kernel
def _shows_every_pattern(columns: Array, k: int) -> bool:
    """Walks the sets of k - 1 literals, keeping the rows that match as a bitset."""
    d, words = columns.shape
    matching = np.full((k, words), ~np.uint64(0))
    literal = np.zeros(k, dtype=np.int64)
    depth = 0
    while depth >= 0:
        if depth == k - 1:
            for i in range(literal[depth] >> 1, d):
                ones = zeros = np.uint64(0)
                for w in range(words):
                    ones |= matching[depth, w] & columns[i, w]
                    zeros |= matching[depth, w] & ~columns[i, w]
                    if ones and zeros:
                        break
                if not (ones and zeros):
                    return False
            depth -= 1
        elif literal[depth] >> 1 > d - k + depth:
            depth -= 1
        else:
            i, flip = literal[depth] >> 1, np.uint64(0) - np.uint64(literal[depth] & 1)
            for w in range(words):
                matching[depth + 1, w] = matching[depth, w] & (columns[i, w] ^ flip)
            literal[depth] += 1
            depth += 1
            literal[depth] = 2 * i + 2
    return True
