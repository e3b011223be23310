"""Truth tables over some of a function's inputs, in the order of `cube`."""

import numpy as np

from shiftlearn.core.bits import Array, Bits, cube
from shiftlearn.functions.base import BooleanFunction

_BATCH_CELLS = 1 << 22


def batch_rows(d: int) -> int:
    """How many rows of d bits to evaluate at a time."""
    return max(16, _BATCH_CELLS // max(1, d))


def tabulate(function: BooleanFunction, inputs: Array) -> Bits:
    """The truth table over `inputs`, with every other input at 0."""
    low = min(len(inputs), batch_rows(function.d).bit_length() - 1)
    rows = np.zeros((1 << low, function.d), dtype=np.uint8)
    rows[:, inputs[:low]] = cube(low)
    parts = []
    for high in cube(len(inputs) - low):
        rows[:, inputs[low:]] = high
        parts.append(function.evaluate(rows))
    return np.concatenate(parts)


def without_idle_inputs(inputs: Array, table: Bits) -> tuple[Array, Bits]:
    """The inputs that change the table, and the table over those alone."""
    for j in reversed(range(len(inputs))):
        halves = table.reshape(-1, 2, 1 << j)
        if np.array_equal(halves[:, 0], halves[:, 1]):
            inputs, table = np.delete(inputs, j), halves[:, 0].ravel()
    return inputs, table
