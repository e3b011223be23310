"""When a curriculum moves to its next shift: at a step, or when a training measure says so."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from shiftlearn.core.bits import Array
from shiftlearn.core.errors import InputError, suggest

# A trigger reads the mean over this many steps. At batch 64 an error is then known to about 0.005.
WINDOW = 100
MEASURES = ("train_error", "loss")


@dataclass(frozen=True)
class Trigger:
    measure: str
    below: bool
    level: float

    @staticmethod
    def parse(text: str) -> "Trigger":
        match = re.fullmatch(r"\s*(\w+)\s*([<>])=?\s*(\d*\.?\d+(?:[eE][-+]?\d+)?)\s*", text)
        if not match:
            raise InputError(
                f"switch must be a step, or a trigger such as 'train_error<0.1', not '{text}'"
            )
        if match[1] not in MEASURES:
            raise InputError(f"a switch cannot watch '{match[1]}'. {suggest(match[1], MEASURES)}")
        return Trigger(match[1], match[2] == "<", float(match[3]))

    def holds(self, value: float) -> bool:
        return value < self.level if self.below else value > self.level


@dataclass
class Progress:
    starts: list[int] = field(default_factory=list)  # of the later stages, as far as is known
    window_sum: float = 0.0


class Stages:
    """Decides each switch once the one before it is decided, and records it in `progress`."""

    def __init__(self, switches: Sequence[int | Trigger], ramp: int, progress: Progress) -> None:
        self._switches, self._ramp, self._progress = switches, ramp, progress
        self.starts = progress.starts
        self._plan()

    def stage(self, step: int) -> int:
        """The stage that this step, counted from 0, belongs to. The first is 0."""
        return sum(start <= step for start in self.starts)

    def steps_ahead(self, step: int) -> float:
        """How many steps may be taken before a trigger must be looked at."""
        return math.inf if self._trigger is None else WINDOW - step % WINDOW

    def observe(self, step: int, losses: Array, errors: Array) -> None:
        """Account for the steps from `step` on. A trigger waits for the last ramp to end."""
        settled = self.starts[-1] + self._ramp if self.starts else 0
        if (trigger := self._trigger) is None or step - step % WINDOW < settled:
            return
        progress = self._progress
        for value in (losses if trigger.measure == "loss" else errors).tolist():
            progress.window_sum += value  # one by one, so that evaluations cannot change the sum
        if (end := step + len(losses)) % WINDOW == 0:
            if trigger.holds(progress.window_sum / WINDOW):
                self.starts.append(end)
                self._plan()
            progress.window_sum = 0.0

    def _plan(self) -> None:
        self._trigger = None
        for switch in self._switches[len(self.starts) :]:
            if isinstance(switch, Trigger):
                self._trigger = switch
                return
            self.starts.append(max([switch, *self.starts]))
