"""A function seen through only the inputs that it reads, at a known cost a row."""

import time
from collections.abc import Sequence
from datetime import timedelta

import numpy as np

from shiftlearn.core.bits import Array, Bits, Rng
from shiftlearn.core.errors import notice
from shiftlearn.functions.base import BooleanFunction
from shiftlearn.functions.truth_tables import batch_rows, tabulate


class Probe:
    """Evaluates `function` on rows of the `inputs` alone. Every other input is 0."""

    def __init__(self, function: BooleanFunction, inputs: Array | Sequence[int]) -> None:
        self.function = function
        self.inputs = np.asarray(inputs, dtype=np.int64)
        self.k = len(self.inputs)
        self.step = batch_rows(function.d)

    def __call__(self, x: Bits) -> Bits:
        whole = self.k == self.function.d and (np.diff(self.inputs) > 0).all()
        labels = np.empty(len(x), dtype=np.uint8)
        for start in range(0, len(x), self.step):
            rows = x[start : start + self.step]
            if not whole:
                part, rows = rows, np.zeros((len(rows), self.function.d), dtype=np.uint8)
                rows[:, self.inputs] = part
            labels[start : start + self.step] = self.function.evaluate(np.ascontiguousarray(rows))
        return labels

    def table(self) -> Bits:
        """The truth table, in the order of `cube`."""
        if self.k > 12:
            self.warn_if_slow(1 << self.k, "The truth table")
        return tabulate(self.function, self.inputs)

    def warn_if_slow(self, rows: int, what: str) -> None:
        """Time a small batch, and say so if `rows` will take over a minute."""
        batch = np.zeros((min(256, self.step), self.k), dtype=np.uint8)
        self(batch[:1])  # the first call may compile
        start = time.monotonic()
        self(batch)
        if (seconds := (time.monotonic() - start) * rows / len(batch)) > 60:
            wait = timedelta(seconds=round(seconds))
            notice(f"{what} evaluates about {rows:,} rows, which may take {wait} (h:mm:ss).")


def biased_rows(n: int, p: Array, rng: Rng) -> Bits:
    """n rows whose bits are 1 with the chances `p`, which may differ from row to row."""
    return (rng.random((n, p.shape[-1]), dtype=np.float32) < p).view(np.uint8)
