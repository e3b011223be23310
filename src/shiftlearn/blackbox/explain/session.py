"""The loop that joins a search to a labeller, for every goal."""

from collections.abc import Callable, Sequence

import numpy as np

from shiftlearn.blackbox.explain.explainer import Explainer
from shiftlearn.blackbox.explain.strategy import Explanation
from shiftlearn.blackbox.run.interrupts import uninterrupted
from shiftlearn.blackbox.run.labeller import Answer, FunctionLabeller, Labeller
from shiftlearn.core.bits import Array
from shiftlearn.core.errors import notice


class Session:
    """`labeller` is already entered. `answers` holds every run, in the order of their ends."""

    def __init__(self, explainer: Explainer, labeller: Labeller) -> None:
        self.explainer, self.labeller = explainer, labeller
        self.answers: list[Answer] = []
        self.interrupted = False

    def run(self, after_run: Callable[[], None] = lambda: None) -> None:
        """Go on from the labeller's history until the search is done, or until Ctrl-C."""
        explainer, labeller = self.explainer, self.labeller
        try:
            self._tell(labeller.history)
            if labeller.resumed:
                explainer.strategy.resume()
            after_run()
            while not explainer.done and (answers := self._next_answers()):
                with uninterrupted():
                    self._tell(answers)
                after_run()
        except KeyboardInterrupt:
            self.interrupted = True

    def result(self) -> Explanation:
        result = self.explainer.result()
        if result.row is not None:
            result.command = self.labeller.reproducer(result.row)
        return result

    def _next_answers(self) -> list[Answer]:
        explainer, labeller = self.explainer, self.labeller
        if isinstance(labeller, FunctionLabeller):  # it answers a whole batch at once
            return labeller.label(explainer.ask(max(labeller.jobs, explainer.strategy.batch)))
        labeller.submit(explainer.ask(labeller.jobs - labeller.running))
        if not labeller.running:
            return []
        answer = labeller.wait()
        if answer.value is None and all(other.value is not None for other in self.answers):
            notice(f"Run {len(self.answers) + 1} could not be tested: {answer.note}")
        return [answer]

    def _tell(self, answers: Sequence[Answer]) -> None:
        if answers:
            self.answers += answers
            rows = np.array([answer.row for answer in answers])
            self.explainer.tell(rows, self._values(answers))

    def _values(self, answers: Sequence[Answer]) -> Array:
        return np.array([answer.value for answer in answers], dtype=np.float64)
