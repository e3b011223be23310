"""The named optimisers, as PyTorch has them. The other engines follow the same rules without it."""

from typing import Any

from shiftlearn.core.registry import register


@register("optimizer")
def sgd(parameters: Any, lr: float, *, momentum: float = 0.0, weight_decay: float = 0.0) -> Any:
    """Stochastic gradient descent, as torch.optim.SGD."""
    import torch

    return torch.optim.SGD(parameters, lr, momentum, weight_decay=weight_decay)


@register("optimizer")
def adam(
    parameters: Any,
    lr: float,
    *,
    beta1: float = 0.9,
    beta2: float = 0.999,
    eps: float = 1e-8,
    weight_decay: float = 0.0,
) -> Any:
    """As torch.optim.Adam, whose weight decay is a part of the gradient."""
    import torch

    return torch.optim.Adam(parameters, lr, (beta1, beta2), eps, weight_decay)


@register("optimizer")
def adamw(
    parameters: Any,
    lr: float,
    *,
    beta1: float = 0.9,
    beta2: float = 0.999,
    eps: float = 1e-8,
    weight_decay: float = 0.01,
) -> Any:
    """As torch.optim.AdamW, whose weight decay shrinks the weights directly."""
    import torch

    return torch.optim.AdamW(parameters, lr, (beta1, beta2), eps, weight_decay)
