"""A faster backward pass for processors with AVX-512, whose look-ups stay in registers.

A unit's gradient on input j needs the sum of the slopes over the rows where the unit was active and
bit j was 1. Over five rows that sum has 32 possible values, which fill two vectors and are the same
for every tile. Each lane picks its own with one permutation, so no tile builds a table.

Where five rows are mostly 0, only the inputs with a 1 among them are visited.
"""

from typing import Any, NamedTuple

import numpy as np

from shiftlearn.bits import Array, cube
from shiftlearn.jit import inline, lean_kernel
from shiftlearn.nets.fused.indexing import TABLE, Index
from shiftlearn.nets.fused.tables import Scratch, activity, tabulate
from shiftlearn.nets.fused.update import Rule, descend
from shiftlearn.nets.fused.vectors import (
    LANES,
    aligned,
    load,
    load_four,
    permute,
    splat,
    store,
    store_four,
)

ROWS = 5
TILES = 4
_GROUP = 2 * TABLE
_SLOT = TILES * LANES
_DENSE_FROM = 3  # a group is dense if one input in this many has a 1 in it
_ALL_ONES = _GROUP - LANES
_LANE_BITS = np.ascontiguousarray(cube(4).T, dtype=np.float32)


class Shared(NamedTuple):
    """What a step prepares once for all tiles.

    The first groups of rows are dense, and every input visits them. Each visit to another group
    adds to a slot of partial sums, from which its input then starts. Slot 0 has had no visit.
    """

    tables: Array
    counts: Array  # of dense groups, and of visits
    visits: Array  # rows of (place in the tables, slot to read, slot to write)
    origins: Array  # the slot of each input
    slots: Array


def new_shared(index: Index) -> Shared:
    groups, inputs = index.by_input.shape
    return Shared(
        tables=aligned(groups * _GROUP),
        counts=np.zeros(2, dtype=np.int64),
        visits=np.zeros((groups * inputs, 3), dtype=np.uint32),
        origins=np.zeros(inputs, dtype=np.uint32),
        slots=aligned((inputs + 1) * _SLOT),
    )


@lean_kernel
def prepare(index: Index, work: Scratch, shared: Shared) -> None:
    """Entry i is for an input with the bits i on five rows; lane k for a unit active on rows k."""
    bits, places = load_four(_LANE_BITS, 0, LANES), index.by_input
    groups, inputs = places.shape
    for g in range(groups):
        slope = work.slopes[ROWS * g :]
        a, b = splat(slope[0]) * bits[0], splat(slope[1]) * bits[1]
        c, d = splat(slope[2]) * bits[2], splat(slope[3]) * bits[3]
        tabulate(shared.tables, g * _GROUP, LANES, splat(0), (a, b, c, d))
        tabulate(shared.tables, g * _GROUP + TABLE, LANES, splat(slope[4]), (a, b, c, d))
    dense, count, origins = groups, np.uint64(0), shared.origins
    while dense and _DENSE_FROM * _count_set(places[dense - 1]) < inputs:
        dense -= 1
    origins[:] = 0
    for g in range(dense, groups):
        for j, place in enumerate(places[g]):
            if place:
                visit, slot = shared.visits[count], (j + 1) * _SLOT
                visit[0], visit[1], visit[2] = g * _GROUP + place, origins[j], slot
                origins[j] = slot
                count += np.uint64(1)
    shared.counts[0], shared.counts[1] = dense, count


@inline
def _count_set(places: Array) -> int:
    count = 0
    for j in range(len(places)):
        count += places[j] != 0
    return count


@inline
def _add_picks(sums: Any, tables: Array, at: int, place: int, choices: Any) -> Any:
    """The low half of the 32 values is for units that were not active on the fifth row."""
    low, high = load(tables, at + (place & ~TABLE)), load(tables, at + place)
    return (
        sums[0] + permute(low, high, choices[0]),
        sums[1] + permute(low, high, choices[1]),
        sums[2] + permute(low, high, choices[2]),
        sums[3] + permute(low, high, choices[3]),
    )


@inline
def _scaled(factor: float, four: Any) -> Any:
    scale = splat(factor)
    return scale * four[0], scale * four[1], scale * four[2], scale * four[3]


@lean_kernel
def backward(
    weights: Array,
    velocities: Array,
    first: int,
    end: int,
    rule: Rule,
    index: Index,
    work: Scratch,
    shared: Shared,
) -> None:
    d, places, choices, tables = weights.shape[1] - 3, index.by_input, work.sums, shared.tables
    stride, zero, slots, origins = (d + 3) * LANES, splat(0), shared.slots, shared.origins
    for tile in range(first, end, TILES):
        _start_sums(tile, len(places), work, shared)
        start, dots = tile * stride, (zero, zero, zero, zero)
        outer = _scaled(-2, load_four(weights, start + (d + 1) * LANES, stride))
        for pair in range((d + 1) // 2):
            j = np.uint64(2 * pair)
            k = j + np.uint64(1)
            a, b = load_four(slots, origins[j], LANES), load_four(slots, origins[k], LANES)
            for g in range(shared.counts[0]):
                picks, entries = load_four(choices, g * _SLOT, LANES), places[g]
                a = _add_picks(a, tables, g * _GROUP, entries[j], picks)
                b = _add_picks(b, tables, g * _GROUP, entries[k], picks)
            at = start + 2 * pair * LANES
            dots = _descend_four(weights, velocities, at, outer, a, dots, rule)
            dots = _descend_four(weights, velocities, at + LANES, outer, b, dots, rule)
        if d % 2 == 0:
            at, sums = start + d * LANES, load_four(slots, 0, LANES)
            dots = _descend_four(weights, velocities, at, outer, sums, dots, rule)
        for t in range(TILES):
            at = start + t * stride + (d + 1) * LANES
            descend(weights, velocities, at, splat(-2), dots[t], rule)


@inline
def _start_sums(tile: int, groups: int, work: Scratch, shared: Shared) -> None:
    """Note what each unit picks in each group, and fill the slots."""
    choices, tables, slots, zero = work.sums, shared.tables, shared.slots, splat(0)
    sums = zero, zero, zero, zero
    for g in range(groups):
        for t in range(TILES):
            on = activity(work.active[np.uint64(tile + t)], ROWS * g)
            store(choices, g * _SLOT + t * LANES, on)
        sums = _add_picks(sums, tables, g * _GROUP, _ALL_ONES, load_four(choices, g * _SLOT, LANES))
    store_four(slots, 0, LANES, _scaled(-0.5, sums))
    for visit in range(shared.counts[1]):
        place, source = int(shared.visits[visit, 0]), shared.visits[visit, 1]
        picks = load_four(choices, place // _GROUP * _SLOT, LANES)
        sums = _add_picks(load_four(slots, source, LANES), tables, 0, place, picks)
        store_four(slots, shared.visits[visit, 2], LANES, sums)


@inline
def _descend_four(
    weights: Array, velocities: Array, at: int, outer: Any, sums: Any, dots: Any, rule: Rule
) -> Any:
    """Update one input in four tiles, and add its old weights' share to their dot products."""
    stride = weights.shape[1] * LANES
    w = load_four(weights, at, stride)
    for t in range(TILES):
        descend(weights, velocities, at + t * stride, outer[t], sums[t], rule)
    return (
        dots[0] + w[0] * sums[0],
        dots[1] + w[1] * sums[1],
        dots[2] + w[2] * sums[2],
        dots[3] + w[3] * sums[3],
    )
