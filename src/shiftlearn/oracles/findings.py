"""What the results of `fit` and `learn` share: a rule, and what its audit says of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

from shiftlearn.core.results import Result
from shiftlearn.core.verdicts import Verdict
from shiftlearn.functions.base import BooleanFunction
from shiftlearn.oracles.learner import Learned


@dataclass(frozen=True, repr=False)
class Findings(Result):
    shown: ClassVar[tuple[str, ...]] = ("verdict", "formula", "estimated_error")
    derived: ClassVar[tuple[str, ...]] = ("relevant", "formula")

    rule: BooleanFunction = field(repr=False)
    method: str
    learned: Learned = field(repr=False)
    # As in `learned`.
    found: bool = field(init=False)
    verdict: Verdict = field(init=False)
    estimated_error: float | None = field(init=False)
    interval: tuple[float, float] = field(init=False)
    estimated_noise: float | None = field(init=False)
    details: Mapping[str, Any] = field(init=False)

    def __post_init__(self) -> None:
        for name, each in Findings.__dataclass_fields__.items():
            if not each.init:
                object.__setattr__(self, name, getattr(self.learned, name))

    @property
    def relevant(self) -> list[str]:
        """The names of the inputs that the rule reads."""
        return [self.rule.names[i] for i in self.rule.reads()]

    @property
    def formula(self) -> str | None:
        return self.rule.formula()
