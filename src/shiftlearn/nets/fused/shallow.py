"""The fused engine for one hidden layer."""

import numpy as np

from shiftlearn.bits import Array, Bits
from shiftlearn.jit import lean_kernel
from shiftlearn.nets.fused import permutes, tables
from shiftlearn.nets.fused.indexing import (
    PAIR,
    ZERO_ENTRY,
    Index,
    index_inputs,
    index_rows,
    new_index,
)
from shiftlearn.nets.fused.permutes import TILES
from shiftlearn.nets.fused.tables import Scratch
from shiftlearn.nets.fused.update import Rule, descend, loss_and_slopes
from shiftlearn.nets.fused.vectors import (
    LANES,
    aligned,
    has_wide_permute,
    keep,
    load,
    splat,
    store,
    total,
)
from shiftlearn.nets.sgd import Engine, Sgd, State

_SCORED_AT_ONCE = 512
_FLOATS_IN_CACHE = 1 << 16


class ShallowEngine(Engine):
    def __init__(self, state: State, sgd: Sgd, permuting: bool | None = None) -> None:
        """`permuting` chooses the backward pass. The default is the faster on this processor."""
        self._width, self._d = state.parameters[0].shape
        self._rule = Rule.of(sgd)
        self._weights = self._tiled(state.parameters)
        self._velocities = self._tiled(state.velocities)
        permuting = has_wide_permute() if permuting is None else permuting
        self._index = new_index(sgd.batch, self._d, permutes.ROWS if permuting else 4)
        self._work = self._scratch(self._index)
        self._shared = permutes.new_shared(self._index) if permuting else None

    def train(self, x: Bits, y: Bits) -> Array:
        losses, by_row = np.empty(len(x) // self._rule.batch), aligned(2, len(self._index.order))
        arrays = self._index, self._work, self._shared, by_row, losses
        _train(self._weights, self._velocities, x, y, self._rule, *arrays)
        return losses

    def scores(self, x: Bits) -> Array:
        scores, index = aligned(len(x) + _SCORED_AT_ONCE), new_index(_SCORED_AT_ONCE, self._d, 4)
        _score(self._weights, x, index, self._scratch(index), scores)
        return scores[: len(x)]

    def state(self) -> State:
        return State(self._untiled(self._weights), self._untiled(self._velocities))

    def _tiled(self, arrays: list[Array]) -> Array:
        """Units that only pad the width are all zero, so they are never active and never move."""
        tiles, d = -(-self._width // (TILES * LANES)) * TILES, self._d
        units = np.zeros((tiles * LANES, d + 3), dtype=np.float32)
        units[: self._width, : d + 2] = np.column_stack([arrays[0], arrays[1], arrays[2][0]])
        units[0, d + 2] = arrays[3][0]
        tiled = aligned(tiles, d + 3, LANES)
        tiled[...] = units.reshape(tiles, LANES, d + 3).transpose(0, 2, 1)
        return tiled

    def _untiled(self, tiled: Array) -> list[Array]:
        d = self._d
        units = tiled.transpose(0, 2, 1).reshape(-1, d + 3)[: self._width]
        parts = units[:, :d], units[:, d], units[None, :, d + 1], units[0, d + 2 :]
        return [part.copy() for part in parts]

    def _scratch(self, index: Index) -> Scratch:
        rows, inputs = len(index.order), index.by_input.shape[1]
        return Scratch(
            tables=aligned(ZERO_ENTRY + PAIR),
            sums=aligned(max(rows, inputs) * PAIR),
            outputs=aligned(rows * LANES),
            active=aligned(len(self._weights), -(-rows // tables.ROWS_A_WORD) * LANES),
            slopes=aligned(rows + permutes.ROWS),
        )


@lean_kernel
def _train(
    weights: Array,
    velocities: Array,
    x: Bits,
    y: Bits,
    rule: Rule,
    index: Index,
    work: Scratch,
    shared: permutes.Shared | None,
    by_row: Array,
    losses: Array,
) -> None:
    batch, d, steps, scores, slopes = rule.batch, x.shape[1], len(losses), by_row[0], by_row[1]
    # A band of tiles runs its backward pass and its next forward pass while it is in the cache.
    band = TILES * max(1, _FLOATS_IN_CACHE // (TILES * weights[0].size))
    for step in range(steps + 1):
        rows = x[step * batch : (step + 1) * batch]
        if step < steps:
            index_rows(rows, index)
        for first in range(0, len(weights), band):
            end = min(first + band, len(weights))
            if shared is None:
                for tile in range(first, end if step > 0 else first):
                    tables.backward(weights, velocities, tile, rule, index, work)
            elif step > 0:
                permutes.backward(weights, velocities, first, end, rule, index, work, shared)
            if step < steps:
                tables.forward(weights, first, end, index, work)
        if step == steps:
            break
        _collect(weights, index, work, scores)
        labels = y[step * batch : (step + 1) * batch]
        losses[step] = loss_and_slopes(rule.loss, scores, labels, slopes)
        for place, r in enumerate(index.order):
            work.slopes[place] = slopes[r]
        gradient = keep(np.uint16(1), splat(slopes.sum()))
        descend(weights, velocities, (d + 2) * LANES, splat(1), gradient, rule)
        if shared is None:
            index_inputs(rows, 4, index)
        else:
            index_inputs(rows, permutes.ROWS, index)
            permutes.prepare(index, work, shared)


@lean_kernel
def _score(weights: Array, x: Bits, index: Index, work: Scratch, scores: Array) -> None:
    for start in range(0, len(x), len(index.order)):
        index_rows(x[start : start + len(index.order)], index)
        tables.forward(weights, 0, len(weights), index, work)
        _collect(weights, index, work, scores[start:])


@lean_kernel
def _collect(weights: Array, index: Index, work: Scratch, scores: Array) -> None:
    for place, r in enumerate(index.order):
        scores[r] = total(load(work.outputs, place * LANES)) + weights[0, -1, 0]
        store(work.outputs, place * LANES, splat(0))
