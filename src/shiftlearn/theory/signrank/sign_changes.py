"""An upper bound: if no row changes sign more than s times, the sign rank is at most s + 1.

The columns may be put in any order (Alon, Moran and Yehudayoff).
"""

import numpy as np

from shiftlearn.core.bits import Array, Rng
from shiftlearn.core.jit import kernel
from shiftlearn.theory.signrank.core import Core
from shiftlearn.theory.signrank.effort import Bound, Deadline

_GROWTH = 1.5  # a row weighs this much more for each change of sign that it has
_STAGES = 20
_STAGE_WORK = 10**7
_WORTH_TURNING = 4


def sign_changes_bound(core: Core, lower: int, effort: int, rng: Rng, deadline: Deadline) -> Bound:
    bounds = []
    views = core.views()
    for axis, lines, copies in views:
        if len(lines) > _WORTH_TURNING * len(views[0][1]):
            continue
        order = _best_order(np.ascontiguousarray(lines), lower - 1, effort, rng, deadline)
        # Each copy goes beside its original, with the original's signs.
        whole = np.argsort(np.argsort(order)[copies.source], kind="stable")
        witness = {
            "axis": axis,
            "order": whole.tolist(),
            "negated": np.flatnonzero(copies.signs < 0).tolist(),
        }
        bounds.append(
            Bound("upper", int(_changes(lines[order]).max()) + 1, "sign-changes", witness)
        )
    return min(bounds, key=lambda bound: bound.value)


def _changes(lines: Array) -> Array:
    return np.asarray((lines[1:] != lines[:-1]).sum(axis=0))


def _best_order(lines: Array, enough: int, effort: int, rng: Rng, deadline: Deadline) -> Array:
    best = np.arange(len(lines))
    if _changes(lines).max() <= enough or deadline.passed():
        return best
    order = _greedy_order(lines, deadline)
    best = min(best, order.copy(), key=lambda o: int(_changes(lines[o]).max()))
    least = int(_changes(lines[best]).max())
    moves = min(_STAGE_WORK // lines.shape[1] + 1, 20 * len(lines) ** 2)
    for heat in np.geomspace(1, 0.01, _STAGES * effort) / len(lines):
        if least <= enough or deadline.passed():
            break
        cuts = np.sort(rng.integers(len(lines), size=(moves, 2)), axis=1)
        allowed = np.exp(heat * rng.exponential(size=moves))
        least = _anneal(lines, order, _changes(lines[order]), cuts, allowed, best, least)
    return best


def _greedy_order(lines: Array, deadline: Deadline) -> Array:
    """From an outlying line, always step to the one that crosses the least weight."""
    values = lines.astype(np.float32)
    weights = np.ones(lines.shape[1], dtype=np.float32)
    order = [int((values @ values[0]).argmin())]
    free = np.arange(len(lines)) != order[0]
    while free.any() and not deadline.passed():
        step = int(np.where(free, values @ (weights * values[order[-1]]), -np.inf).argmax())
        weights[lines[step] != lines[order[-1]]] *= _GROWTH
        weights = np.maximum(weights / weights.max(), 1e-20)
        order.append(step)
        free[step] = False
    return np.append(order, np.flatnonzero(free))


@kernel
def _anneal(
    lines: Array, order: Array, changes: Array, cuts: Array, allowed: Array, best: Array, least: int
) -> int:
    """Reverse stretches of the order, where the total weight grows by at most `allowed`."""
    factor = _GROWTH ** np.arange(-2.0, 3.0)
    weights = _GROWTH ** (changes - changes.max() + 0.0)
    total, last = weights.sum(), len(order) - 1
    delta = np.empty(len(changes), dtype=np.int8)
    for move in range(len(cuts)):
        i, j = cuts[move, 0], cuts[move, 1]
        start, end = lines[order[i]], lines[order[j]]
        before, after = lines[order[max(i - 1, 0)]], lines[order[min(j + 1, last)]]
        has_before, has_after = int(i > 0), int(j < last)
        proposed = 0.0
        for r in range(len(changes)):
            step = (has_before * before[r] - has_after * after[r]) * (start[r] - end[r]) >> 1
            delta[r] = step
            proposed += weights[r] * factor[np.uint64(step + 2)]
        if proposed > total * allowed[move]:
            continue
        total, most = proposed, 0
        for r in range(len(changes)):
            changes[r] += delta[r]
            weights[r] *= factor[delta[r] + 2]
            most = max(most, changes[r])
        while i < j:
            order[i], order[j] = order[j], order[i]
            i, j = i + 1, j - 1
        if most < least:
            least = most
            for place in range(len(order)):
                best[place] = order[place]
    return least
