"""A run, as plain data."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import pairwise
from typing import Any

from shiftlearn.core.errors import InputError
from shiftlearn.core.limits import require_noise, require_range
from shiftlearn.io.shifts import ShiftLike, shift_label
from shiftlearn.nets.engines import resolve_engine
from shiftlearn.nets.sgd import Sgd


@dataclass(frozen=True, kw_only=True)
class TrainRun:
    """One network, trained once. The fields are the keys of a study's grid."""

    target: str
    shift: ShiftLike = "default"
    test: ShiftLike = "uniform"
    noise: float = 0.0
    seed: int = 0
    steps: int = 1_000_000
    no_stop: bool = False
    net: tuple[int, ...] = (1024,)
    lr: float = 0.01
    batch: int = 64
    eval_every: int = 1000
    engine: str = "auto"
    device: str = "cpu"
    loss: str = "square"
    momentum: float = 0.0
    weight_decay: float = 0.0
    train_size: int | None = None
    then: ShiftLike | None = None
    switch: int | None = None
    ramp: int = 0
    also_test: tuple[ShiftLike, ...] = ()
    probe_weights: bool = False
    probe_fourier: tuple[tuple[int, ...], ...] = ()

    def __post_init__(self) -> None:
        require_noise(self.noise)
        require_range("seed", self.seed, 0)
        require_range("steps", self.steps, 0)
        require_range("eval_every", self.eval_every, 1)
        require_range("ramp", self.ramp, 0)
        self.sgd()
        if resolve_engine(self.engine, self.device) != "torch" and self.device != "cpu":
            raise InputError(f"only the torch engine runs on the device '{self.device}'")
        if self.train_size is not None:
            require_range("train_size", self.train_size, 1)
        if (self.then is None) != (self.switch is None) or (self.ramp and self.then is None):
            raise InputError(
                "a curriculum needs both `then`, its second shift, and `switch`, a step"
            )
        if self.switch is not None:
            require_range("switch", self.switch, 0)
            if self.train_size is not None:
                raise InputError("a curriculum needs fresh batches: leave out train_size")

    def sgd(self) -> Sgd:
        return Sgd(self.lr, self.batch, self.loss, self.momentum, self.weight_decay)

    def parameter_count(self, d: int) -> int:
        return sum((fan_in + 1) * units for fan_in, units in pairwise([d, *self.net, 1]))

    def settings(self) -> dict[str, Any]:
        """The fields as results show them. There, `steps` means the steps that were taken."""
        shown = {field.name: getattr(self, field.name) for field in fields(self)}
        shown["max_steps"] = shown.pop("steps")
        return shown | {
            "shift": shift_label(self.shift),
            "test": shift_label(self.test),
            "then": None if self.then is None else shift_label(self.then),
            "also_test": [shift_label(test) for test in self.also_test],
            "probe_fourier": [list(inputs) for inputs in self.probe_fourier],
            "net": ",".join(map(str, self.net)),
            "engine": resolve_engine(self.engine, self.device),
        }


@dataclass(frozen=True, kw_only=True)
class LearnRun:
    """One registered learner, run once."""

    target: str
    method: str
    budget: int | None = None
    test: str | None = None
    noise: float = 0.0
    seed: int = 0

    def __post_init__(self) -> None:
        require_noise(self.noise)
        require_range("seed", self.seed, 0)
        if self.budget is not None:
            require_range("budget", self.budget, 1)

    def settings(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


Run = TrainRun | LearnRun


def whole_numbers(value: int | str | Sequence[int], what: str, least: int) -> tuple[int, ...]:
    """A number, a list of them, or their text with commas between."""
    items = value if isinstance(value, list | tuple) else str(value).split(",")
    texts = [str(item).strip() for item in items]
    if not all(text.isdecimal() and len(text) < 19 and int(text) >= least for text in texts):
        raise InputError(
            f"{what} must be whole numbers of at least {least}, with commas between, not {value!r}"
        )
    return tuple(map(int, texts))


def hidden_widths(net: int | str | Sequence[int]) -> tuple[int, ...]:
    if not (widths := whole_numbers(net, "net", least=1)):
        raise InputError("net needs at least one hidden layer")
    return widths
