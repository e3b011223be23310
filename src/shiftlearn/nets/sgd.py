"""What defines a training run apart from its data, and the interface of the engines."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from shiftlearn.core.bits import Array, Bits, Rng
from shiftlearn.core.errors import InputError
from shiftlearn.core.limits import require_range
from shiftlearn.core.spec import look_up
from shiftlearn.functions.base import BooleanFunction
from shiftlearn.functions.network import Network
from shiftlearn.nets.losses import LOSSES


@dataclass(frozen=True)
class Sgd:
    """PyTorch's rule: v = momentum * v + gradient + weight_decay * w, then w -= lr * v."""

    lr: float = 0.01
    batch: int = 64
    loss: str = "square"
    momentum: float = 0.0
    weight_decay: float = 0.0

    def __post_init__(self) -> None:
        if not 0 < self.lr < 1e30:
            raise InputError(f"lr must be a positive number, not {self.lr}")
        if not 0 <= self.momentum < 1:
            raise InputError(f"momentum must be at least 0 and below 1, not {self.momentum}")
        require_range("batch", self.batch, 1)
        require_range("weight_decay", self.weight_decay, 0, 10**6)
        look_up(self.loss, LOSSES, "loss")


@dataclass(frozen=True)
class State:
    """Each layer's (units, inputs) weights and then its biases, and a velocity for each."""

    parameters: list[Array]
    velocities: list[Array]


def initial_state(d: int, widths: Sequence[int], rng: Rng) -> State:
    """PyTorch's default: every parameter is uniform within 1/sqrt(fan-in) of 0."""
    parameters = [
        (rng.uniform(-1, 1, shape) / np.sqrt(fan_in)).astype(np.float32)
        for fan_in, units in pairwise([d, *widths, 1])
        for shape in ((units, fan_in), (units,))
    ]
    return State(parameters, [np.zeros_like(array) for array in parameters])


class Engine(ABC):
    """Trains one network. It is made from a `State` and an `Sgd`."""

    @abstractmethod
    def train(self, x: Bits, y: Bits) -> Array:
        """Take one step on each consecutive batch of rows, and return the batches' losses."""

    @abstractmethod
    def scores(self, x: Bits) -> Array:
        """The network's real output for each row."""

    @abstractmethod
    def state(self) -> State:
        """A copy, from which a new engine goes on exactly as this one would."""

    def function(self) -> BooleanFunction:
        parameters = self.state().parameters
        return Network(parameters[::2], parameters[1::2])
