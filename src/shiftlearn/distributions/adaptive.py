"""The interface of a shift that follows the learner."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, TypeAlias

from shiftlearn.core.bits import Array, Bits, Rng
from shiftlearn.distributions.base import Distribution

# The network's real output on each row, as it is now. A negative output is the label 1.
Scorer: TypeAlias = Callable[[Bits], Array]


class AdaptiveShift(ABC):
    """Chooses training rows in rounds, knowing how the network did on the earlier ones.

    It sees its own rows, their noisy labels and the network's outputs. It never sees the target,
    clean labels or the test set. All its randomness must come from the generator that it is given.
    """

    d: int
    steps_a_round: int = 64

    def __repr__(self) -> str:
        return f"<{type(self).__name__} over {self.d} bits>"

    @abstractmethod
    def draw(self, n: int, rng: Rng, score: Scorer) -> Bits:
        """The n rows of a round, in the order of training. `score` labels nothing."""

    @abstractmethod
    def observe(self, x: Bits, outputs: Array, labels: Array) -> None:
        """The round's rows, the output on each just before its step, and their noisy labels."""

    @abstractmethod
    def state(self) -> dict[str, Any]:
        """All that changes from round to round, in JSON's types."""

    @abstractmethod
    def restore(self, state: dict[str, Any]) -> None:
        """Go back to a `state`."""

    def measures(self) -> dict[str, float]:
        """Numbers that join the run's curve. Those named `NAME[...]` are drawn on one axis."""
        return {}

    def frozen(self) -> Distribution | None:
        """A fixed distribution like the average of the rounds so far, if there is one."""
        return None
