"""The fused engine for one hidden layer."""

import numpy as np

from shiftlearn.bits import Array, Bits
from shiftlearn.jit import lean_kernel
from shiftlearn.nets.fused import permutes, tables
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

_SCORED_AT_ONCE = 192


class ShallowEngine(Engine):
    def __init__(self, state: State, sgd: Sgd, permuting: bool | None = None) -> None:
        """`permuting` chooses the backward pass. The default is the faster on this processor."""
        self._width, self._d = state.parameters[0].shape
        self._rule = Rule.of(sgd)
        self._weights = self._tiled(state.parameters)
        self._velocities = self._tiled(state.velocities)
        permuting = has_wide_permute() if permuting is None else permuting
        self._work = self._scratch(sgd.batch, permutes.ROWS if permuting else 4)
        self._shared = aligned(len(self._work.by_input) * permutes.GROUP) if permuting else None
        self._scoring = self._scratch(_SCORED_AT_ONCE, 4)

    def train(self, x: Bits, y: Bits) -> Array:
        losses = np.empty(len(x) // self._rule.batch)
        _train(self._weights, self._velocities, x, y, self._rule, self._work, self._shared, losses)
        return losses

    def scores(self, x: Bits) -> Array:
        scores = np.empty(len(x), dtype=np.float32)
        _score(self._weights, x, self._scoring, scores)
        return scores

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

    def _scratch(self, batch: int, rows_in_group: int) -> Scratch:
        """Rows that only pad the batch keep a slope of 0."""
        rows, inputs = -(-batch // 4) * 4, (self._d // 4 + 1) * 4
        return Scratch(
            tables=aligned(tables.TABLES_AT_ONCE * tables.TABLE),
            sums=aligned(max(rows, inputs) * LANES),
            outputs=aligned(rows * LANES),
            active=np.zeros((len(self._weights), rows + rows_in_group), dtype=np.uint16),
            by_row=np.zeros((-(-self._d // 4), rows), dtype=np.uint16),
            by_input=np.zeros((-(-batch // rows_in_group), inputs), dtype=np.uint16),
            nibbles=np.zeros(batch * self._d, dtype=np.uint8),
            scores=aligned(rows),
            slopes=aligned(rows + rows_in_group),
        )


@lean_kernel
def _train(
    weights: Array,
    velocities: Array,
    x: Bits,
    y: Bits,
    rule: Rule,
    work: Scratch,
    shared: Array | None,
    losses: Array,
) -> None:
    batch, d, steps = rule.batch, x.shape[1], len(losses)
    # A tile's backward pass runs just before its next forward pass, while it is in the cache.
    for step in range(steps + 1):
        rows = x[step * batch : (step + 1) * batch]
        tables.index_rows(rows, work)
        for tile in range(len(weights)):
            if shared is None:
                if step > 0:
                    tables.backward(weights, velocities, tile, rule, work)
            elif step > 0 and tile % TILES == 0:
                permutes.backward_four(weights, velocities, tile, rule, work, shared)
            if step < steps:
                tables.forward(weights, tile, work)
        if step == steps:
            break
        _collect(weights, work)
        labels = y[step * batch : (step + 1) * batch]
        losses[step] = loss_and_slopes(rule.loss, work.scores, labels, work.slopes)
        gradient = keep(np.uint16(1), splat(work.slopes.sum()))
        descend(weights, velocities, (d + 2) * LANES, gradient, rule)
        if shared is None:
            tables.index_inputs(rows, 4, work.by_input)
        else:
            tables.index_inputs(rows, permutes.ROWS, work.by_input)
            permutes.tabulate_slopes(work, shared)


@lean_kernel
def _score(weights: Array, x: Bits, work: Scratch, scores: Array) -> None:
    for start in range(0, len(x), len(work.scores)):
        rows = x[start : start + len(work.scores)]
        tables.index_rows(rows, work)
        for tile in range(len(weights)):
            tables.forward(weights, tile, work)
        _collect(weights, work)
        for r in range(len(rows)):
            scores[start + r] = work.scores[r]


@lean_kernel
def _collect(weights: Array, work: Scratch) -> None:
    for r in range(len(work.scores)):
        work.scores[r] = total(load(work.outputs, r * LANES)) + weights[0, -1, 0]
        store(work.outputs, r * LANES, splat(0))
