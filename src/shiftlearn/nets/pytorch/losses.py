"""The losses of `nets.losses` on tensors, whose last axis is the batch."""

import torch
from torch import Tensor


def mean_loss(name: str, f: Tensor, y: Tensor) -> Tensor:
    if name == "square":
        values = (f - y).square()
    elif name == "logistic":
        values = torch.nn.functional.softplus(-y * f)
    elif name == "hinge":
        values = torch.relu(1 - y * f)
    else:
        values = (1 - y * y.mean(dim=-1, keepdim=True)) * torch.relu(1 - y * f)
    return values.mean(dim=-1)
