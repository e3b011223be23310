"""An automaton with its own states at each position: an ordered branching program."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from shiftlearn.core.bits import Array, Bits, as_bits, as_indices
from shiftlearn.core.errors import InputError
from shiftlearn.core.jit import kernel
from shiftlearn.functions.base import BooleanFunction
from shiftlearn.functions.builder import NetlistBuilder


class LayeredAutomaton(BooleanFunction):
    """Starts in state 0, and input i moves it to `transitions[i][state, bit]`.

    The label is `accepting[state]` after the last input.
    """

    kind = "layered-automaton"

    def __init__(self, transitions: ArrayLike, accepting: ArrayLike) -> None:
        self.accepting = as_bits(accepting, "accepting states")
        states = self.accepting.size
        self.transitions = as_indices(transitions, states, "transitions")
        if not states or self.accepting.ndim != 1 or self.transitions.shape[1:] != (states, 2):
            raise InputError("an automaton needs a state, and two transitions from each a layer")
        super().__init__(len(self.transitions))

    def fields(self) -> dict[str, Any]:
        return {"transitions": self.transitions, "accepting": self.accepting}

    def evaluate(self, x: Bits) -> Bits:
        labels: Bits = self.accepting[follow(self.transitions, x)]
        return labels

    def wire(self, builder: NetlistBuilder) -> int:
        accepts: list[int] = self.accepting.tolist()
        for i, moves in reversed(list(enumerate(self.transitions.tolist()))):
            accepts = [builder.mux(builder.input(i), accepts[a], accepts[b]) for a, b in moves]
        return accepts[0]


@kernel
def follow(transitions: Array, x: Bits) -> Array:
    """The state that each row reaches. The rows may be shorter than the automaton."""
    states = np.zeros(len(x), dtype=np.int64)
    for i in range(x.shape[1]):
        for r in range(len(x)):
            states[r] = transitions[i, states[r], x[r, i]]
    return states
