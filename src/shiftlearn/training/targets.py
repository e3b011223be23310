"""The target of a training run, whose labels may be bits or numbers."""

from dataclasses import replace

import numpy as np

from shiftlearn.core.bits import seeded
from shiftlearn.distributions.primitives import uniform
from shiftlearn.functions.black_box import BlackBox, RealBlackBox
from shiftlearn.io.targets import AnyTarget, TargetLike, resolve_any_target

_ROWS_TRIED = 1024


def training_target(target: TargetLike, d: int | None = None) -> AnyTarget:
    """A callable gives numbers if on some uniform rows it gives anything but 0 and 1.

    Whole numbers that are all 1 or -1 are refused, since they are likelier meant as bits.
    """
    resolved = resolve_any_target(target, d)
    if not isinstance(box := resolved.function, BlackBox):
        return resolved
    real = RealBlackBox(box.function, box.d)
    labels = real.answers(uniform(box.d).sample(_ROWS_TRIED, seeded(0, "kind of label")))
    if np.isin(labels, (0, 1)).all() or (labels.dtype.kind == "i" and (abs(labels) == 1).all()):
        return resolved
    return replace(resolved, function=real)
