"""How every statistical oracle turns true values into answers, and what it bills for them."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from shiftlearn.core.bits import Array, Rng, as_array
from shiftlearn.core.errors import InputError
from shiftlearn.core.spec import look_up
from shiftlearn.oracles.base import Bill

# Maps the true values of a batch, the tolerance and a generator to the answers.
Adversary: TypeAlias = Callable[[Array, float, Rng], ArrayLike]

ADVERSARIES: dict[str, Adversary] = {
    "exact": lambda values, tolerance, rng: values,
    "shrink": lambda values, tolerance, rng: values - np.clip(values, -tolerance, tolerance),
    "flip": lambda values, tolerance, rng: values - np.where(values < 0, -tolerance, tolerance),
    "inflate": lambda values, tolerance, rng: values + np.where(values < 0, -tolerance, tolerance),
    "round": lambda values, tolerance, rng: np.round(values / (2 * tolerance)) * 2 * tolerance,
    "random": lambda values, tolerance, rng: (
        values + tolerance * (1 - 2 * rng.integers(2, size=values.shape))
    ),
}

_ROUNDING = 1e-15


def require_tolerance(tolerance: float) -> None:
    if not 0 < tolerance < 1:
        raise InputError(
            f"tolerance must be above 0 and below 1, not {tolerance}: it is the most by which an "
            "answer may differ from the truth"
        )


def charge(bill: Bill, queries: int, tolerance: float) -> None:
    """Add a batch of statistical queries to the bill."""
    require_tolerance(tolerance)
    if queries:
        bill.queries += queries
        bill.min_tolerance = min(tolerance, bill.min_tolerance or tolerance)


class Answerer:
    """Bills a batch of true values, and lets an adversary move each by up to the tolerance.

    `adversary` is a name in `ADVERSARIES` or the user's own, which is held to the tolerance.
    """

    def __init__(self, bill: Bill, adversary: str | Adversary, rng: Rng) -> None:
        self._bill = bill
        self._trusted = isinstance(adversary, str)
        self._adversary = (
            adversary if callable(adversary) else look_up(adversary, ADVERSARIES, "adversary")
        )
        self._rng = rng

    def __call__(self, values: Array, tolerance: float) -> Array:
        charge(self._bill, values.size, tolerance)
        return self.moved(values, tolerance)

    def moved(self, values: Array, tolerance: float) -> Array:
        """The adversary's answers, with nothing billed."""
        if self._trusted:
            return np.asarray(self._adversary(values, tolerance, self._rng))
        answers = as_array(self._adversary(values.copy(), tolerance, self._rng), "the answers")
        if answers.shape != values.shape:
            raise InputError(
                f"the adversary gave answers of shape {answers.shape} for values of shape "
                f"{values.shape}. Return one answer for each value."
            )
        if not (moved := np.abs(answers - values).max(initial=0)) <= tolerance + _ROUNDING:
            raise InputError(
                f"the adversary moved an answer by {moved:.3g}, past the tolerance of "
                f"{tolerance:.3g}. Keep every answer within the tolerance of its true value."
            )
        return answers.astype(np.float64)
