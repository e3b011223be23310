"""The forward and backward passes of one hidden layer, by table look-ups.

Four terms of a product with bits have only 16 possible sums. For a tile of 16 hidden units, the
forward pass tabulates those sums over each four weights, and the backward pass over each four rows
of the batch; one look-up then replaces four multiply-adds, and four 0s need none.

A sign is 1 - 2*bit, so a product with signs is -2 * (the sum over the 1s - half the sum of all).
The kernels compute what is in the brackets, and fold the -2 into the output weights.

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
    drop_bits,
    keep_if_odd,
    load,
    load_four,
    negative_part,
    push_sign,
    splat,
    store,
    store_four,
)

ROWS_A_WORD = 20  # whole groups both of four rows and of five
_TABLES_AT_ONCE = 2 * PAIR_TABLES


class Scratch(NamedTuple):
    tables: Array
    sums: Array  # partial results, where the tables do not fit at once
    outputs: Array  # a vector of partial outputs for each row
    active: Array  # (tiles, words * LANES): for each unit, a bit for each row
    slopes: Array


@inline
def tabulate(tables: Array, at: int, stride: int, base: Any, terms: Any) -> None:
    """Entry i is base plus the terms that the bits of i choose."""
    a, b, c, d = terms
    for quarter, rest in enumerate((base, base + c, base + d, base + c + d)):
        entries = rest, rest + a, rest + b, rest + (a + b)
        store_four(tables, at + 4 * quarter * stride, stride, entries)


@inline
def activity(active: Array, row: int) -> Any:
    """In each unit's lane, bit k says whether it was active on the k-th row after `row`."""
    word, bit = divmod(np.uint64(row), np.uint64(ROWS_A_WORD))
    return drop_bits(bit, load(active, word * np.uint64(LANES)))


@inline
def _tabulate_weights(tables: Array, at: int, weights: Array, start: int, count: int) -> Any:
    """Entry i is the sum of the weights that its bits choose. Return the sum of them all."""
    a, b, c, d = load_four(weights, start, LANES)
    b = b if count > 1 else splat(0)
    store(tables, at + PAIR, a)
    store(tables, at + 2 * PAIR, b)
    store(tables, at + 3 * PAIR, a + b)
    if count < 3:
        return a + b
    d = d if count > 3 else splat(0)
    for quarter, rest in enumerate((c, d, c + d)):
        entries = rest, rest + a, rest + b, rest + (a + b)
        store_four(tables, at + 4 * (quarter + 1) * PAIR, PAIR, entries)
    return c + d + (a + b)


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
def forward(weights: Array, first: int, end: int, index: Index, work: Scratch) -> None:
    for tile in range(first, end, 2):
        _forward_two(weights, tile, index, work)


@inline
def _forward_two(weights: Array, tile: int, index: Index, work: Scratch) -> None:
    """Two tiles share each table entry, and so each place and each partial output."""
    tables, sums, outputs, zero = work.tables, work.sums, work.outputs, splat(0)
    active_a, active_b = work.active[tile], work.active[tile + 1]
    d, (passes, blocks) = weights.shape[1] - 3, index.counts.shape
    start_a, start_b = tile * (d + 3) * LANES, (tile + 1) * (d + 3) * LANES
    all_a, all_b = load(weights, start_a + d * LANES), load(weights, start_b + d * LANES)
    outer_a = splat(-2) * load(weights, start_a + (d + 1) * LANES)
    outer_b = splat(-2) * load(weights, start_b + (d + 1) * LANES)
    for part in range(passes):
        places, counts = index.by_row[part], index.counts[part]
        for g in range(min(PAIR_TABLES, (d + 3) // 4 - part * PAIR_TABLES)):
            j, at = 4 * (part * PAIR_TABLES + g), g * PAIR_TABLE
            sum_a = _tabulate_weights(tables, at, weights, start_a + j * LANES, d - j)
            sum_b = _tabulate_weights(tables, at + LANES, weights, start_b + j * LANES, d - j)
            all_a, all_b = all_a + sum_a, all_b + sum_b
        # Taking it from +0 rules out -0, so a sum has its sign bit just when the unit is active.
        base_a, base_b = zero - splat(0.5) * all_a, zero - splat(0.5) * all_b
        all_a = all_b = bits_a = bits_b = zero
        for block in range(blocks - 1, -1, -1):
            r, a, b = 4 * block, (base_a, base_a, base_a, base_a), (base_b, base_b, base_b, base_b)
            if part:
                a, b = _resume(sums, r * PAIR, base_a), _resume(sums, r * PAIR + LANES, base_b)
            for k in range(counts[np.uint64(block)]):
                a = _add_entries(a, tables, 0, places, 4 * (block * PAIR_TABLES + k))
                b = _add_entries(b, tables, LANES, places, 4 * (block * PAIR_TABLES + k))
            if part + 1 < passes:
                store_four(sums, r * PAIR, PAIR, a)
                store_four(sums, r * PAIR + LANES, PAIR, b)
                continue
            for i in range(3, -1, -1):
                bits_a, bits_b = push_sign(bits_a, a[i]), push_sign(bits_b, b[i])
                output = load(outputs, (r + i) * LANES) + outer_a * negative_part(a[i])
                store(outputs, (r + i) * LANES, output + outer_b * negative_part(b[i]))
            word, bit = divmod(np.uint64(r), np.uint64(ROWS_A_WORD))
            if bit == 0:
                store(active_a, word * np.uint64(LANES), bits_a)
                store(active_b, word * np.uint64(LANES), bits_b)


@lean_kernel
def backward(
    weights: Array, velocities: Array, tile: int, rule: Rule, index: Index, work: Scratch
) -> None:
    tables, sums, places, slopes = work.tables, work.sums, index.by_input, work.slopes
    d, (groups, inputs), active = weights.shape[1] - 3, places.shape, work.active[tile]
    start, zero = tile * (d + 3) * LANES, splat(0)
    outer, dot = splat(-2) * load(weights, start + (d + 1) * LANES), zero
    for first in range(0, groups, _TABLES_AT_ONCE):
        count, base = min(_TABLES_AT_ONCE, groups - first), zero
        for g in range(count):
            on, slope = activity(active, 4 * (first + g)), slopes[4 * (first + g) :]
            a, b = keep_if_odd(on, splat(slope[0])), keep_if_odd(drop_bits(1, on), splat(slope[1]))
            c = keep_if_odd(drop_bits(2, on), splat(slope[2]))
            e = keep_if_odd(drop_bits(3, on), splat(slope[3]))
            tabulate(tables, g * TABLE, LANES, zero, (a, b, c, e))
            base = base - splat(0.5) * (c + e + (a + b))
        for block in range(inputs // 4):
            j = 4 * block
            s = _resume(sums, j * PAIR, base) if first else (base, base, base, base)
            for g in range(count):
                s = _add_entries(s, tables, g * TABLE, places[np.uint64(first + g)], j)
            if first + count < groups:
                store_four(sums, j * PAIR, PAIR, s)
                continue
            for i in range(4):
                if j + i <= d:
                    at = start + (j + i) * LANES
                    dot = dot + load(weights, at) * s[i]
                    descend(weights, velocities, at, outer, s[i], rule)
    descend(weights, velocities, start + (d + 1) * LANES, splat(-2), dot, rule)
