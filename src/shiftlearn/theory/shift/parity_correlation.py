"""Noisy parities from the correlations of single inputs with the label (Theorem 4.3)."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from shiftlearn.core.bits import Array, Rng, signs
from shiftlearn.core.registry import register
from shiftlearn.distributions.base import Distribution
from shiftlearn.distributions.recipes import low_weight
from shiftlearn.functions.parity import Parity
from shiftlearn.oracles.learner import Learned, Problem, not_found
from shiftlearn.oracles.streams import Stream, in_chunks
from shiftlearn.theory.costs import FAILURE, require_affordable, vote_exponent
from shiftlearn.theory.frameworks import FixedShiftLearner


@register("learner", "parity-correlation")
@dataclass(frozen=True, kw_only=True)
class ParityCorrelation(FixedShiftLearner):
    """Any parity, negated or not, from the `low-weight` shift.

    The `vote` decoder takes the correlations on the rows with at most one 1, where they are
    largest: an input belongs to the parity if setting it alone changes the majority label. With
    O(d log(d/δ) / (1 - 2η)²) samples it is exact with chance 1 - δ.

    The `midpoint` decoder is the printed rule. It needs O(d² log d) samples, and is wrong on the
    empty parity, the full one and negated ones.
    """

    decoder: Literal["vote", "midpoint"] = "vote"

    source = "Theorem 4.3"

    def shift(self, problem: Problem) -> Distribution:
        return low_weight(problem.d)

    def samples(self, problem: Problem) -> int:
        d = problem.d
        if self.decoder == "vote":
            rarest = self.shift(problem).probability(np.eye(2, d, -1, dtype=np.uint8)).min()
            needed = math.log((d + 1) / FAILURE) / (rarest * vote_exponent(problem.noise))
        else:
            needed = printed_bound(max(d, 3), d - 1, problem.noise, FAILURE) / 2
        count = problem.budget or math.ceil(needed)
        require_affordable(problem, count, "Try --method parity, which needs fewer labels.")
        return count

    def fit(
        self, problem: Problem, shift: Distribution, examples: Stream, count: int, rng: Rng
    ) -> Learned:
        d = problem.d
        base, votes = 0.0, np.zeros(d)
        for x, y in in_chunks(examples, count, d):
            if self.decoder == "midpoint":
                votes += signs(y, np.float32) @ signs(x, np.float32)
                continue
            weight = x.sum(axis=1, dtype=np.int32)
            base += signs(y[weight == 0]).sum()
            votes += np.bincount(x[weight == 1].argmax(axis=1), signs(y[weight == 1]), d)
        if self.decoder == "midpoint":
            return Learned(Parity(d, midpoint_rule(votes)), "consistent")
        if base == 0:
            return not_found(d, "the row of all 0s had no majority label. Raise the budget.")
        rule = Parity(d, np.flatnonzero(votes * base < 0), negate=base < 0)
        return Learned(rule, "consistent", details={"undecided_inputs": int((votes == 0).sum())})


def midpoint_rule(correlations: Array) -> Array:
    """The inputs whose correlation is nearer to the largest than to the smallest."""
    return np.flatnonzero(correlations > (correlations.min() + correlations.max()) / 2)


def printed_bound(d: int, k: int, noise: float, failure: float) -> float:
    """The sample size in the proof of Theorem 4.3: 64 ln(2d/ε) / Δ², where Δ is the gap."""
    mean = 1 - 2 / d
    gap = (1 - 2 * noise) / 2 * mean ** (k - 1) * (1 - mean**2)
    return 64 * math.log(2 * d / failure) / gap**2
