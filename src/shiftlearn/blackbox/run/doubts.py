"""Checks that a table's labels come from its rows, and not from a breakdown or a clash of runs.

Both rest on the rows running in a shuffled order.
"""

from collections.abc import Callable, Iterable
from itertools import cycle, islice

Label = float | None
Repeat = Callable[[int], Label]  # runs a row again, alone

FEWEST_RUNS = 20  # with fewer, neither check could reach a verdict

# The chance of a spell at which a row is repeated: on the way, and at the end, which comes once.
SUSPICIOUS, SUSPICIOUS_AT_THE_END = 1e-3, 0.05
_BROKEN = 1e-5  # the chance, repeats included, at which the runs stop
_MOST_CONTROLS = 30

REPEATS = 24  # finds a clash that spoils a fifth of the labels 99.5% of the time
# Where runs clash, how often a second repeat sides with the first. Otherwise it is a half.
_SIDING = 0.85
_CLASH, _NO_CLASH = 100, 0.1  # the odds that end the check
_PROBABLE_CLASH = 8  # the odds that suffice when the rows run out


class DrySpell:
    """The runs since one label was last seen, and the chance of so many without it."""

    def __init__(self, label: int) -> None:
        self.label = label
        self.examples: list[int] = []  # the rows that got the label
        self.rows: list[int] = []
        self.chance, self.runs = 1.0, 0
        self._checked = 0  # the spell's length when it was last checked

    def add(self, row: int, label: Label) -> None:
        if label == self.label:
            self.examples.append(row)
            self.end()
        else:
            self.rows.append(row)
            self.chance *= self._chance_of_another()
        self.runs += 1

    def end(self) -> None:
        self.rows, self.chance, self._checked = [], 1.0, 0

    def is_suspicious(self, level: float) -> bool:
        due = level == SUSPICIOUS_AT_THE_END or len(self.rows) > 2 * self._checked
        return due and bool(self.examples) and self.runs >= FEWEST_RUNS and self.chance < level

    def is_breakdown(self, repeat: Repeat) -> bool:
        """Repeat rows that got the label, until one gets it again or chance is ruled out."""
        self._checked = len(self.rows)
        for row in islice(cycle(reversed(self.examples)), _MOST_CONTROLS):
            if repeat(row) == self.label:
                self.end()
                return False
            # Such a row is no less likely to get the label than a new one.
            self.chance *= self._chance_of_another()
            self.runs += 1
            if self.chance < _BROKEN:
                return True
        return False

    def _chance_of_another(self) -> float:
        """Laplace's rule of succession."""
        return 1 - (len(self.examples) + 1) / (self.runs + 2)


def runs_clash(labelled: Iterable[tuple[int, Label]], repeat: Repeat) -> bool:
    """Whether rows that ran beside others disagree with repeats more than repeats do.

    Where a repeat differs, a second one breaks the tie. If the command is merely flaky it sides
    with either equally often, whatever the row's own rate, so this is a sequential sign test.
    """
    odds, allowed = 1.0, REPEATS
    for done, (row, label) in enumerate(labelled, 1):
        if (alone := repeat(row)) != label:
            odds *= 2 * (_SIDING if repeat(row) == alone else 1 - _SIDING)
            allowed += REPEATS
        if done == allowed or not _NO_CLASH < odds < _CLASH:
            break
    return odds >= _PROBABLE_CLASH
