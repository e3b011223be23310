"""What answers rows: the interface, and the simplest kind, a function with noise."""

import math
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from shiftlearn.core.bits import Array, Bits, Rng, as_bits, seeded
from shiftlearn.core.errors import InputError
from shiftlearn.core.space.inputs import InputSpace


@dataclass(frozen=True, eq=False)
class Answer:
    """What one run of one row gave."""

    row: Bits
    value: float | None  # 1 fails, 0 passes, or the number; None if the row cannot be tested
    events: tuple[str, ...] = ()  # the lines printed, or those of several outputs that are 1
    note: str = ""  # why the row cannot be tested, or the last words of a failure
    seconds: float = 0.0
    key: str = ""  # the run's name in a log


class Labeller(ABC):
    """Answers rows a few at a time. Use it in a `with`, whose end stops whatever still runs."""

    space: InputSpace
    jobs: int = 1
    running: int = 0  # rows submitted whose answers have not been taken
    history: Sequence[Answer] = ()  # the runs that were made before the `with` began, in order
    failing: Bits | None = None  # a row known to fail
    passing: Bits | None = None

    @property
    def resumed(self) -> bool:
        """Whether the history holds runs that an earlier process made."""
        return bool(self.history)

    @abstractmethod
    def submit(self, rows: Bits) -> None:
        """Start a fresh run of each row, without waiting."""

    @abstractmethod
    def wait(self) -> Answer:
        """The answer of the next run to end."""

    def label(self, rows: Bits) -> list[Answer]:
        """Run the rows, while no others run, and give their answers in the same order."""
        self.submit(rows)
        ended: dict[bytes, list[Answer]] = {}
        while self.running:
            answer = self.wait()
            ended.setdefault(answer.row.tobytes(), []).append(answer)
        return [ended[row.tobytes()].pop(0) for row in np.asarray(rows, dtype=np.uint8)]

    def forget(self, answers: Iterable[Answer]) -> None:
        """Keep doubtful answers out of the history when the work resumes."""
        return

    def reproducer(self, row: Bits) -> str | None:
        """A shell line that runs the row, if there is one."""
        return None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        return


class FunctionLabeller(Labeller):
    """A batch callable that gives bits, numbers or several bits a row. NaN is 'cannot be tested'.

    `noise` flips bits with that chance. For a `numeric` box it is a standard deviation.
    """

    def __init__(
        self,
        box: Callable[[Bits], Any],
        space: InputSpace,
        *,
        noise: float = 0.0,
        rng: Rng | None = None,
        outputs: Sequence[str] | None = None,
        jobs: int = 1,
        numeric: bool = False,
    ) -> None:
        self.space, self.jobs, self.outputs = space, jobs, outputs
        self._box, self._noise, self._numeric = box, noise, numeric
        self._rng = rng or seeded(0, "noise")
        self._asked: list[Bits] = []
        self._answers = deque[Answer]()

    def submit(self, rows: Bits) -> None:
        self._asked.extend(np.array(rows, dtype=np.uint8))
        self.running += len(rows)

    def wait(self) -> Answer:
        if not self._answers:
            rows, self._asked = self._asked, []
            self._answers.extend(map(self._answer, rows, self._evaluate(np.array(rows))))
        self.running -= 1
        return self._answers.popleft()

    def _evaluate(self, x: Bits) -> Array:
        given = self._box(x)
        try:
            y = np.asarray(given, dtype=float)
        except (TypeError, ValueError):
            raise InputError(f"the box must return bits or numbers, not {given!r:.60}") from None
        if y.ndim not in (1, 2) or len(y) != len(x):
            raise InputError(
                f"the box must return one answer for each row, but for {len(x)} rows it "
                f"returned the shape {y.shape}"
            )
        if y.ndim == 2 and y.shape[1] > 1:
            as_bits(y[~np.isnan(y)], "with several outputs, the box's answers")
        if self._noise and self._numeric:
            y = y + self._rng.normal(0, self._noise, y.shape)
        elif self._noise:
            y = np.where(self._rng.random(y.shape) < self._noise, 1 - y, y)
        if y.ndim == 2 and y.shape[1] == 1:
            return y[:, 0]
        if y.ndim == 2 and self.outputs is None:
            self.outputs = tuple(f"y{j}" for j in range(y.shape[1]))
        return y

    def _answer(self, row: Bits, y: Array) -> Answer:
        if not math.isfinite(y.sum()):
            return Answer(row, None, note="the box gave no number")
        if y.ndim == 0:
            return Answer(row, float(y))
        events = (name for name, bit in zip(self.outputs or (), y, strict=True) if bit)
        return Answer(row, 0.0, tuple(events))
