"""The feed of an adaptive shift, which draws a round of rows and then tells it how they went."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from shiftlearn.core.bits import Array, Bits, as_rows, seeded
from shiftlearn.core.errors import InputError
from shiftlearn.core.limits import require_memory, require_range
from shiftlearn.distributions.adaptive import AdaptiveShift, Scorer
from shiftlearn.oracles.base import Teacher


class AdaptiveFeed:
    """Rounds begin at fixed steps, so nothing depends on how training is cut into chunks.

    A checkpoint within a round holds the shift's state from before the round, and the scores
    that it was then given. Drawing the round again from those gives the same rows.
    """

    def __init__(self, shift: AdaptiveShift, teacher: Teacher, batch: int, purpose: str) -> None:
        require_range("an adaptive shift's steps_a_round", shift.steps_a_round, 1)
        self.shift, self._teacher, self._batch, self._purpose = shift, teacher, batch, purpose
        self._size = shift.steps_a_round * batch
        require_memory(4 * self._size * (teacher.target.d + 10), "a round of the adaptive shift")
        self.scored = 0  # rows whose outputs the shift asked for, with no label
        self._rounds = 0
        self._round: tuple[Bits, Array] | None = None
        self._state_before = ""
        self._scores: list[Array] = []
        self._outputs = np.empty(self._size, np.float32)
        self._used = 0

    def steps_ahead(self) -> int:
        """The steps to the end of this round."""
        return (self._size - self._used) // self._batch

    def rows(self, count: int, score: Scorer) -> tuple[Bits, Array]:
        """The next rows of this round, and their noisy labels."""
        x, y = self._round = self._round or self._drawn(score)
        return x[self._used : self._used + count], y[self._used : self._used + count]

    def observe(self, outputs: Array) -> None:
        """Take the network's outputs on the rows that were last given."""
        self._outputs[self._used : self._used + len(outputs)] = outputs
        self._used += len(outputs)
        if self._round and self._used == self._size:
            x, y = self._round
            self.shift.observe(x, self._outputs.copy(), y)
            self.scored += sum(map(len, self._scores))
            self._rounds, self._round, self._scores, self._used = self._rounds + 1, None, [], 0

    def saved(self) -> dict[str, Any]:
        return {
            "state": self._state_before if self._round else self._state(),
            "rounds": self._rounds,
            "scored": self.scored,
            "scores": [scores.tolist() for scores in self._scores],
            "outputs": self._outputs[: self._used].tolist(),
        }

    def restore(self, saved: dict[str, Any]) -> None:
        self.shift.restore(json.loads(saved["state"]))
        self._rounds, self.scored = saved["rounds"], saved["scored"]
        if saved["outputs"]:
            given: Iterator[Array] = (np.array(each, np.float32) for each in saved["scores"])
            self._round = self._drawn(lambda x: next(given))
            self.observe(np.array(saved["outputs"], np.float32))

    def _drawn(self, score: Scorer) -> tuple[Bits, Array]:
        d, teacher = self._teacher.target.d, self._teacher

        def recorded(x: Bits) -> Array:
            self._scores.append(np.asarray(score(as_rows(x, d)), np.float32))
            return self._scores[-1].copy()

        self._state_before = self._state()
        rng = seeded(teacher.seed, self._purpose, "rows", self._rounds)
        x = as_rows(self.shift.draw(self._size, rng, recorded), d)
        if len(x) != self._size:
            raise InputError(f"{self.shift} was asked for {self._size} rows, and drew {len(x)}")
        # The noise has a generator of its own, from which the shift can learn nothing.
        noise = teacher.flips(len(x), seeded(teacher.seed, self._purpose, "noise", self._rounds))
        return x, teacher.label(x, noise)

    def _state(self) -> str:
        try:
            return json.dumps(self.shift.state())
        except TypeError as error:
            raise InputError(f"the state of {self.shift} must be plain JSON: {error}") from None
