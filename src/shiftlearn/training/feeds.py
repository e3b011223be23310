"""Where a run's batches come from. The rows of a step depend only on the run and that step."""

from collections.abc import Callable

import numpy as np

from shiftlearn.core.bits import Array, Bits, seeded
from shiftlearn.distributions.base import Distribution
from shiftlearn.functions.base import BooleanFunction
from shiftlearn.io.shifts import ShiftLike, resolve_shift
from shiftlearn.oracles.base import Teacher
from shiftlearn.oracles.examples import ExampleOracle
from shiftlearn.training.runs import TrainRun

# From the position of the first row and the number of rows, to the rows and their labels.
Feed = Callable[[int, int], tuple[Bits, Bits]]


def draw_shift(shift: ShiftLike, target: BooleanFunction, seed: int) -> Distribution:
    return resolve_shift(shift).for_target(target, seeded(seed, "shift"))


def make_feed(run: TrainRun, target: BooleanFunction) -> Feed:
    teacher = Teacher(target, run.noise, run.seed)
    first = _fresh(ExampleOracle(teacher, draw_shift(run.shift, target, run.seed)))
    if run.train_size is not None:
        return _Epochs(*first(0, run.train_size), run.seed)
    if run.then is None or run.switch is None:
        return first
    second = _fresh(ExampleOracle(teacher, draw_shift(run.then, target, run.seed), "then"))
    return _curriculum(first, second, run.switch * run.batch, run.ramp * run.batch, run.seed)


def _fresh(oracle: ExampleOracle) -> Feed:
    def feed(start: int, count: int) -> tuple[Bits, Bits]:
        oracle.position = start
        return oracle.draw(count)

    return feed


def _curriculum(first: Feed, second: Feed, switch: int, ramp: int, seed: int) -> Feed:
    """From row `switch` on, the second feed's share rises to all over `ramp` rows."""
    phase = seeded(seed, "ramp").random()

    def feed(start: int, count: int) -> tuple[Bits, Bits]:
        if start + count <= switch:
            return first(start, count)
        if start >= switch + ramp:
            return second(start, count)
        past = np.arange(start, start + count) - switch
        # Multiples of the golden ratio are evenly spread, and need no generator's state.
        later = past >= ramp * ((phase + past * (5**0.5 - 1) / 2) % 1)
        (x, y), (later_x, later_y) = first(start, count), second(start, count)
        x[later], y[later] = later_x[later], later_y[later]
        return x, y

    return feed


class _Epochs:
    """One training set, with its noise fixed, in a new order every epoch."""

    def __init__(self, x: Bits, y: Bits, seed: int) -> None:
        self._x, self._y, self._seed = x, y, seed
        self._latest: tuple[int, Array] | None = None

    def __call__(self, start: int, count: int) -> tuple[Bits, Bits]:
        size = len(self._y)
        pieces = [
            self._order(epoch)[max(0, start - epoch * size) : start + count - epoch * size]
            for epoch in range(start // size, -(-(start + count) // size))
        ]
        rows = np.concatenate(pieces)
        return self._x[rows], self._y[rows]

    def _order(self, epoch: int) -> Array:
        if self._latest is None or self._latest[0] != epoch:
            self._latest = epoch, seeded(self._seed, "epoch", epoch).permutation(len(self._y))
        return self._latest[1]
