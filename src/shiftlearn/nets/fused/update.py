"""The parts of a step that both kernels share: the loss, and moving a vector of weights."""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import overload

from shiftlearn.core.bits import Array, Bits
from shiftlearn.core.jit import inline, lean_kernel
from shiftlearn.core.vectors import load, splat, store
from shiftlearn.nets.sgd import Sgd

_SQUARE, _HINGE, _LOGISTIC, _COVARIANCE = range(4)
_CODES = {"square": _SQUARE, "hinge": _HINGE, "logistic": _LOGISTIC, "covariance": _COVARIANCE}


class Rule(NamedTuple):
    """An `Sgd` in the types that kernels take."""

    batch: int
    loss: int
    lr: np.float32
    momentum: np.float32
    weight_decay: np.float32

    @staticmethod
    def of(sgd: Sgd) -> "Rule":
        rates = map(np.float32, (sgd.lr, sgd.momentum, sgd.weight_decay))
        return Rule(sgd.batch, _CODES[sgd.loss], *rates)

    def if_used(self, velocities: Array) -> Array | None:
        """Without momentum and decay, a step is just the gradient."""
        return velocities if self.momentum or self.weight_decay else None


@lean_kernel
def loss_and_slopes(code: int, outputs: Array, y: Bits, slopes: Array) -> float:
    """The mean loss. Its derivative in each output goes to `slopes`."""
    n, ones, total = len(y), 0, 0.0
    for r in range(n):
        ones += int(y[r])
    for r in range(n):
        f, sign = outputs[r], 1.0 - 2.0 * y[r]
        if code == _SQUARE:
            value, slope = (f - sign) * (f - sign), 2 * (f - sign)
        elif code == _LOGISTIC:
            value = max(0.0, -sign * f) + math.log1p(math.exp(-abs(f)))
            slope = -sign / (1 + math.exp(sign * f))
        else:
            weight = 1 - sign * (1 - 2 * ones / n) if code == _COVARIANCE else 1.0
            value, slope = (
                (0.0, 0.0) if sign * f >= 1 else (weight * (1 - sign * f), -weight * sign)
            )
        total += value
        slopes[r] = slope / n
    return total / n


@inline
def descend(
    weights: Array, velocities: Array | None, offset: int, scale: Any, gradient: Any, rule: Rule
) -> Any:
    """Follow `scale * gradient`, and return the old weights."""
    old = load(weights, offset)
    store(weights, offset, _moved(old, velocities, offset, scale, gradient, rule))
    return old


def _moved(*_: Any) -> Any:
    raise NotImplementedError("only kernels can call this")


@overload(_moved, jit_options={"_nrt": False})
def _choose_move(old, velocities, offset, scale, gradient, rule):  # type: ignore[no-untyped-def]
    """Chosen at compile time, so that plain SGD keeps no momentum in its registers."""

    def plain(old, velocities, offset, scale, gradient, rule):  # type: ignore[no-untyped-def]
        # The rate and the scale are multiplied first, which can be done outside a loop.
        return old - splat(rule.lr) * scale * gradient

    def with_velocity(old, velocities, offset, scale, gradient, rule):  # type: ignore[no-untyped-def]
        step = scale * gradient + splat(rule.weight_decay) * old
        step = step + splat(rule.momentum) * load(velocities, offset)
        store(velocities, offset, step)
        return old - splat(rule.lr) * step

    return plain if velocities == types.none else with_velocity
