"""A finite automaton that reads the inputs in order."""

from typing import Any

from numpy.typing import ArrayLike

from shiftlearn.core.bits import as_bits, as_indices
from shiftlearn.core.errors import InputError
from shiftlearn.functions.base import BooleanFunction
from shiftlearn.functions.builder import NetlistBuilder


class Dfa(BooleanFunction):
    """Starts in state 0 and moves to `transitions[state, bit]`; the label is `accepting[state]`."""

    kind = "dfa"

    def __init__(self, d: int, transitions: ArrayLike, accepting: ArrayLike) -> None:
        super().__init__(d)
        self.accepting = as_bits(accepting, "accepting states")
        states = self.accepting.size
        self.transitions = as_indices(transitions, states, "transitions")
        if not states or self.accepting.ndim != 1 or self.transitions.shape != (states, 2):
            raise InputError("an automaton needs a state, and two transitions from each")

    def fields(self) -> dict[str, Any]:
        return {"d": self.d, "transitions": self.transitions, "accepting": self.accepting}

    def wire(self, builder: NetlistBuilder) -> int:
        accepts: list[int] = self.accepting.tolist()
        moves = self.transitions.tolist()
        for i in reversed(range(self.d)):
            accepts = [builder.mux(builder.input(i), accepts[a], accepts[b]) for a, b in moves]
        return accepts[0]
