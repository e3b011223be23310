"""What the searches for bounds share: their result, and the time that they may take."""

import time
from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class Bound:
    """A bound with the witness from which it can be checked. A witness holds JSON's types."""

    side: Literal["lower", "upper"]
    value: int
    method: str
    witness: dict[str, Any] = field(repr=False)


class Deadline:
    """Searches do a fixed amount of work, so their results repeat unless this cuts them short."""

    def __init__(self, seconds: float, parent: "Deadline | None" = None) -> None:
        self._end = time.monotonic() + seconds
        self._parent = parent
        self.was_met = False

    @property
    def left(self) -> float:
        return max(0.0, self._end - time.monotonic())

    def share(self, part: float) -> "Deadline":
        """An earlier deadline, which leaves time for the searches that follow."""
        return Deadline(part * self.left, self)

    def passed(self) -> bool:
        if self.left > 0:
            return False
        self.note_cut()
        return True

    def note_cut(self) -> None:
        self.was_met = True
        if self._parent:
            self._parent.note_cut()
