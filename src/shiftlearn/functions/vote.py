"""Weighted votes of other functions."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from shiftlearn.core.bits import Array, Bits, as_array
from shiftlearn.core.errors import InputError
from shiftlearn.functions.base import BooleanFunction
from shiftlearn.functions.builder import NetlistBuilder

READABLE_LENGTH = 500
_MAX_WEIGHT = 1 << 31


def checked_weights(weights: ArrayLike, threshold: int, count: int) -> tuple[Array, int]:
    """Whole numbers, so that a sum is exact and an exported circuit agrees on every tie."""
    values = as_array(weights, "weights")
    whole = values.dtype.kind in "iu" and values.shape == (count,)
    if not whole or values.min() < -_MAX_WEIGHT or values.max() > _MAX_WEIGHT:
        raise InputError(f"weights must be {count} whole numbers of at most 31 bits")
    if abs(operator.index(threshold)) > _MAX_WEIGHT**2:
        raise InputError("a threshold must have at most 62 bits")
    return values.astype(np.int64), int(threshold)


def weighted_sum(parts: Sequence[str], weights: Sequence[int], threshold: int) -> str:
    """A threshold in words, where [F] is 1 if F holds and 0 if not."""
    terms = (
        f"{'-' if weight < 0 else '+'} {'' if abs(weight) == 1 else f'{abs(weight)}*'}[{part}]"
        for part, weight in zip(parts, weights, strict=True)
        if weight
    )
    return f"({' '.join(terms).removeprefix('+ ') or 0} >= {threshold})"


class Vote(BooleanFunction):
    """True where the weights of the voters that say true add up to `threshold` or more."""

    kind = "vote"

    def __init__(
        self, d: int, voters: Sequence[BooleanFunction], weights: ArrayLike, threshold: int
    ) -> None:
        super().__init__(d)
        self.voters = list(voters)
        if not voters or not all(isinstance(v, BooleanFunction) and v.d == d for v in voters):
            raise InputError(f"a vote needs voters that are functions of {d} inputs")
        self.weights, self.threshold = checked_weights(weights, threshold, len(voters))

    def fields(self) -> dict[str, Any]:
        return {
            "d": self.d,
            "voters": self.voters,
            "weights": self.weights,
            "threshold": self.threshold,
        }

    def evaluate(self, x: Bits) -> Bits:
        total = np.zeros(len(x), dtype=np.int64)
        for voter, weight in zip(self.voters, self.weights, strict=True):
            total += weight * voter.evaluate(x)
        return (total >= self.threshold).view(np.uint8)

    def reads(self) -> Array:
        return np.unique(np.concatenate([voter.reads() for voter in self.voters]))

    def wire(self, builder: NetlistBuilder) -> int:
        votes = [voter.wire(builder) for voter in self.voters]
        return builder.at_least(votes, self.weights.tolist(), self.threshold)

    def formula(self) -> str | None:
        parts: list[str] = []
        for voter in self.voters:
            part = voter.named(self.names).formula()
            if part is None or len(part) + sum(map(len, parts)) > READABLE_LENGTH:
                return None
            parts.append(part)
        if len(parts) == 1 and 0 < self.threshold <= self.weights[0]:
            return parts[0]
        return weighted_sum(parts, self.weights.tolist(), self.threshold)
