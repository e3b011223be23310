"""Examples for a training loop of the user's own."""

from typing import Any

from shiftlearn.core.limits import require_range
from shiftlearn.io.shifts import ShiftLike
from shiftlearn.io.targets import TargetLike
from shiftlearn.nets.engines import require_torch
from shiftlearn.oracles.gaussian import teacher_of
from shiftlearn.training.feeds import draw_shift
from shiftlearn.training.targets import training_target


def torch_dataset(
    spec: TargetLike,
    shift: ShiftLike,
    *,
    d: int | None = None,
    batch: int = 64,
    noise: float = 0.0,
    seed: int = 0,
) -> Any:
    """An endless `IterableDataset` of (inputs, labels) batches as signs: those that `train` sees.

    Give a `DataLoader` `batch_size=None`. A callable target needs `d`.
    """
    require_torch()
    from shiftlearn.nets.pytorch.dataset import ExampleDataset

    require_range("batch", batch, 1)
    function = training_target(spec, d).function
    drawn = draw_shift(shift, function, seed)
    return ExampleDataset(teacher_of(function, noise, seed), drawn, batch)
