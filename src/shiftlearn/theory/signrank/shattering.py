"""A lower bound: if k columns show every sign pattern or its negation, the sign rank is ≥ k."""

import numpy as np

from shiftlearn.core.bits import Array, Rng
from shiftlearn.core.jit import kernel
from shiftlearn.theory.signrank.core import Core
from shiftlearn.theory.signrank.effort import Bound, Deadline

_WORK = 4 * 10**8  # entries read in a search that fails
_CALL_COST = 20_000
_STARTS = 40


def shattering_bound(core: Core, upper: int, effort: int, rng: Rng, deadline: Deadline) -> Bound:
    best = Bound("lower", 1, "shattering", {"axis": "columns", "indices": [0]})
    for axis, lines, copies in core.views():
        bits = np.ascontiguousarray(lines > 0).view(np.uint8)
        while best.value < min(upper, len(bits)) and 1 << best.value <= bits.shape[1]:
            if not (found := _find(bits, best.value + 1, effort, rng, deadline)):
                break
            indices = sorted(copies.kept[found].tolist())
            best = Bound("lower", len(found), "shattering", {"axis": axis, "indices": indices})
    return best


def _find(bits: Array, size: int, effort: int, rng: Rng, deadline: Deadline) -> list[int] | None:
    """Depth-first search from several first lines, the most nearly constant ones first."""
    lopsided = np.argsort(-np.abs(bits.mean(axis=1) - 0.5), kind="stable")
    firsts = [*lopsided[:4], *rng.permutation(lopsided[4:])][: _STARTS * effort]
    for first in firsts:
        if deadline.passed():
            break
        # Relative to the first line, the others must be shattered in the ordinary sense.
        search = _Search(bits ^ bits[first], _WORK * effort // len(firsts), deadline)
        others = search.extend(
            np.zeros(bits.shape[1], np.int64), rng.permutation(len(bits)), 0, size - 1
        )
        if others is not None:
            return [int(first), *others]
    return None


class _Search:
    def __init__(self, bits: Array, work: int, deadline: Deadline) -> None:
        self._bits, self._deadline = bits, deadline
        self._work = max(work, 4 * bits.size)

    def extend(self, cells: Array, candidates: Array, depth: int, size: int) -> list[int] | None:
        """More lines that split every cell. The depth is at most the logarithm of a length."""
        if depth == size:
            return []
        self._work -= len(candidates) * len(cells) + _CALL_COST
        smallest = _smallest_parts(self._bits, candidates, cells, 1 << depth)
        # Each part must have room for all the splits that are still to come.
        viable = np.flatnonzero(smallest >= 1 << (size - depth - 1))
        ranked = candidates[viable[np.argsort(-smallest[viable], kind="stable")]]
        for place in range(len(ranked) - (size - depth) + 1):
            if (place and self._work < 0) or self._deadline.passed():
                break
            line = int(ranked[place])
            rest = self.extend(2 * cells + self._bits[line], ranked[place + 1 :], depth + 1, size)
            if rest is not None:
                return [line, *rest]
        return None


@kernel
def _smallest_parts(bits: Array, candidates: Array, cells: Array, count: int) -> Array:
    smallest = np.empty(len(candidates), dtype=np.int64)
    parts = np.empty(2 * count, dtype=np.int64)
    for c in range(len(candidates)):
        line = bits[candidates[c]]
        parts[:] = 0
        for i in range(len(cells)):
            parts[np.uint64(2 * cells[i] + line[i])] += 1
        smallest[c] = parts.min()
    return smallest
