"""Shifts: ways to choose a training distribution."""

import copy
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from shiftlearn.core import registry
from shiftlearn.core.bits import Rng
from shiftlearn.core.errors import InputError
from shiftlearn.core.spec import Spec, arguments, build
from shiftlearn.distributions.adaptive import AdaptiveShift
from shiftlearn.distributions.base import Distribution
from shiftlearn.distributions.mixture import Mixture
from shiftlearn.functions.base import Function

DEFAULT_SHIFT = "mirrored:pairs=2"


@dataclass(frozen=True)
class Shift:
    """Draws a distribution knowing only d: D-DS-PAC, or R-DS-PAC if it uses the generator."""

    draw: Callable[[int, Rng], Distribution]
    # What a training run takes in place of `draw`, where that may follow the learner.
    draw_for_training: Callable[[int, Rng], Distribution | AdaptiveShift] | None = None

    def for_target(self, target: Function, rng: Rng) -> Distribution:
        return self.draw(target.d, rng)


@dataclass(frozen=True)
class TargetDependentShift:
    """Draws a distribution knowing the target itself: f-PDS."""

    for_target: Callable[[Any, Rng], Distribution]


AnyShift = Shift | TargetDependentShift


def named_shift(spec: Spec) -> AnyShift:
    recipe = registry.find("shift", spec.name)
    arguments(recipe, spec)  # reports a wrong key before anything is drawn
    parameters = inspect.signature(recipe).parameters

    def made(subject: Any, rng: Rng) -> Distribution | AdaptiveShift:
        context = (subject, rng) if "rng" in parameters else (subject,)
        shift = build(recipe, spec, *context)
        if not isinstance(shift, Distribution | AdaptiveShift):
            raise InputError(f"'{spec}' must return a Distribution, not a {type(shift).__name__}")
        d = subject.d if "target" in parameters else subject
        if isinstance(shift, Distribution) and (found := getattr(shift, "d", None)) != d:
            raise InputError(f"'{spec}' must return a distribution whose d is {d}, not {found}")
        return shift

    def draw(subject: Any, rng: Rng) -> Distribution:
        if isinstance(shift := made(subject, rng), AdaptiveShift):
            if "target" in parameters:
                raise InputError(f"'{spec}' is adaptive, so it may take d but not the target")
            raise _only_for_training(spec)
        return shift

    return TargetDependentShift(draw) if "target" in parameters else Shift(draw, made)


def adaptive_shift(shift: AdaptiveShift) -> Shift:
    """Each run follows a copy of its own."""

    def refuse(d: int, rng: Rng) -> Distribution:
        raise _only_for_training(shift)

    return Shift(refuse, lambda d, rng: copy.deepcopy(shift))


def _only_for_training(shift: object) -> InputError:
    return InputError(
        f"'{shift}' follows a network as it trains, so it is no distribution to test on, mix or "
        "sample. Train under it with --out, and use the frozen shift that the run saves."
    )


def fixed_shift(distribution: Distribution, name: str = "the distribution") -> Shift:
    def draw(d: int, rng: Rng) -> Distribution:
        if d != distribution.d:
            raise InputError(f"{name} is over {distribution.d} bits, but the target has {d} inputs")
        return distribution

    return Shift(draw)


def mixed_shift(parts: Sequence[AnyShift], weights: Sequence[float]) -> AnyShift:
    blind = [part for part in parts if isinstance(part, Shift)]
    if len(blind) == len(parts):
        return Shift(lambda d, rng: Mixture([part.draw(d, rng) for part in blind], weights))
    return TargetDependentShift(
        lambda target, rng: Mixture([part.for_target(target, rng) for part in parts], weights)
    )
