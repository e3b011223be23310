"""Ordering gates so that each follows the ones that it reads."""

import numpy as np

from shiftlearn.core.bits import Array
from shiftlearn.core.jit import kernel

_NEW, _OPEN, _DONE = 0, 1, 2


def topological_order(starts: Array, operands: Array) -> tuple[Array, int | None]:
    """An order of the gates, or else a gate that lies on a cycle.

    Gate g reads `operands[starts[g]:starts[g + 1]]`, where a negative number is not a gate.
    """
    count = len(starts) - 1
    if (operands < np.repeat(np.arange(count), np.diff(starts))).all():
        return np.arange(count), None
    order, cyclic = _depth_first(starts.astype(np.int64), operands.astype(np.int64))
    return order, None if cyclic < 0 else int(cyclic)


@kernel
def _depth_first(starts: Array, operands: Array) -> tuple[Array, int]:
    count = len(starts) - 1
    state = np.zeros(count, dtype=np.uint8)
    order = np.empty(count, dtype=np.int64)
    stack = np.empty(count, dtype=np.int64)
    cursor = starts.copy()
    done = 0
    for root in range(count):
        if state[root] != _NEW:
            continue
        stack[0], state[root], depth = root, _OPEN, 1
        while depth:
            gate = stack[depth - 1]
            if cursor[gate] == starts[gate + 1]:
                order[done], state[gate] = gate, _DONE
                done += 1
                depth -= 1
                continue
            operand = operands[cursor[gate]]
            cursor[gate] += 1
            if operand < 0 or state[operand] == _DONE:
                continue
            if state[operand] == _OPEN:
                return order, operand
            stack[depth], state[operand] = operand, _OPEN
            depth += 1
    return order, -1
