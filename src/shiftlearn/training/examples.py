"""Examples for a training loop of the user's own."""

from typing import Any

from shiftlearn.core.limits import require_range
from shiftlearn.io.objects import distribution, target
from shiftlearn.io.shifts import ShiftLike
from shiftlearn.io.targets import TargetLike
from shiftlearn.nets.engines import require_torch
from shiftlearn.oracles.base import Teacher


def torch_dataset(
    spec: TargetLike, shift: ShiftLike, *, batch: int = 64, noise: float = 0.0, seed: int = 0
) -> Any:
    """An endless `IterableDataset` of (inputs, labels) batches as signs: those that `train` sees.

    Give a `DataLoader` `batch_size=None`.
    """
    require_torch()
    from shiftlearn.nets.pytorch.dataset import ExampleDataset

    require_range("batch", batch, 1)
    function = target(spec)
    drawn = distribution(shift, function, seed=seed)
    return ExampleDataset(Teacher(function, noise, seed), drawn, batch)
