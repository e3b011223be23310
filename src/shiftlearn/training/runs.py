"""A run, as plain data: checked, shown in results, and hashed for its id."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, ClassVar, Self

from shiftlearn.core.errors import InputError
from shiftlearn.core.limits import require_noise, require_range
from shiftlearn.core.results import plain
from shiftlearn.io.shifts import ShiftLike, shift_label
from shiftlearn.nets.engines import resolve_engine
from shiftlearn.nets.sgd import Sgd
from shiftlearn.training.settings import Option, Settings, option, options_of, whole_numbers

# From a setting's name, the kind of part that it names and one spec, to what stands for the spec.
SpecMap = Callable[[str, str, Any], Any]


class _Run:
    """What follows from a dataclass whose fields are options."""

    options: ClassVar[dict[str, Option]]
    noise: float

    def __post_init__(self) -> None:
        require_noise(self.noise)
        for name, each in self.options.items():
            values = listed(getattr(self, name)) if each.listed else (getattr(self, name),)
            if each.numbers:
                values = tuple(whole_numbers(value, name, each.least or 0) for value in values)
            elif each.least is not None and values[0] is not None:
                require_range(name, values[0], each.least)
            object.__setattr__(self, name, values if each.listed else values[0])

    def settings(self) -> dict[str, Any]:
        """The fields as results show them."""
        return {name: plain(getattr(self, name)) for name in self.options}

    def with_specs(self, change: SpecMap) -> Self:
        return replace(self, **self._mapped(change))  # type: ignore[type-var]

    def identity(self, canonical: SpecMap) -> dict[str, Any]:
        """All that the result depends on, with each spec in its canonical form."""
        return self.settings() | self._mapped(canonical)

    def _mapped(self, change: SpecMap) -> dict[str, Any]:
        mapped = {}
        for name, each in self.options.items():
            if each.part and (value := getattr(self, name)) is not None:
                specs = tuple(change(name, each.part, spec) for spec in listed(value))
                mapped[name] = specs if isinstance(value, tuple) else specs[0]
        return mapped


@dataclass(frozen=True, kw_only=True)
class TrainRun(Settings, _Run):
    """One network, trained once."""

    target: str = option("", part="target")
    shift: ShiftLike = option("default", part="shift")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.widths:
            raise InputError("net needs at least one hidden layer")
        self.sgd()
        if resolve_engine(self.engine, self.device) != "torch" and self.device != "cpu":
            raise InputError(f"only the torch engine runs on the device '{self.device}'")
        if (self.then is None) != (self.switch is None) or (self.ramp and self.then is None):
            raise InputError(
                "a curriculum needs both `then`, its second shift, and `switch`, a step"
            )
        if self.switch is not None and self.train_size is not None:
            raise InputError("a curriculum needs fresh batches: leave out train_size")

    @cached_property
    def widths(self) -> tuple[int, ...]:
        return listed(self.net)

    def sgd(self) -> Sgd:
        return Sgd(self.lr, self.batch, self.loss, self.momentum, self.weight_decay)

    def parameter_count(self, d: int) -> int:
        return sum((fan_in + 1) * units for fan_in, units in pairwise([d, *self.widths, 1]))

    def settings(self) -> dict[str, Any]:
        """In results, `steps` means the steps that were taken."""
        shown: dict[str, Any] = super().settings() | plain(self._mapped(_label))
        shown["max_steps"] = shown.pop("steps")
        engine = resolve_engine(self.engine, self.device)
        return shown | {"net": ",".join(map(str, self.widths)), "engine": engine}

    def identity(self, canonical: SpecMap) -> dict[str, Any]:
        hashed = super().identity(canonical)
        # These name columns of the curve, so their spelling counts too.
        named = zip(self.settings()["also_test"], hashed["also_test"], strict=True)
        return hashed | {"also_test": list(named)}


@dataclass(frozen=True, kw_only=True)
class LearnRun(_Run):
    """One registered learner, run once."""

    target: str = option("", part="target")
    method: str = option("auto", part="learner")
    budget: int | None = option(None, kind=int, least=1)
    test: str | None = option(None, part="shift")
    noise: float = option(0.0)
    seed: int = option(0, least=0)


TrainRun.options, LearnRun.options = options_of(TrainRun), options_of(LearnRun)
Run = TrainRun | LearnRun


def listed(value: Any) -> tuple[Any, ...]:
    """One value or several, as a tuple."""
    several = isinstance(value, Iterable) and not isinstance(value, str | os.PathLike)
    return tuple(value) if several else (value,)


def _label(name: str, part: str, spec: Any) -> str:
    return shift_label(spec) if part == "shift" else str(spec)
