"""Finding the few inputs that matter to a function that reads many, by evaluating it.

Oracles need this search's bound on the uniform mass that it can miss, and its early exit.
`analysis.relevance` has neither, and hunts for inputs that matter only rarely.
"""

import numpy as np

from shiftlearn.core.bits import Array, Rng
from shiftlearn.functions.base import BooleanFunction
from shiftlearn.functions.parity import Parity

PROBES = 1 << 16


def inputs_that_matter(function: BooleanFunction, rng: Rng, most: int) -> Array | None:
    """The sorted inputs that were seen to matter, or None if there are more than `most`.

    Two random rows that agree on the inputs found so far, and differ in label, hold one more, and
    bisecting between them finds it. The search ends when `PROBES` such pairs all agree.
    """
    if isinstance(function, Parity):
        return function.inputs if len(function.inputs) <= most else None
    found: list[int] = []
    agreed = 0
    while agreed < PROBES:
        count = min(max(agreed, 64), max(64, (1 << 22) // function.d))
        a, b = rng.integers(2, size=(2, count, function.d), dtype=np.uint8)
        b[:, found] = a[:, found]
        labels = function.evaluate(a)
        differing = np.flatnonzero(labels != function.evaluate(b))
        if not len(differing):
            agreed += count
            continue
        if len(found) == most:
            return None
        row, low, high = differing[0], 0, function.d
        while high - low > 1:
            middle = (low + high) // 2
            hybrid = np.concatenate([b[row, :middle], a[row, middle:]])
            same = function.evaluate(hybrid[None])[0] == labels[row]
            low, high = (middle, high) if same else (low, middle)
        # Only a function that is not deterministic can point at the same input twice.
        if low in found:
            return None
        found.append(low)
        agreed = 0
    return np.array(sorted(found), dtype=np.int64)
