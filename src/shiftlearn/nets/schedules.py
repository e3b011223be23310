"""The named schedules. Each gives the factor on the learning rate at a step, counted from 0."""

import math

from shiftlearn.core.limits import require_range
from shiftlearn.core.registry import register


@register("schedule")
def constant(step: int, steps: int, *, warmup: int = 0) -> float:
    """The full rate, after rising to it evenly over `warmup` steps."""
    require_range("warmup", warmup, 0)
    return (step + 1) / warmup if step < warmup else 1.0


@register("schedule")
def cosine(step: int, steps: int, *, warmup: int = 0, floor: float = 0.0) -> float:
    """After the warm-up, half a cosine from the full rate to `floor` times it at the step limit."""
    require_range("floor", floor, 0, 1)
    if not 0 <= warmup <= step:
        return constant(step, steps, warmup=warmup)
    done = (step - warmup) / max(steps - warmup, 1)
    return floor + (1 - floor) * (1 + math.cos(math.pi * done)) / 2
