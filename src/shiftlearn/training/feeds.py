"""Where a run's batches come from. The rows of a step depend only on the run and that step."""

from collections.abc import Callable

import numpy as np

from shiftlearn.core.bits import Array, Bits, seeded
from shiftlearn.core.errors import InputError
from shiftlearn.distributions.adaptive import AdaptiveShift
from shiftlearn.distributions.base import Distribution
from shiftlearn.distributions.primitives import uniform
from shiftlearn.distributions.shifts import Shift
from shiftlearn.functions.base import Function
from shiftlearn.io.shifts import ShiftLike, resolve_shift
from shiftlearn.oracles.examples import ExampleOracle
from shiftlearn.oracles.gaussian import teacher_of
from shiftlearn.training.following import AdaptiveFeed
from shiftlearn.training.runs import TrainRun, listed
from shiftlearn.training.stages import Stages

# From the position of the first row and the number of rows, to the rows and their labels.
Feed = Callable[[int, int], tuple[Bits, Array]]


_SAMPLED = 1024


def draw_shift(shift: ShiftLike, target: Function, seed: int) -> Distribution:
    return resolve_shift(shift).for_target(target, seeded(seed, "shift"))


def draw_training_shift(
    shift: ShiftLike, target: Function, seed: int
) -> Distribution | AdaptiveShift:
    recipe, rng = resolve_shift(shift), seeded(seed, "shift")
    if isinstance(recipe, Shift) and recipe.draw_for_training:
        return recipe.draw_for_training(target.d, rng)
    return recipe.for_target(target, rng)


class Curriculum:
    """The feed of a run: that of its shift, and then of each later stage that has been reached."""

    def __init__(self, run: TrainRun, target: Function, stages: Stages) -> None:
        self._run, self._stages = run, stages
        teacher = teacher_of(target, run.noise, run.seed)
        specs = run.shift, *listed(run.then)
        purposes = ["examples", "then", *(f"then {i}" for i in range(2, len(specs)))]
        self.adaptive: dict[int, AdaptiveFeed] = {}  # by stage
        self._feeds: list[Feed] = []
        self._shifts: list[Distribution] = []
        for stage, (spec, purpose) in enumerate(zip(specs, purposes, strict=False)):
            shift = draw_training_shift(spec, target, run.seed)
            if isinstance(shift, AdaptiveShift):
                self.adaptive[stage] = AdaptiveFeed(shift, teacher, run.batch, purpose)
                shift = uniform(target.d)  # stands in where only a sample of rows is wanted
            self._shifts.append(shift)
            self._feeds.append(_fresh(ExampleOracle(teacher, shift, purpose)))
        if self.adaptive and (run.train_size is not None or run.ramp):
            raise InputError("an adaptive shift picks every row: leave out train_size and ramp")
        if run.train_size is not None:
            self._feeds = [_Epochs(*self._feeds[0](0, run.train_size), run.seed)]
        self._phase = seeded(run.seed, "ramp").random()

    def __call__(self, start: int, count: int) -> tuple[Bits, Array]:
        feed, batch = self._feeds[0], self._run.batch
        for step, later in zip(self._stages.starts, self._feeds[1:], strict=False):
            feed = _switching(feed, later, step * batch, self._run.ramp * batch, self._phase)
        return feed(start, count)

    def sample(self) -> Bits:
        """Unlabelled rows from every stage, apart from those that are trained on."""
        rng = seeded(self._run.seed, "sample")
        return np.concatenate([shift.sample(_SAMPLED, rng) for shift in self._shifts]).astype(
            np.uint8
        )


def _fresh(oracle: ExampleOracle) -> Feed:
    def feed(start: int, count: int) -> tuple[Bits, Array]:
        oracle.position = start
        return oracle.draw(count)

    return feed


def _switching(first: Feed, second: Feed, switch: int, ramp: int, phase: float) -> Feed:
    """From row `switch` on, the second feed's share rises to all over `ramp` rows."""

    def feed(start: int, count: int) -> tuple[Bits, Array]:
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

    def __init__(self, x: Bits, y: Array, seed: int) -> None:
        self._x, self._y, self._seed = x, y, seed
        self._latest: tuple[int, Array] | None = None

    def __call__(self, start: int, count: int) -> tuple[Bits, Array]:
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
