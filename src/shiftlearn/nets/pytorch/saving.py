"""PyTorch's nested states as flat tensors and JSON, because `torch.save` would pickle them."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import safetensors.torch
from torch import Tensor

from shiftlearn.core.bits import Array
from shiftlearn.core.errors import InputError


def packed(state: Any) -> dict[str, Array]:
    """Two arrays of bytes, since NumPy lacks some of PyTorch's types."""
    tensors: dict[str, Tensor] = {}

    def outline(value: Any) -> Any:
        if isinstance(value, Tensor):
            tensors[name := str(len(tensors))] = value.detach().cpu().clone().contiguous()
            return {"tensor": name}
        if isinstance(value, Mapping):
            return {"dict": [[key, outline(item)] for key, item in value.items()]}
        if isinstance(value, list | tuple):
            return {"tuple" if isinstance(value, tuple) else "list": list(map(outline, value))}
        if not isinstance(value, int | float | str | None):
            raise InputError(
                f"the model's or the optimizer's state holds a {type(value).__name__}. "
                "A checkpoint can hold only tensors, numbers, text, lists and dicts."
            )
        return value

    text = json.dumps(outline(state)).encode()
    parts = {"outline": text, "torch": safetensors.torch.save(tensors)}
    return {name: np.frombuffer(content, np.uint8) for name, content in parts.items()}


def unpacked(arrays: Mapping[str, Array]) -> Any:
    tensors = safetensors.torch.load(arrays["torch"].tobytes())

    def rebuild(tagged: dict[str, Any]) -> Any:
        ((kind, content),) = tagged.items()
        if kind == "tensor":
            return tensors[content].clone()
        return {"dict": dict, "list": list, "tuple": tuple}[kind](content)

    return json.loads(arrays["outline"].tobytes(), object_hook=rebuild)
