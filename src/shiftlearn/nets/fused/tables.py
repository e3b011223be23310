"""The forward and backward passes of one hidden layer, by table look-ups.

Inputs are signs, so four terms of a product have only 16 possible sums. For a tile of 16 hidden
units, the forward pass tabulates those sums over each four weights, and the backward pass over
each four rows of the batch; one look-up then replaces four multiply-adds.

A tile holds a vector for each input's weights, then one each for the bias, the output weight and
the output bias, which is lane 0 of tile 0. The bias counts as input d, whose bit is always 0.

Activations are never stored, only which were positive. ReLU is homogeneous, so an output weight's
gradient is the dot product of its unit's weights with their own unscaled gradients.
"""

from typing import Any, NamedTuple

import numpy as np

from shiftlearn.bits import Array, Bits
from shiftlearn.jit import inline, lean_kernel
from shiftlearn.nets.fused.update import Rule, descend
from shiftlearn.nets.fused.vectors import (
    LANES,
    keep,
    load,
    load_four,
    positive,
    relu,
    splat,
    store,
    store_four,
)

TABLE = 16 * LANES
TABLES_AT_ONCE = 20  # of 1 KiB each: as many as stay in the first-level cache


class Scratch(NamedTuple):
    tables: Array
    sums: Array  # partial results, where the tables do not fit at once
    outputs: Array  # a vector of partial outputs for each row
    active: Array  # (tiles, rows): a bit for each unit
    by_row: Array  # (groups of inputs, rows): places in the tables
    by_input: Array  # (groups of rows, inputs): the same
    nibbles: Array
    scores: Array
    slopes: Array


@lean_kernel
def index_rows(x: Bits, work: Scratch) -> None:
    n, d = x.shape
    bits, nibbles, places = x.reshape(-1), work.nibbles, work.by_row
    # A row's last nibble may run into the next row; those bits pick among equal entries.
    for i in range(n * d - 3):
        nibbles[i] = bits[i] | bits[i + 1] << 1 | bits[i + 2] << 2 | bits[i + 3] << 3
    nibble = 0
    for i in range(n * d - 1, max(n * d - 4, -1), -1):
        nibbles[i] = nibble = nibble << 1 | bits[i]
    for g in range(len(places)):
        for r in range(n):
            places[g, r] = nibbles[np.uint64(r * d + 4 * g)] * LANES


@lean_kernel
def index_inputs(x: Bits, rows_in_group: int, places: Array) -> None:
    for r in range(len(x)):
        group, bit = divmod(r, rows_in_group)
        row, entries, value = x[r], places[group], np.uint16(LANES << bit)
        for j in range(len(row)):
            entries[j] = (entries[j] if bit else 0) + row[j] * value


@inline
def tabulate(tables: Array, at: int, base: Any, terms: Any) -> None:
    """Entry i is base ±a ±b ±c ±d, with a minus for each bit of i."""
    a, b, c, d = terms
    plus, minus, high, low = a + b, a - b, base + d, base - d
    for quarter, rest in enumerate((high + c, high - c, low + c, low - c)):
        entries = rest + plus, rest - minus, rest + minus, rest - plus
        store_four(tables, at + 4 * quarter * LANES, LANES, entries)


@inline
def _look_up(tables: Array, places: Array, item: int, first: int, count: int, sums: Any) -> Any:
    a, b, c, d = sums
    for g in range(count):
        at, entries = g * TABLE, places[np.uint64(first + g)]
        a = a + load(tables, at + entries[np.uint64(item)])
        b = b + load(tables, at + entries[np.uint64(item + 1)])
        c = c + load(tables, at + entries[np.uint64(item + 2)])
        d = d + load(tables, at + entries[np.uint64(item + 3)])
    return a, b, c, d


@lean_kernel
def forward(weights: Array, tile: int, work: Scratch) -> None:
    tables, sums, outputs, places = work.tables, work.sums, work.outputs, work.by_row
    d, (groups, rows), active = weights.shape[1] - 3, places.shape, work.active[tile]
    start, zero = tile * (d + 3) * LANES, splat(0)
    bias, output_weight = load(weights, start + d * LANES), load(weights, start + (d + 1) * LANES)
    for first in range(0, groups, TABLES_AT_ONCE):
        count = min(TABLES_AT_ONCE, groups - first)
        for g in range(count):
            j = 4 * (first + g)
            w = load_four(weights, start + j * LANES, LANES)
            if j + 4 > d:
                w = w[0], w[1] if j + 1 < d else zero, w[2] if j + 2 < d else zero, zero
            tabulate(tables, g * TABLE, zero, w)
        for block in range(rows // 4):
            r = 4 * block
            z = load_four(sums, r * LANES, LANES) if first else (bias, bias, bias, bias)
            z = _look_up(tables, places, r, first, count, z)
            if first + count < groups:
                store_four(sums, r * LANES, LANES, z)
                continue
            for i in range(4):
                at = (r + i) * LANES
                active[r + i] = positive(z[i])
                store(outputs, at, load(outputs, at) + output_weight * relu(z[i]))


@lean_kernel
def backward(weights: Array, velocities: Array, tile: int, rule: Rule, work: Scratch) -> None:
    tables, sums, places, slopes = work.tables, work.sums, work.by_input, work.slopes
    d, (groups, inputs), active = weights.shape[1] - 3, places.shape, work.active[tile]
    start, zero = tile * (d + 3) * LANES, splat(0)
    output_weight, output_gradient = load(weights, start + (d + 1) * LANES), zero
    for first in range(0, groups, TABLES_AT_ONCE):
        count = min(TABLES_AT_ONCE, groups - first)
        for g in range(count):
            on, slope = active[4 * (first + g) :], slopes[4 * (first + g) :]
            a, b = keep(on[0], splat(slope[0])), keep(on[1], splat(slope[1]))
            c, e = keep(on[2], splat(slope[2])), keep(on[3], splat(slope[3]))
            tabulate(tables, g * TABLE, zero, (a, b, c, e))
        for block in range(inputs // 4):
            j = 4 * block
            s = load_four(sums, j * LANES, LANES) if first else (zero, zero, zero, zero)
            s = _look_up(tables, places, j, first, count, s)
            if first + count < groups:
                store_four(sums, j * LANES, LANES, s)
                continue
            for i in range(4):
                if j + i <= d:
                    at = start + (j + i) * LANES
                    output_gradient = output_gradient + load(weights, at) * s[i]
                    descend(weights, velocities, at, output_weight * s[i], rule)
    descend(weights, velocities, start + (d + 1) * LANES, output_gradient, rule)
