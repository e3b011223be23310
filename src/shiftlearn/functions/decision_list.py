"""Decision lists, and the polynomial thresholds from which their rules are made."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from shiftlearn.core import wording
from shiftlearn.core.bits import Array, Bits, as_indices
from shiftlearn.core.errors import InputError
from shiftlearn.functions.base import BooleanFunction
from shiftlearn.functions.builder import NetlistBuilder
from shiftlearn.functions.netlist import FALSE, TRUE
from shiftlearn.functions.vote import READABLE_LENGTH, checked_weights, weighted_sum


def literal_table(x: Bits) -> Bits:
    """Column l is the value of the netlist literal l: false, true, x0, NOT x0, x1, ..."""
    table = np.empty((len(x), 2 * x.shape[1] + 2), dtype=np.uint8)
    table[:, FALSE], table[:, TRUE] = 0, 1
    table[:, 2::2], table[:, 3::2] = x, x ^ 1
    return table


def products(x: Bits, monomials: Array) -> Bits:
    """Column k is the AND of the literals in row k of `monomials`."""
    table = literal_table(x)
    values: Bits = table[:, monomials[:, 0]]
    for factor in monomials.T[1:]:
        values &= table[:, factor]
    return values


class PolynomialThreshold(BooleanFunction):
    """True where the whole-number weights of the true monomials add up to `threshold` or more.

    A monomial is a row of netlist literals, padded with the literal for true.
    """

    kind = "polynomial-threshold"

    def __init__(self, d: int, monomials: ArrayLike, weights: ArrayLike, threshold: int) -> None:
        super().__init__(d)
        self.monomials = as_indices(monomials, 2 * d + 2, "literals")
        if self.monomials.ndim != 2 or not self.monomials.size:
            raise InputError("monomials must be rows of literals, all of one length")
        self.weights, self.threshold = checked_weights(weights, threshold, len(self.monomials))

    @classmethod
    def of_literal(cls, d: int, literal: int) -> "PolynomialThreshold":
        return cls(d, [[literal]], [1], 1)

    @property
    def literal(self) -> int | None:
        """The literal that `of_literal` was given, if that made this function."""
        plain = self.monomials.size == 1 and self.weights[0] == self.threshold == 1
        return int(self.monomials[0, 0]) if plain else None

    def shifted(self, offset: int, d: int) -> "PolynomialThreshold":
        """The same function of the inputs that start at `offset` among d."""
        moved = np.where(self.monomials > TRUE, self.monomials + 2 * offset, self.monomials)
        return PolynomialThreshold(d, moved, self.weights, self.threshold)

    def fields(self) -> dict[str, Any]:
        return {
            "d": self.d,
            "monomials": self.monomials,
            "weights": self.weights,
            "threshold": self.threshold,
        }

    def evaluate(self, x: Bits) -> Bits:
        if (literal := self.literal) is not None:
            column = x[:, literal // 2 - 1] if literal > TRUE else np.zeros(len(x), np.uint8)
            return np.asarray(column ^ (literal & 1), dtype=np.uint8)
        read = self.monomials[self.monomials > TRUE] // 2 - 1
        if len(read) and read.max() - read.min() + 1 < self.d:
            start, stop = int(read.min()), int(read.max()) + 1
            return self.shifted(-start, stop - start).evaluate(x[:, start:stop])
        labels = np.empty(len(x), dtype=np.uint8)
        step = max(1, (1 << 22) // max(len(self.weights), self.d))
        for start in range(0, len(x), step):
            sums = products(x[start : start + step], self.monomials) @ self.weights.astype(float)
            labels[start : start + step] = sums >= self.threshold
        return labels

    def wire(self, builder: NetlistBuilder) -> int:
        terms = [builder.all_of(row) for row in self.monomials.tolist()]
        return builder.at_least(terms, self.weights.tolist(), self.threshold)

    def formula(self) -> str:
        return self.worded(self.names)

    def worded(self, names: Sequence[str]) -> str:
        texts = [_conjunction(names, row) for row in self.monomials.tolist()]
        if self.literal is not None:
            return texts[0]
        return weighted_sum(texts, self.weights.tolist(), self.threshold)


class DecisionList(BooleanFunction):
    """The outcome of the first condition that holds. The last outcome has no condition."""

    kind = "decision-list"

    def __init__(
        self,
        d: int,
        conditions: Sequence[PolynomialThreshold],
        outcomes: Sequence[PolynomialThreshold],
    ) -> None:
        super().__init__(d)
        self.conditions, self.outcomes = list(conditions), list(outcomes)
        parts = self.conditions + self.outcomes
        if not all(isinstance(part, PolynomialThreshold) and part.d == d for part in parts):
            raise InputError(f"a decision list is made of polynomial thresholds of {d} inputs")
        if len(outcomes) != len(conditions) + 1:
            raise InputError("a decision list needs one more outcome than it has conditions")

    def shifted(self, offset: int, d: int) -> "DecisionList":
        """The same function of the inputs that start at `offset` among d."""
        conditions = [part.shifted(offset, d) for part in self.conditions]
        return DecisionList(d, conditions, [part.shifted(offset, d) for part in self.outcomes])

    def fields(self) -> dict[str, Any]:
        return {"d": self.d, "conditions": self.conditions, "outcomes": self.outcomes}

    def evaluate(self, x: Bits) -> Bits:
        labels = self.outcomes[-1].evaluate(x)
        for condition, outcome in self._rules()[::-1]:
            labels = np.where(condition.evaluate(x), outcome.evaluate(x), labels)
        return labels

    def wire(self, builder: NetlistBuilder) -> int:
        result = self.outcomes[-1].wire(builder)
        for condition, outcome in self._rules()[::-1]:
            result = builder.mux(condition.wire(builder), result, outcome.wire(builder))
        return result

    def formula(self) -> str | None:
        rules, last = self._rules(), self.outcomes[-1]
        vetoes = [c.literal for c, o in rules if o.literal == FALSE and c.literal is not None]
        if len(vetoes) == len(rules) and last.literal is not None:
            return _conjunction(self.names, [*(veto ^ 1 for veto in vetoes), last.literal])
        parts = [f"IF {c.worded(self.names)} THEN {o.worded(self.names)}" for c, o in rules]
        text = " ELSE ".join([*parts, last.worded(self.names)])
        return text if len(text) <= READABLE_LENGTH else None

    def _rules(self) -> list[tuple[PolynomialThreshold, PolynomialThreshold]]:
        return list(zip(self.conditions, self.outcomes, strict=False))


def _conjunction(names: Sequence[str], literals: Sequence[int]) -> str:
    if FALSE in literals:
        return "FALSE"
    return wording.conjunction(names, [(i // 2 - 1, ~i & 1) for i in sorted(literals) if i > TRUE])
