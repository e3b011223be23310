"""The forward and backward passes of one hidden layer, by table look-ups.

Inputs are signs, so four terms of a product have only 16 possible sums. For a tile of 16 hidden
units, the forward pass tabulates those sums over each four weights, and the backward pass over
each four rows of the batch; one look-up then replaces four multiply-adds.

The forward pass starts from the all-zero row, so a group of four 0s needs no look-up at all.

A tile holds a vector for each input's weights, then one each for the bias, the output weight and
the output bias, which is lane 0 of tile 0.

Activations are never stored, only which were positive. ReLU is homogeneous, so an output weight's
gradient is the dot product of its unit's weights with their own unscaled gradients.
"""

from typing import Any, NamedTuple

import numpy as np

from shiftlearn.bits import Array
from shiftlearn.jit import inline, lean_kernel
from shiftlearn.nets.fused.indexing import PAIR, PAIR_TABLE, PAIR_TABLES, TABLE, Index
from shiftlearn.nets.fused.update import Rule, descend
from shiftlearn.nets.fused.vectors import (
    LANES,
    add_active,
    keep,
    load,
    load_four,
    positive,
    splat,
    store,
    store_four,
)

_TABLES_AT_ONCE = 2 * PAIR_TABLES


class Scratch(NamedTuple):
    tables: Array
    sums: Array  # partial results, where the tables do not fit at once
    outputs: Array  # a vector of partial outputs for each row
    active: Array  # (tiles, rows): a bit for each unit
    slopes: Array


@inline
def tabulate(tables: Array, at: int, base: Any, terms: Any) -> None:
    """Entry i is base ±a ±b ±c ±d, with a minus for each bit of i."""
    a, b, c, d = terms
    plus, minus, high, low = a + b, a - b, base + d, base - d
    for quarter, rest in enumerate((high + c, high - c, low + c, low - c)):
        entries = rest + plus, rest - minus, rest + minus, rest - plus
        store_four(tables, at + 4 * quarter * LANES, LANES, entries)


@inline
def _tabulate_changes(tables: Array, at: int, weights: Array, start: int, count: int) -> Any:
    """Entry i is what setting the bits of i adds to a row's sum. Return the sum with no bit set."""
    w, zero, scale = load_four(weights, start, LANES), splat(0), splat(-2)
    if count < 4:
        w = w[0], w[1] if count > 1 else zero, w[2] if count > 2 else zero, zero
    a, b, c, d = scale * w[0], scale * w[1], scale * w[2], scale * w[3]
    store(tables, at + PAIR, a)
    store(tables, at + 2 * PAIR, b)
    store(tables, at + 3 * PAIR, a + b)
    for quarter, rest in enumerate((c, d, c + d)):
        entries = rest, rest + a, rest + b, rest + (a + b)
        store_four(tables, at + 4 * (quarter + 1) * PAIR, PAIR, entries)
    return splat(-0.5) * (c + d + (a + b))


@inline
def _add_entries(sums: Any, tables: Array, at: int, places: Array, first: int) -> Any:
    return (
        sums[0] + load(tables, at + places[np.uint64(first)]),
        sums[1] + load(tables, at + places[np.uint64(first + 1)]),
        sums[2] + load(tables, at + places[np.uint64(first + 2)]),
        sums[3] + load(tables, at + places[np.uint64(first + 3)]),
    )


@inline
def _resume(sums: Array, at: int, base: Any) -> Any:
    s = load_four(sums, at, PAIR)
    return s[0] + base, s[1] + base, s[2] + base, s[3] + base


@lean_kernel
def forward_two(weights: Array, tile: int, index: Index, work: Scratch) -> None:
    """Two tiles share each table entry, and so each place and each partial output."""
    tables, sums, outputs = work.tables, work.sums, work.outputs
    active_a, active_b = work.active[tile], work.active[tile + 1]
    d, (passes, blocks, most, _) = weights.shape[1] - 3, index.by_row.shape
    start_a, start_b = tile * (d + 3) * LANES, (tile + 1) * (d + 3) * LANES
    base_a, base_b = load(weights, start_a + d * LANES), load(weights, start_b + d * LANES)
    outer_a = load(weights, start_a + (d + 1) * LANES)
    outer_b = load(weights, start_b + (d + 1) * LANES)
    for part in range(passes):
        places, counts = index.by_row[part].reshape(-1), index.counts[part]
        for g in range(min(most, (d + 3) // 4 - part * most)):
            j, at = 4 * (part * most + g), g * PAIR_TABLE
            sum_a = _tabulate_changes(tables, at, weights, start_a + j * LANES, d - j)
            sum_b = _tabulate_changes(tables, at + LANES, weights, start_b + j * LANES, d - j)
            base_a, base_b = base_a + sum_a, base_b + sum_b
        for block in range(blocks):
            r, a, b = 4 * block, (base_a, base_a, base_a, base_a), (base_b, base_b, base_b, base_b)
            if part:
                a, b = _resume(sums, r * PAIR, base_a), _resume(sums, r * PAIR + LANES, base_b)
            for k in range(counts[block]):
                a = _add_entries(a, tables, 0, places, 4 * (block * most + k))
                b = _add_entries(b, tables, LANES, places, 4 * (block * most + k))
            if part + 1 < passes:
                store_four(sums, r * PAIR, PAIR, a)
                store_four(sums, r * PAIR + LANES, PAIR, b)
                continue
            for i in range(4):
                active_a[r + i], active_b[r + i] = positive(a[i]), positive(b[i])
                at = (r + i) * LANES
                output = add_active(load(outputs, at), outer_a, a[i])
                store(outputs, at, add_active(output, outer_b, b[i]))
        base_a = base_b = splat(0)


@lean_kernel
def backward(
    weights: Array, velocities: Array, tile: int, rule: Rule, index: Index, work: Scratch
) -> None:
    tables, sums, places, slopes = work.tables, work.sums, index.by_input, work.slopes
    d, (groups, inputs), active = weights.shape[1] - 3, places.shape, work.active[tile]
    start, zero = tile * (d + 3) * LANES, splat(0)
    output_weight, output_gradient = load(weights, start + (d + 1) * LANES), zero
    for first in range(0, groups, _TABLES_AT_ONCE):
        count = min(_TABLES_AT_ONCE, groups - first)
        for g in range(count):
            on, slope = active[4 * (first + g) :], slopes[4 * (first + g) :]
            a, b = keep(on[0], splat(slope[0])), keep(on[1], splat(slope[1]))
            c, e = keep(on[2], splat(slope[2])), keep(on[3], splat(slope[3]))
            tabulate(tables, g * TABLE, zero, (a, b, c, e))
        for block in range(inputs // 4):
            j = 4 * block
            s = load_four(sums, j * LANES, LANES) if first else (zero, zero, zero, zero)
            for g in range(count):
                s = _add_entries(s, tables, g * TABLE, places[np.uint64(first + g)], j)
            if first + count < groups:
                store_four(sums, j * LANES, LANES, s)
                continue
            for i in range(4):
                if j + i <= d:
                    at = start + (j + i) * LANES
                    output_gradient = output_gradient + load(weights, at) * s[i]
                    descend(weights, velocities, at, output_weight * s[i], rule)
    descend(weights, velocities, start + (d + 1) * LANES, output_gradient, rule)
