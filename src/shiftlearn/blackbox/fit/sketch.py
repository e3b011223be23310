"""A formula under search, and the description length that the search minimises."""

import math
from dataclasses import dataclass

from shiftlearn.core.bits import Array

BITS_PER_LITERAL = 9.0


def label_bits(errors: float, n: int) -> float:
    """The bits that name which `errors` of n labels are wrong."""
    return sum(-count * math.log2(count / n) for count in (errors, n - errors) if count)


@dataclass(frozen=True, eq=False)
class Sketch:
    """A formula over a workbench's columns, and how it does on the rows."""

    gates: Array
    output: int
    cost: float  # in literals
    confusion: Array  # counts by [answer, label]

    @property
    def errors(self) -> int:
        return int(self.confusion[0, 1] + self.confusion[1, 0])

    @property
    def own_bits(self) -> float:
        """A literal of a long formula costs more, since it has more places and signals to pick."""
        return self.cost * max(BITS_PER_LITERAL, 5.1 + math.log2(1 + self.cost))

    @property
    def next_literal_bits(self) -> float:
        return max(BITS_PER_LITERAL, 6.0 + math.log2(1 + min(self.cost, 64)))

    @property
    def bits(self) -> float:
        """The length of the formula and of its errors."""
        n = int(self.confusion.sum())
        return self.own_bits + label_bits(min(self.errors, n / 2), n)

    @property
    def lopsided_bits(self) -> float:
        """The same, where each of the formula's answers has its own rate of errors."""
        rest = sum(label_bits(ones, zeros + ones) for zeros, ones in self.confusion.tolist())
        return self.own_bits + rest


def error_bits(sketch: Sketch, lopsided: bool) -> tuple[float, float]:
    """The bits that one more false alarm costs, and one more miss."""
    n = sketch.confusion.sum()
    if lopsided:
        low, high = (sketch.confusion[:, 1] + 1) / (sketch.confusion.sum(axis=1) + 2)
        if not len(sketch.gates) or high <= low:
            low = (sketch.confusion[:, 1].sum() + 1) / (n + 2) / 2
            high = min(4 * low, (1 + 2 * low) / 2)
        return max(0.02, math.log2((1 - low) / (1 - high))), max(0.02, math.log2(high / low))
    rate = (sketch.errors + 1) / (n + 2)
    bits = max(math.log2((1 - rate) / rate), 12 / math.sqrt(n))
    return bits, bits
