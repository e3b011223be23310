"""A formula under search, and the description length that the search minimises."""

import math
from dataclasses import dataclass

from shiftlearn.core.bits import Array

BITS_PER_LITERAL = 9.0


def label_bits(errors: float, n: int) -> float:
    """The bits that name which `errors` of n labels are wrong."""
    return sum(-count * math.log2(count / n) for count in (errors, n - errors) if count)


@dataclass(frozen=True, eq=False)
class Candidate:
    """A formula over the columns of `PackedRows`, and how it does on them."""

    gates: Array
    output: int
    size: float  # in literals
    confusion: Array  # counts by [answer, label]

    @property
    def errors(self) -> int:
        return int(self.confusion[0, 1] + self.confusion[1, 0])

    @property
    def formula_bits(self) -> float:
        """A literal of a long formula costs more, since it has more places and signals to pick."""
        return self.size * max(BITS_PER_LITERAL, 5.1 + math.log2(1 + self.size))

    @property
    def next_literal_bits(self) -> float:
        return max(BITS_PER_LITERAL, 6.0 + math.log2(1 + min(self.size, 64)))

    @property
    def bits(self) -> float:
        """The length of the formula and of its errors."""
        n = int(self.confusion.sum())
        return self.formula_bits + label_bits(min(self.errors, n / 2), n)

    @property
    def asymmetric_bits(self) -> float:
        """The same under asymmetric noise: each answer has its own rate of errors."""
        rest = sum(label_bits(ones, zeros + ones) for zeros, ones in self.confusion.tolist())
        return self.formula_bits + rest


def error_bits(candidate: Candidate, asymmetric: bool) -> tuple[float, float]:
    """The bits that one more false alarm costs, and one more miss."""
    n = candidate.confusion.sum()
    if asymmetric:
        low, high = (candidate.confusion[:, 1] + 1) / (candidate.confusion.sum(axis=1) + 2)
        if not len(candidate.gates) or high <= low:
            low = (candidate.confusion[:, 1].sum() + 1) / (n + 2) / 2
            high = min(4 * low, (1 + 2 * low) / 2)
        return max(0.02, math.log2((1 - low) / (1 - high))), max(0.02, math.log2(high / low))
    rate = (candidate.errors + 1) / (n + 2)
    bits = max(math.log2((1 - rate) / rate), 12 / math.sqrt(n))
    return bits, bits
