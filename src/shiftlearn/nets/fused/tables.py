"""The backward pass of one hidden layer, by table look-ups.

A unit's gradient on input j sums its slopes over the rows, times that input's signs. For a tile of
16 units, the 16 possible sums over four places are tabulated, and each input looks its own up.

A sign is 1 - 2*bit, so a product with signs is -2 * (the sum over the 1s - half the sum of all).
The kernel computes what is in the brackets, and folds the -2 into the output weights.

ReLU is homogeneous, so an output weight's gradient needs no stored activations: it is the dot
product of its unit's weights with their own unscaled gradients.
"""

from typing import Any, NamedTuple

import numpy as np

from shiftlearn.core.bits import Array
from shiftlearn.core.jit import helper, inner_kernel
from shiftlearn.core.vectors import (
    LANES,
    aligned,
    drop_bits,
    keep_if_odd,
    load,
    load_four,
    splat,
    store_four,
)
from shiftlearn.nets.fused.forward import EXTRA, activity
from shiftlearn.nets.fused.patterns import STEP, Patterns
from shiftlearn.nets.fused.update import Moments, Rule, descend

ROWS = 4
TABLE = 16 * LANES
_TABLES_AT_ONCE = 26  # as many as stay in the first-level cache


class Lookups(NamedTuple):
    tables: Array
    sums: Array  # partial results, where the tables do not fit at once


def new_lookups(patterns: Patterns) -> Lookups:
    return Lookups(aligned(_TABLES_AT_ONCE * TABLE), aligned(patterns.bits.shape[1] * LANES))


@helper
def tabulate(tables: Array, at: int, base: Any, terms: Any) -> None:
    """Entry i is base plus the terms that the bits of i choose."""
    a, b, c, d = terms
    for quarter, rest in enumerate((base, base + c, base + d, base + c + d)):
        store_four(
            tables, at + 4 * quarter * LANES, LANES, (rest, rest + a, rest + b, rest + (a + b))
        )


@helper
def _add_entries(sums: Any, tables: Array, at: int, bits: Array, first: int) -> Any:
    return (
        sums[0] + load(tables, at + bits[np.uint64(first)] * STEP),
        sums[1] + load(tables, at + bits[np.uint64(first + 1)] * STEP),
        sums[2] + load(tables, at + bits[np.uint64(first + 2)] * STEP),
        sums[3] + load(tables, at + bits[np.uint64(first + 3)] * STEP),
    )


@inner_kernel
def backward(
    weights: Array,
    moments: Moments,
    tile: int,
    rule: Rule,
    slopes: Array,
    active: Array,
    patterns: Patterns,
    lookups: Lookups,
) -> None:
    (tables, sums), d, groups = lookups, weights.shape[1] - EXTRA, patterns.groups[0]
    start, zero = tile * weights.shape[1] * LANES, splat(0)
    outer, dot = splat(-2) * load(weights, start + (d + 1) * LANES), zero
    for first in range(0, groups, _TABLES_AT_ONCE):
        count, base = min(_TABLES_AT_ONCE, groups - first), zero
        for g in range(count):
            on, slope = activity(active[tile], ROWS * (first + g)), slopes[ROWS * (first + g) :]
            a, b = keep_if_odd(on, splat(slope[0])), keep_if_odd(drop_bits(1, on), splat(slope[1]))
            c = keep_if_odd(drop_bits(2, on), splat(slope[2]))
            e = keep_if_odd(drop_bits(3, on), splat(slope[3]))
            tabulate(tables, g * TABLE, zero, (a, b, c, e))
            base = base - splat(0.5) * (c + e + (a + b))
        for j in range(0, d + 1, 4):
            s = base, base, base, base
            if first:
                s = load_four(sums, j * LANES, LANES)
                s = s[0] + base, s[1] + base, s[2] + base, s[3] + base
            for g in range(count):
                s = _add_entries(s, tables, g * TABLE, patterns.bits[np.uint64(first + g)], j)
            if first + count < groups:
                store_four(sums, j * LANES, LANES, s)
                continue
            for i in range(4):
                if j + i <= d:
                    at = start + (j + i) * LANES
                    dot = dot + s[i] * descend(weights, moments, at, outer, s[i], rule)
    descend(weights, moments, start + (d + 1) * LANES, splat(-2), dot, rule)
