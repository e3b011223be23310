"""A PyTorch module as a function of bits."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from shiftlearn.core.bits import Array, Bits, bits_of, seeded, signs
from shiftlearn.core.errors import InputError
from shiftlearn.functions.base import BooleanFunction, RealFunction
from shiftlearn.functions.network import Trained

_SIGNS_AT_ONCE = 1 << 12  # a transformer holds many numbers for each, and they should stay in cache
_SIGNS_AT_ONCE_ON_A_DEVICE = 1 << 18
_FEWEST_ROWS = 64


class _Module(Trained):
    def __init__(self, module: nn.Module, d: int) -> None:
        super().__init__(d)
        self.module = module

    @property
    def weights(self) -> list[Array]:
        """The parameters that are matrices, or of higher rank."""
        return [copied(p) for p in self.module.parameters() if p.dim() > 1]

    def reads(self) -> Array:
        return np.arange(self.d)

    def scores(self, x: Bits) -> Array:
        return scores(self.module, x)

    def tensors(self) -> dict[str, Array]:
        return {name: _exact(tensor) for name, tensor in self.module.state_dict().items()}

    def input_weights(self) -> Array | None:
        x = seeded(0).integers(2, size=(_FEWEST_ROWS, self.d), dtype=np.uint8)
        found = []

        def look(layer: nn.Module, inputs: Tensor, _: Any) -> None:
            # It may be scaled or shifted, but column j must still say what bit j is.
            if isinstance(layer, nn.Linear) and inputs.shape == x.shape:
                above = copied(inputs > inputs.mean(dim=0))
                if ((above == x).all(axis=0) | (above != x).all(axis=0)).all():
                    found.append(copied(layer.weight))

        self._watch(x, look)
        return np.concatenate(found) if found else None

    def dead_units(self, x: Bits) -> list[Array]:
        """The units are the last axis of each activation module."""
        extremes: dict[nn.Module, Tensor] = {}

        def look(layer: nn.Module, _: Tensor, values: Any) -> None:
            if type(layer).__module__ == nn.ReLU.__module__ and isinstance(values, Tensor):
                seen = torch.stack(values.flatten(0, -2).aminmax(dim=0))
                earlier = extremes.get(layer, seen)
                if earlier.shape == seen.shape:  # one module may serve layers of several widths
                    extremes[layer] = torch.stack(torch.cat([earlier, seen]).aminmax(dim=0))

        self._watch(x, look)
        return [_exact(low == high) for low, high in extremes.values()]

    def _watch(self, x: Bits, look: Callable[[nn.Module, Tensor, Any], None]) -> None:
        def hook(layer: nn.Module, inputs: tuple[Any, ...], values: Any) -> None:
            if inputs and isinstance(inputs[0], Tensor) and inputs[0].dim() > 1:
                look(layer, inputs[0], values)

        handles = [layer.register_forward_hook(hook) for layer in self.module.modules()]
        try:
            self.scores(x)
        finally:
            for handle in handles:
                handle.remove()


class ModuleFunction(_Module, BooleanFunction):
    """A module that reads signs, and gives bit 1 where its output is negative."""

    def evaluate(self, x: Bits) -> Bits:
        return bits_of(self.scores(x))


class RealModule(_Module, RealFunction):
    """A module that reads signs, and whose output is the label."""

    def evaluate(self, x: Bits) -> Array:
        return self.scores(x).astype(np.float64)


def copied(tensor: Tensor) -> Array:
    return _exact(tensor.float())


def signs_for(module: nn.Module, bits: Bits) -> Tensor:
    return torch.from_numpy(signs(bits, np.int8)).to(next(module.parameters()))


def outputs(module: nn.Module, rows: Tensor) -> Tensor:
    values: Tensor = module(rows)
    if values.numel() != len(rows):
        raise InputError(
            f"the module must give one number a row, but gave shape {tuple(values.shape)} "
            f"for {len(rows)} rows"
        )
    return values.reshape(-1)


def scores(module: nn.Module, x: Bits) -> Array:
    module.eval()
    with torch.no_grad():
        rows = signs_for(module, x)
        at_once = _SIGNS_AT_ONCE if rows.is_cpu else _SIGNS_AT_ONCE_ON_A_DEVICE
        pieces = rows.split(max(_FEWEST_ROWS, at_once // x.shape[1]))
        return copied(torch.cat([outputs(module, piece) for piece in pieces]))


def _exact(tensor: Tensor) -> Array:
    tensor = tensor.detach().cpu()
    return np.array((tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy())
