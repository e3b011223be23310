"""Streams of examples whose distribution the learner cannot look at."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol

from shiftlearn.core.bits import Bits, seeded
from shiftlearn.distributions.shifts import TargetDependentShift
from shiftlearn.oracles.base import Teacher
from shiftlearn.oracles.examples import ExampleOracle
from shiftlearn.oracles.queries import BudgetSpent

_CHUNK_BITS = 1 << 20


class Stream(Protocol):
    """Any source of independent labelled examples."""

    def draw(self, n: int) -> tuple[Bits, Bits]: ...


class LimitedStream:
    """Passes on up to `count` examples, and nothing else about their source."""

    def __init__(self, draw: Callable[[int], tuple[Bits, Bits]], count: int) -> None:
        self._draw = draw
        self.remaining = count

    def draw(self, n: int) -> tuple[Bits, Bits]:
        if n > self.remaining:
            raise BudgetSpent(f"{n:,} examples were asked with {self.remaining:,} left")
        self.remaining -= n
        return self._draw(n)


def in_chunks(stream: Stream, count: int, d: int) -> Iterator[tuple[Bits, Bits]]:
    """The next `count` examples of d bits, a megabyte at a time."""
    rows = max(1, _CHUNK_BITS // max(d, 16))
    for start in range(0, count, rows):
        yield stream.draw(min(rows, count - start))


@dataclass(frozen=True)
class TargetDependentExamples:
    """A request for examples from a distribution that the teacher's side makes from the target."""

    shift: TargetDependentShift
    count: int

    def open(self, teacher: Teacher) -> LimitedStream:
        distribution = self.shift.for_target(teacher.target, seeded(teacher.seed, "shift"))
        return LimitedStream(ExampleOracle(teacher, distribution).draw, self.count)
