"""Automata over inputs of one length, from adaptive queries (Appendix F)."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from shiftlearn.core.bits import Array, Bits, Rng, signs
from shiftlearn.core.limits import require_memory, require_range
from shiftlearn.core.registry import register
from shiftlearn.functions.layered import LayeredAutomaton, follow
from shiftlearn.oracles.learner import Learned, Problem, not_found
from shiftlearn.oracles.queries import BudgetSpent, QueryOracle
from shiftlearn.theory.costs import FAILURE, require_affordable
from shiftlearn.theory.frameworks import AdaptiveLearner


@register("learner", "lstar")
@dataclass(frozen=True, kw_only=True)
class LStar(AdaptiveLearner):
    """Angluin's L* in layers, for functions with at most `states` states at each position.

    Each layer has an observation table. A counterexample is bisected for one suffix that splits a
    state. A membership query is repeated until one label has a safe lead, and an equivalence query
    is a sample from the test distribution. If the target is such an automaton, the rule's error
    is at most `epsilon` with chance 0.998.

    This is our reconstruction of the result that the paper cites, for inputs of a fixed length.
    """

    states: int = 16
    epsilon: float = 0.005

    source = "Appendix F (reconstructed)"

    def __post_init__(self) -> None:
        require_range("states", self.states, 1, 10**6)
        require_range("epsilon", self.epsilon, 1e-9, 0.5)

    def queries(self, problem: Problem) -> int:
        d, q, states = problem.d, 1 - 2 * problem.noise, self._width(problem)
        rounds, each_vote = d * states, self._lead(problem) / q
        table, sample = 2 * d * states**2, self._sample_size(problem, rounds)
        typical = (table + sample + 64 * rounds) * each_vote
        remedy = "Lower states, or raise epsilon."
        require_affordable(problem, typical, remedy, seconds_each=2e-6)
        require_memory(table * (d + 100), "the observation tables")
        return problem.budget or math.ceil(4 * (table + rounds * (sample + d)) * each_vote)

    def fit(self, problem: Problem, oracle: QueryOracle, rng: Rng) -> Learned:
        votes = _Votes(oracle, problem.d, self._lead(problem))
        tables = _Tables(votes, problem.d, self._width(problem))
        rule, rounds, stopped = None, 0, "equivalent"
        try:
            tables.close(range(problem.d))
            for rounds in count(1):
                rule = tables.hypothesis()
                size = self._sample_size(problem, rounds)
                if (row := _counterexample(rule, problem, size, votes, rng)) is None:
                    break
                tables.refine(row)
        except BudgetSpent:
            stopped = "the budget ran out"
        except _TooManyStates:
            stopped = f"the target needs more than {self.states} states"
        if rule is None:
            return not_found(problem.d, stopped)
        return Learned(rule, "consistent", details={"rounds": rounds, "stopped": stopped})

    def _width(self, problem: Problem) -> int:
        return min(self.states, 2 << min(problem.d, 20))

    def _sample_size(self, problem: Problem, turn: int) -> int:
        """A counterexample is noticed unless the noise flips its label."""
        chance = self.epsilon * (1 - problem.noise)
        return math.ceil(math.log(turn * (turn + 1) / FAILURE) / chance)

    def _lead(self, problem: Problem) -> int:
        """The wrong label ever leads by this much with chance (η / (1 - η))^lead."""
        if not problem.noise:
            return 1
        d, states = problem.d, self._width(problem)
        rows = d * states * (2 * states + d + self._sample_size(problem, d * states))
        return math.ceil(math.log(rows / FAILURE) / math.log((1 - problem.noise) / problem.noise))


class _TooManyStates(Exception):
    pass


class _Votes:
    """Labels by vote. They are remembered, so they never contradict each other."""

    def __init__(self, oracle: QueryOracle, d: int, lead: int) -> None:
        self.oracle = oracle
        self._d = d
        self._lead = lead
        self._known: dict[bytes, int] = {}

    def __call__(self, words: Sequence[bytes]) -> list[int]:
        new = list(dict.fromkeys(word for word in words if word not in self._known))
        x = np.frombuffer(bytearray(b"".join(new)), dtype=np.uint8).reshape(-1, self._d)
        leads = np.zeros(len(new))
        while (short := (self._lead - np.abs(leads)).astype(np.int64)).any():
            asked = np.repeat(np.arange(len(new)), short)
            leads += np.bincount(asked, signs(self.oracle.query(x[asked])), len(new))
        self._known.update(zip(new, (leads < 0).astype(int).tolist(), strict=True))
        return [self._known[word] for word in words]


class _Tables:
    """For each layer, a prefix that reaches each state and the suffixes that tell them apart."""

    def __init__(self, votes: _Votes, d: int, width: int) -> None:
        self._votes = votes
        self._d = d
        self._prefixes = [[bytes(layer)] for layer in range(d + 1)]
        self._suffixes: list[list[bytes]] = [[] for _ in range(d)] + [[b""]]
        self._width = width
        self._moves: Array = np.zeros((d, 1, 2), dtype=np.int64)

    def close(self, layers: range) -> None:
        """Work out the moves from these layers, and from any later ones that gain a state."""
        layer, grew = layers.start, False
        while layer < self._d and (layer in layers or grew):
            states, suffixes = self._prefixes[layer + 1], self._suffixes[layer + 1]
            moved = [prefix + bit for prefix in self._prefixes[layer] for bit in (b"\0", b"\1")]
            labels = self._votes([p + suffix for p in states + moved for suffix in suffixes])
            rows = np.reshape(labels, (len(states) + len(moved), len(suffixes))).tolist()
            before = len(states)
            state_of = {tuple(row): state for state, row in enumerate(rows[:before])}
            for move, (prefix, row) in enumerate(zip(moved, rows[before:], strict=True)):
                if tuple(row) not in state_of:
                    state_of[tuple(row)] = self._add_state(layer + 1, prefix)
                self._moves[layer, move >> 1, move & 1] = state_of[tuple(row)]
            layer, grew = layer + 1, len(states) > before

    def _add_state(self, layer: int, prefix: bytes) -> int:
        if (state := len(self._prefixes[layer])) == self._width:
            raise _TooManyStates
        if state == self._moves.shape[1]:
            self._moves = np.pad(self._moves, ((0, 0), (0, 1), (0, 0)))
        self._prefixes[layer].append(prefix)
        return state

    def hypothesis(self) -> LayeredAutomaton:
        accepting = self._votes(self._prefixes[-1])
        unused = self._moves.shape[1] - len(accepting)
        return LayeredAutomaton(self._moves.copy(), accepting + [0] * unused)

    def refine(self, row: Bits) -> None:
        """Swapping no prefix of the row for its state's gives the target's label, and swapping all
        of it gives the rule's. Where the label changes, the rest of the row splits a state.
        """

        def label(layer: int) -> int:
            state = follow(self._moves, row[None, :layer])[0]
            return self._votes([self._prefixes[layer][state] + row[layer:].tobytes()])[0]

        truth = label(0)
        layer = bisect_left(range(self._d), True, key=lambda middle: label(middle) != truth)
        self._suffixes[layer].append(row[layer:].tobytes())
        self.close(range(layer - 1, layer))


def _counterexample(
    rule: LayeredAutomaton, problem: Problem, size: int, votes: _Votes, rng: Rng
) -> Bits | None:
    """Label up to `size` test rows once each, and vote on those that the rule seems to miss."""
    done = 0
    while done < size:
        x = problem.test.sample(min(max(done, 16), size - done, 4096), rng)
        predictions = rule.evaluate(x)
        for r in np.flatnonzero(votes.oracle.query(x) != predictions):
            if votes([x[r].tobytes()])[0] != predictions[r]:
                row: Bits = x[r]
                return row
        done += len(x)
    return None
