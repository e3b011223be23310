"""A run's own stream of PyTorch's randomness, for initial weights, dropout and the like."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

# PyTorch's generators belong to the whole process.
_ONE_RUN_AT_A_TIME = threading.RLock()


class OwnRandomness:
    """The states of the CPU's generator and, where there is one, of the device's."""

    def __init__(self, seed: int, device: torch.device) -> None:
        self._device = None if device.type == "cpu" else device
        places = dict.fromkeys([torch.device("cpu"), self._device or torch.device("cpu")])
        self.states = [torch.Generator(place).manual_seed(seed).get_state() for place in places]

    @contextmanager
    def in_use(self, keep: bool = True) -> Iterator[None]:
        """Lend the states to PyTorch. Unless `keep`, what is drawn meanwhile is forgotten."""
        with _ONE_RUN_AT_A_TIME:
            outer = self._exchange(self.states)
            try:
                yield
            finally:
                drawn = self._exchange(outer)
            if keep:
                self.states = drawn

    def _exchange(self, states: list[Tensor]) -> list[Tensor]:
        before = [torch.get_rng_state()]
        torch.set_rng_state(states[0])
        if self._device is not None:
            backend = getattr(torch, self._device.type)
            before.append(backend.get_rng_state(self._device))
            backend.set_rng_state(states[1], self._device)
        return before
