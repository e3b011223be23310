"""The named models. Each maps the signs of `d` inputs to one score, as a PyTorch module."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from shiftlearn.core.errors import InputError
from shiftlearn.core.limits import require_memory, require_range
from shiftlearn.core.registry import register
from shiftlearn.functions.activations import ACTIVATIONS, ActivationName


@register("model")
def mlp(
    d: int, widths: Sequence[int], /, *, activation: ActivationName = "relu", scale: float = 1.0
) -> Any:
    """The hidden layers of --net. They start at `scale` times PyTorch's initial weights."""
    from torch import nn

    layers: list[nn.Module] = []
    for fan_in, units in pairwise([d, *widths, 1]):
        layers += [nn.Linear(fan_in, units), getattr(nn, ACTIVATIONS[activation].torch_name)()]
    module = nn.Sequential(*layers[:-1])
    for parameter in module.parameters():
        parameter.data *= scale
    return module


@register("model")
def transformer(d: int, *, layers: int = 2, width: int = 64, heads: int = 4) -> Any:
    """An encoder with a token for each input. It needs PyTorch."""
    from shiftlearn.nets.pytorch.transformer import Transformer

    for name, value in {"layers": layers, "width": width, "heads": heads}.items():
        require_range(name, value, 1)
    if width % heads:
        raise InputError(f"width must be a multiple of heads, which is {heads}")
    require_memory(Transformer.bytes_needed(d, layers, width), "this transformer")
    return Transformer(d, layers, width, heads)
