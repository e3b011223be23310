"""A deep network's hidden layers with bfloat16 factors, and float32 sums and weights.

One instruction multiplies two pairs in each lane, so whole products cost less than skipping the
ReLUs that are off. A block is rounded just before it is used, while it is in the cache. Index k of
a sum is paired with k + 32.
"""

from typing import Any

from shiftlearn.core.bits import Array
from shiftlearn.core.jit import helper, inner_kernel
from shiftlearn.core.vectors import (
    LANES,
    add_pairs,
    keep,
    load,
    load_four,
    paired,
    positive,
    relu,
    splat,
    splat_at,
    store,
    store_four,
)
from shiftlearn.nets.fused.blocks import BLOCK, SIDE, Layout, Scratch, descend_row, transpose
from shiftlearn.nets.fused.update import Moments, Rule

PAIRS = SIDE // 2
HALF = BLOCK // 2  # the words of a rounded block


@inner_kernel
def _pair_rows(source: Array, at: int, pairs: Array, to: int) -> None:
    """For a sum over the block's rows: (32, 64) words."""
    for i in range(0, HALF, LANES):
        store(pairs, to + i, paired(load(source, at + i), load(source, at + HALF + i)))


@inner_kernel
def _pair_columns(source: Array, at: int, count: int, pairs: Array, to: int) -> None:
    """For a sum over the columns of `count` rows: (count, 32) words."""
    for r in range(count):
        a, b, c, d = load_four(source, at + r * SIDE, LANES)
        store(pairs, to + r * PAIRS, paired(a, c))
        store(pairs, to + r * PAIRS + LANES, paired(b, d))


@helper
def _add(sums: Any, factor: Any, row: Any) -> Any:
    return (
        add_pairs(sums[0], factor, row[0]),
        add_pairs(sums[1], factor, row[1]),
        add_pairs(sums[2], factor, row[2]),
        add_pairs(sums[3], factor, row[3]),
    )


@helper
def _add_product(sums: Any, pairs: Array, left: int, down: int, along: int, right: int) -> Any:
    """Four rows of a product. Its left factor's rows are `down` apart, and its pairs `along`."""
    a, b, c, d = sums
    for k in range(PAIRS):
        row, at = load_four(pairs, right + k * SIDE, LANES), left + k * along
        a, b = _add(a, splat_at(pairs, at), row), _add(b, splat_at(pairs, at + down), row)
        c = _add(c, splat_at(pairs, at + 2 * down), row)
        d = _add(d, splat_at(pairs, at + 3 * down), row)
    return a, b, c, d


@inner_kernel
def _add_to_rows(result: Array, at: int, count: int, pairs: Array, left: int) -> None:
    """Add `count` rows of paired columns, times the block at the start of `pairs`."""
    for r in range(0, count, 4):
        to = at + r * SIDE
        sums = (
            load_four(result, to, LANES),
            load_four(result, to + SIDE, LANES),
            load_four(result, to + 2 * SIDE, LANES),
            load_four(result, to + 3 * SIDE, LANES),
        )
        a, b, c, d = _add_product(sums, pairs, left + r * PAIRS, PAIRS, 1, 0)
        store_four(result, to, LANES, a)
        store_four(result, to + SIDE, LANES, b)
        store_four(result, to + 2 * SIDE, LANES, c)
        store_four(result, to + 3 * SIDE, LANES, d)


def words_needed(panels: int, rows: int) -> int:
    """A block of weights, then two pairings of each panel."""
    return HALF + 2 * panels * rows * PAIRS


@inner_kernel
def forward(
    weights: Array, layout: Layout, layer: int, n: int, work: Scratch, pairs: Array
) -> None:
    values, rows = work.values, work.values.shape[1]
    at, first, last = layout.starts[layer], layout.panels[layer], layout.panels[layer + 1]
    _pair_columns(values, first * rows * SIDE, (last - first) * rows, pairs, HALF)
    for written in range(last, layout.panels[layer + 2]):
        out, bias = written * rows * SIDE, load_four(weights, at + (last - first) * BLOCK, LANES)
        for r in range(rows):
            store_four(values, out + r * SIDE, LANES, bias)
        for read in range(last - first):
            _pair_rows(weights, at, pairs, 0)
            _add_to_rows(values, out, n, pairs, HALF + read * rows * PAIRS)
            at += BLOCK
        for i in range(out, out + rows * SIDE, LANES):
            store(values, i, relu(load(values, i)))
        at += SIDE


@inner_kernel
def backward(
    weights: Array,
    moments: Moments,
    layout: Layout,
    layer: int,
    rule: Rule,
    work: Scratch,
    pairs: Array,
) -> None:
    """The rows past the batch have deltas of 0, and so add nothing."""
    values, deltas, rows, zero = work.values, work.deltas, work.values.shape[1], splat(0)
    first, last, end = layout.panels[layer], layout.panels[layer + 1], layout.panels[layer + 2]
    stride, size, zeros = (last - first) * BLOCK + SIDE, rows * PAIRS, (zero, zero, zero, zero)
    by_rows = HALF + (end - last) * size  # the deltas' other pairing, and after it the values'
    inputs = by_rows + (end - last) * size
    if layer > 0:
        _pair_columns(deltas, last * rows * SIDE, (end - last) * rows, pairs, HALF)
    for part in range((end - last) * rows // SIDE):
        _pair_rows(deltas, last * rows * SIDE + part * BLOCK, pairs, by_rows + part * HALF)
    for read in range(first, last):
        out = read * rows * SIDE
        for part in range(rows // SIDE):
            _pair_rows(values, out + part * BLOCK, pairs, inputs + part * HALF)
        for i in range(out, out + rows * SIDE * (layer > 0), LANES):
            store(deltas, i, zero)
        for written in range(end - last):
            at = layout.starts[layer] + written * stride + (read - first) * BLOCK
            if layer > 0:
                transpose(weights, at, work.transposed)
                _pair_rows(work.transposed, 0, pairs, 0)
                _add_to_rows(deltas, out, rule.batch, pairs, HALF + written * size)
            for unit in range(0, min(SIDE, layout.widths[layer] - (read - first) * SIDE), 4):
                sums = zeros, zeros, zeros, zeros
                for part in range(0, size, HALF):
                    right = by_rows + written * size + part
                    sums = _add_product(sums, pairs, inputs + part + unit, 1, SIDE, right)
                descend_row(weights, moments, at + unit * SIDE, sums[0], rule)
                descend_row(weights, moments, at + (unit + 1) * SIDE, sums[1], rule)
                descend_row(weights, moments, at + (unit + 2) * SIDE, sums[2], rule)
                descend_row(weights, moments, at + (unit + 3) * SIDE, sums[3], rule)
        for i in range(out, out + rows * SIDE * (layer > 0), LANES):
            store(deltas, i, keep(positive(load(values, i)), load(deltas, i)))
