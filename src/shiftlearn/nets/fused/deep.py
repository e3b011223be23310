"""The fused engine for any depth, which skips the ReLUs that are off.

Everything is cut into blocks of 64 by 64, which fit the first-level cache. All three products of
backpropagation are then the same operation: add up the rows of one block that a 64-bit mask
selects, each times a number. A mask marks a row's active units, or a unit's active rows.
"""

from typing import Any, NamedTuple

import numpy as np

from shiftlearn.core.bits import Array, Bits
from shiftlearn.core.jit import inline, lean_kernel
from shiftlearn.core.vectors import (
    LANES,
    aligned,
    interleave_high,
    interleave_low,
    keep,
    load,
    load_four,
    lowest_bit,
    positive,
    relu,
    splat,
    store,
    store_four,
)
from shiftlearn.nets.fused.engine import FusedEngine
from shiftlearn.nets.fused.update import Moments, Rule, at_step, descend, take_loss
from shiftlearn.nets.sgd import Sgd, State, Steps

_SIDE = 4 * LANES
_BLOCK = _SIDE * _SIDE


class _Layout(NamedTuple):
    """Units are counted in panels of 64, from the inputs to the output.

    Layer i reads the panels from `panels[i]` and writes those from `panels[i + 1]`. Its parameters
    start at `starts[i]`: for each panel written, a block for each panel read, then 64 biases.
    """

    panels: Array
    starts: Array


class _Scratch(NamedTuple):
    values: Array  # (panels, rows, 64)
    deltas: Array  # the same
    active: Array  # (panels, rows): a bit for each unit
    active_rows: Array  # (rows / 64, 64): a bit for each row, for one panel's units
    transposed: Array
    scores: Array
    slopes: Array


class DeepEngine(FusedEngine):
    def __init__(self, state: State, sgd: Sgd) -> None:
        self._shapes = [weights.shape for weights in state.parameters[::2]]
        counts = -(-np.array([self._shapes[0][1], *(units for units, _ in self._shapes)]) // _SIDE)
        sizes = counts[1:] * (counts[:-1] * _BLOCK + _SIDE)
        self._layout = _Layout(np.cumsum([0, *counts]), np.cumsum([0, *sizes]))
        super().__init__(state, sgd)
        self._work = self._scratch(sgd.batch)
        self._scoring = self._scratch(_SIDE)

    def _run(self, x: Bits, y: Array, rates: Array, taken: Steps) -> None:
        _train(
            self._weights, self._moments, self._layout, x, y, self._rule, rates, self._work, taken
        )

    def scores(self, x: Bits) -> Array:
        scores = np.empty(len(x), dtype=np.float32)
        for start in range(0, len(x), _SIDE):
            _forward(self._weights, self._layout, x[start : start + _SIDE], self._scoring)
            scores[start : start + _SIDE] = self._scoring.scores[: len(x) - start]
        return scores

    def _layer(self, flat: Array, layer: int) -> Array:
        """A view of shape (panels written, inputs and then the bias, 64)."""
        panels, starts = self._layout
        written = panels[layer + 2] - panels[layer + 1]
        return flat[starts[layer] : starts[layer + 1]].reshape(written, -1, _SIDE)

    def _packed(self, arrays: list[Array]) -> Array:
        flat = aligned(self._layout.starts[-1])
        for layer, (units, inputs) in enumerate(self._shapes):
            view = self._layer(flat, layer)
            padded = np.zeros((len(view) * _SIDE, view.shape[1]), dtype=np.float32)
            padded[:units, :inputs], padded[:units, -1] = arrays[2 * layer : 2 * layer + 2]
            view[...] = padded.reshape(len(view), _SIDE, -1).transpose(0, 2, 1)
        return flat

    def _unpacked(self, packed: Array) -> list[Array]:
        arrays = []
        for layer, (units, inputs) in enumerate(self._shapes):
            view = self._layer(packed, layer)
            padded = view.transpose(0, 2, 1).reshape(len(view) * _SIDE, -1)
            arrays += [padded[:units, :inputs].copy(), padded[:units, -1].copy()]
        return arrays

    def _scratch(self, batch: int) -> _Scratch:
        panels, rows = self._layout.panels[-1], -(-batch // _SIDE) * _SIDE
        return _Scratch(
            values=aligned(panels, rows, _SIDE),
            deltas=aligned(panels, rows, _SIDE),
            active=np.zeros((panels, rows), dtype=np.uint64),
            active_rows=np.zeros((rows // _SIDE, _SIDE), dtype=np.uint64),
            transposed=aligned(_BLOCK),
            scores=aligned(rows),
            slopes=aligned(rows),
        )


@lean_kernel
def _train(
    weights: Array,
    moments: Moments,
    layout: _Layout,
    x: Bits,
    y: Array,
    rule: Rule,
    rates: Array,
    work: _Scratch,
    taken: Steps,
) -> None:
    batch = rule.batch
    for step in range(len(rates)):
        _forward(weights, layout, x[step * batch : (step + 1) * batch], work)
        rule = at_step(rule, rates, step)
        take_loss(rule, step, work.scores, y, work.slopes, taken)
        for r in range(batch):
            work.deltas[-1, r, 0], work.active[-1, r] = work.slopes[r], 1
        for layer in range(len(layout.starts) - 2, -1, -1):
            _backward(weights, moments, layout, layer, rule, work)


@inline
def _add_rows(sums: Any, mask: np.uint64, rows: Array, at: int, factors: Array, stride: int) -> Any:
    """Add `factors[k * stride]` times row k of the block at `at`, for each bit k of the mask."""
    a, b, c, d = sums
    while mask:
        k = lowest_bit(mask)
        mask &= mask - np.uint64(1)
        factor, row = splat(factors[np.uint64(k * stride)]), load_four(rows, at + k * _SIDE, LANES)
        a, b, c, d = (
            a + factor * row[0],
            b + factor * row[1],
            c + factor * row[2],
            d + factor * row[3],
        )
    return a, b, c, d


@lean_kernel
def _forward(weights: Array, layout: _Layout, x: Bits, work: _Scratch) -> None:
    values, active, panels = work.values, work.active, layout.panels
    (n, d), rows = x.shape, values.shape[1]
    for panel in range(panels[1]):
        count = min(_SIDE, d - panel * _SIDE)
        for r in range(n):
            bits, row = x[r, panel * _SIDE :], values[panel, r]
            active[panel, r] = ~np.uint64(0) >> np.uint64(_SIDE - count)
            for j in range(count):
                row[j] = 1 - 2 * np.float32(bits[j])
    for layer in range(len(layout.starts) - 1):
        at, first, last = layout.starts[layer], panels[layer], panels[layer + 1]
        for written in range(last, panels[layer + 2]):
            bias = load_four(weights, at + (last - first) * _BLOCK, LANES)
            for read in range(first, last):
                for r in range(n):
                    out = (written * rows + r) * _SIDE
                    z = load_four(values, out, LANES) if read > first else bias
                    z = _add_rows(z, active[read, r], weights, at, values[read, r], 1)
                    if read == last - 1 and written < len(values) - 1:
                        mask = np.uint64(0)
                        for i in range(4):
                            mask |= np.uint64(positive(z[i])) << np.uint64(i * LANES)
                        active[written, r] = mask
                        z = relu(z[0]), relu(z[1]), relu(z[2]), relu(z[3])
                    store_four(values, out, LANES, z)
                at += _BLOCK
            at += _SIDE
    for r in range(n):
        work.scores[r] = values[-1, r, 0]


@lean_kernel
def _backward(
    weights: Array,
    moments: Moments,
    layout: _Layout,
    layer: int,
    rule: Rule,
    work: _Scratch,
) -> None:
    values, deltas, active = work.values.reshape(-1), work.deltas, work.active
    rows, zero = deltas.shape[1], splat(0)
    first, last, end = layout.panels[layer], layout.panels[layer + 1], layout.panels[layer + 2]
    stride, zeros = (last - first) * _BLOCK + _SIDE, (zero, zero, zero, zero)
    for read in range(first, last):
        _transpose_bits(active[read], work.active_rows)
        for written in range(last, end):
            at = layout.starts[layer] + (written - last) * stride + (read - first) * _BLOCK
            if layer > 0:
                _transpose(weights, at, work.transposed)
                for r in range(rule.batch):
                    out = (read * rows + r) * _SIDE
                    s = load_four(deltas, out, LANES) if written > last else zeros
                    s = _add_rows(s, active[written, r], work.transposed, 0, deltas[written, r], 1)
                    for i in range(4):
                        mask = np.uint16(active[read, r] >> np.uint64(i * LANES))
                        store(deltas, out + i * LANES, keep(mask, s[i]))
            for unit in range(_SIDE):
                s = zeros
                for part in range(len(work.active_rows)):
                    column = values[(read * rows + part * _SIDE) * _SIDE + unit :]
                    block = (written * rows + part * _SIDE) * _SIDE
                    s = _add_rows(s, work.active_rows[part, unit], deltas, block, column, _SIDE)
                for i in range(4):
                    descend(weights, moments, at + unit * _SIDE + i * LANES, splat(1), s[i], rule)
    for written in range(last, end):
        at = layout.starts[layer] + (written - last + 1) * stride - _SIDE
        for i in range(4):
            gradient = zero
            for r in range(rule.batch):
                gradient = gradient + load(deltas, (written * rows + r) * _SIDE + i * LANES)
            descend(weights, moments, at + i * LANES, splat(1), gradient, rule)


@lean_kernel
def _transpose_bits(words: Array, result: Array) -> None:
    """Transpose each 64 words as a square of bits, by swapping ever smaller corners."""
    for part in range(len(result)):
        square = result[part]
        for i in range(_SIDE):
            square[i] = words[part * _SIDE + i]
        size, mask = 32, np.uint64(0xFFFFFFFF)
        while size:
            for i in range(_SIDE):
                if not i & size:
                    moved = ((square[i] >> np.uint64(size)) ^ square[i + size]) & mask
                    square[i] ^= moved << np.uint64(size)
                    square[i + size] ^= moved
            size >>= 1
            mask ^= mask << np.uint64(size)


@inline
def _interleave_four(rows: Any) -> Any:
    """Lane k of the four rows ends up in lanes 4k to 4k + 3 of the result, read as one row."""
    a, b = interleave_low(rows[0], rows[2]), interleave_low(rows[1], rows[3])
    c, d = interleave_high(rows[0], rows[2]), interleave_high(rows[1], rows[3])
    return interleave_low(a, b), interleave_high(a, b), interleave_low(c, d), interleave_high(c, d)


@lean_kernel
def _transpose(weights: Array, at: int, result: Array) -> None:
    for square in range(16):
        row, column = LANES * (square >> 2), LANES * (square & 3)
        source = at + row * _SIDE + column
        a = _interleave_four(load_four(weights, source, 4 * _SIDE))
        b = _interleave_four(load_four(weights, source + _SIDE, 4 * _SIDE))
        c = _interleave_four(load_four(weights, source + 2 * _SIDE, 4 * _SIDE))
        d = _interleave_four(load_four(weights, source + 3 * _SIDE, 4 * _SIDE))
        for i in range(4):
            columns = _interleave_four((a[i], b[i], c[i], d[i]))
            store_four(result, (column + 4 * i) * _SIDE + row, _SIDE, columns)
