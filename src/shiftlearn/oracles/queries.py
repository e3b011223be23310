"""Membership queries: one batch that is fixed in advance, or adaptive ones."""

from dataclasses import dataclass

from numpy.typing import ArrayLike

from shiftlearn.core.bits import Bits, as_rows
from shiftlearn.core.errors import ShiftlearnError
from shiftlearn.oracles.base import Teacher


class BudgetSpent(ShiftlearnError):
    """A learner asked for more than it had requested."""


class QueryOracle:
    """Labels any rows, with fresh noise each time, up to `budget` rows in all."""

    def __init__(self, teacher: Teacher, budget: int) -> None:
        self._teacher = teacher
        self.remaining = budget

    def query(self, x: ArrayLike) -> Bits:
        rows = as_rows(x, self._teacher.target.d)
        if len(rows) > self.remaining:
            raise BudgetSpent(f"{len(rows):,} queries were asked with {self.remaining:,} left")
        self.remaining -= len(rows)
        self._teacher.bill.queries += len(rows)
        return self._teacher.label(rows)


@dataclass(frozen=True)
class AdaptiveQueries:
    """A request for queries that may depend on earlier answers."""

    budget: int

    def open(self, teacher: Teacher) -> QueryOracle:
        return QueryOracle(teacher, self.budget)


@dataclass(frozen=True, eq=False)
class LabelledBatch:
    """The rows of a `QueryBatch`, in order, with their noisy labels."""

    x: Bits
    y: Bits


@dataclass(frozen=True, eq=False)
class QueryBatch:
    """A request for the labels of fixed rows. A repeated row gets independent noise."""

    x: Bits

    def open(self, teacher: Teacher) -> LabelledBatch:
        return LabelledBatch(self.x, QueryOracle(teacher, len(self.x)).query(self.x))
