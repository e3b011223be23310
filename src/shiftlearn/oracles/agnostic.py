"""Agnostic labels: wrong answers that asking again does not put right."""

import numpy as np

from shiftlearn.core.bits import Array, Bits
from shiftlearn.core.errors import InputError
from shiftlearn.functions.base import BooleanFunction


class Corrupted(BooleanFunction):
    """`function`, with the label flipped for good on a pseudo-random share `rate` of all inputs.

    A hash of the row decides, so the wrong inputs are the same in every run and are never listed.
    """

    def __init__(self, function: BooleanFunction, rate: float) -> None:
        if not 0 <= rate < 0.5:
            raise InputError(
                f"corrupt must be at least 0 and below 0.5, not {rate}: it is the share of the "
                "inputs whose label is always wrong"
            )
        super().__init__(function.d)
        self.function = function
        self.rate = rate

    def evaluate(self, x: Bits) -> Bits:
        packed = np.packbits(x, axis=1)
        state = np.zeros(len(x), dtype=np.uint64)
        for word in np.pad(packed, ((0, 0), (0, -packed.shape[1] % 8))).view("<u8").T:
            state = _scrambled(state ^ word)
        wrong = _scrambled(state) < np.uint64(self.rate * 2**64)
        labels: Bits = self.function.evaluate(x) ^ wrong
        return labels

    def reads(self) -> Array:
        return np.arange(self.d)


def _scrambled(words: Array) -> Array:
    """One step of SplitMix64."""
    words = words + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        words = (words ^ words >> np.uint64(shift)) * np.uint64(factor)
    return words
