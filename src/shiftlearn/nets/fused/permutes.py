"""A faster backward pass for processors with AVX-512, whose look-ups stay in registers.

The gradient of a unit's weight on input j is the sum of slope * sign_j over the rows where the
unit was active. Over five rows that sum has 32 possible values, which fill two vectors and are the
same for every tile. Each lane picks its own with one permutation, so no tile builds a table.
"""

from typing import Any

import numpy as np

from shiftlearn.bits import Array, cube
from shiftlearn.jit import inline, lean_kernel
from shiftlearn.nets.fused.indexing import TABLE, Index
from shiftlearn.nets.fused.tables import Scratch, tabulate
from shiftlearn.nets.fused.update import Rule, descend
from shiftlearn.nets.fused.vectors import LANES, keep, load, load_four, permute, splat, store

ROWS = 5
TILES = 4
# Three tables a group: the fifth row inactive, active with sign +1, and active with sign -1.
GROUP = 3 * TABLE
_LANE_BITS = np.ascontiguousarray(cube(4).T, dtype=np.float32)


@lean_kernel
def tabulate_slopes(index: Index, work: Scratch, tables: Array) -> None:
    """Entry i is for an input with the bits i on four rows; lane k for a unit active on rows k."""
    bits = load_four(_LANE_BITS, 0, LANES)
    for g in range(len(index.by_input)):
        slope = work.slopes[ROWS * g :]
        a, b = splat(slope[0]) * bits[0], splat(slope[1]) * bits[1]
        c, d = splat(slope[2]) * bits[2], splat(slope[3]) * bits[3]
        for table, fifth in enumerate((np.float32(0), slope[4], -slope[4])):
            tabulate(tables, g * GROUP + table * TABLE, splat(fifth), (a, b, c, d))


@inline
def _add_picks(sums: Any, tables: Array, at: int, place: int, choices: Any) -> Any:
    low, high = load(tables, at + (place & (TABLE - 1))), load(tables, at + TABLE + place)
    return (
        sums[0] + permute(low, high, choices[0]),
        sums[1] + permute(low, high, choices[1]),
        sums[2] + permute(low, high, choices[2]),
        sums[3] + permute(low, high, choices[3]),
    )


@lean_kernel
def backward_four(
    weights: Array,
    velocities: Array,
    tile: int,
    rule: Rule,
    index: Index,
    work: Scratch,
    tables: Array,
) -> None:
    """Update the four tiles from `tile` on."""
    d, places, choices = weights.shape[1] - 3, index.by_input, work.sums
    for t in range(TILES):
        active = work.active[tile + t]
        for g in range(len(places)):
            # Above 2^23, a float's low bits count whole numbers.
            choice = splat(1 << 23)
            for k in range(ROWS):
                choice = choice + keep(active[ROWS * g + k], splat(1 << k))
            store(choices, (TILES * g + t) * LANES, choice)
    stride, zero = (d + 3) * LANES, splat(0)
    start, zeros = tile * stride, (zero, zero, zero, zero)
    outer, dots = load_four(weights, start + (d + 1) * LANES, stride), zeros
    for block in range(places.shape[1] // 4):
        j, a, b, c, e = 4 * block, zeros, zeros, zeros, zeros
        for g in range(len(places)):
            picks, entries = load_four(choices, TILES * g * LANES, LANES), places[g]
            a = _add_picks(a, tables, g * GROUP, entries[j], picks)
            b = _add_picks(b, tables, g * GROUP, entries[j + 1], picks)
            c = _add_picks(c, tables, g * GROUP, entries[j + 2], picks)
            e = _add_picks(e, tables, g * GROUP, entries[j + 3], picks)
        for i in range(min(4, d + 1 - j)):
            at = start + (j + i) * LANES
            w = load_four(weights, at, stride)
            dots = (
                dots[0] + w[0] * a[0],
                dots[1] + w[1] * a[1],
                dots[2] + w[2] * a[2],
                dots[3] + w[3] * a[3],
            )
            for t in range(TILES):
                descend(weights, velocities, at + t * stride, outer[t] * a[t], rule)
            a, b, c = b, c, e
    for t in range(TILES):
        descend(weights, velocities, start + t * stride + (d + 1) * LANES, dots[t], rule)
