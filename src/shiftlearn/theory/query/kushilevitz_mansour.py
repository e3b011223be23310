"""Heavy Fourier coefficients from adaptive queries (Appendix F)."""

import math
from dataclasses import dataclass

import numpy as np

from shiftlearn.analysis.votes import parity_signs
from shiftlearn.core.bits import Bits, Rng, signs
from shiftlearn.core.limits import require_memory, require_range
from shiftlearn.core.registry import register
from shiftlearn.functions.parity import SparseFourier
from shiftlearn.oracles.learner import Learned, Problem, not_found
from shiftlearn.oracles.queries import QueryOracle
from shiftlearn.theory.costs import require_affordable
from shiftlearn.theory.frameworks import AdaptiveLearner

_SUFFIXES = 32
_MOST_ROUNDS = 8
_DEVIATIONS = 3.5


@register("learner", "kushilevitz-mansour")
@dataclass(frozen=True, kw_only=True)
class KushilevitzMansour(AdaptiveLearner):
    """The sign of the Fourier terms whose coefficients are at least `threshold`.

    A bucket holds the sets that agree on the first j inputs, and its weight is the sum of their
    squared coefficients. Buckets are split input by input, and the light ones are dropped. Queries
    at a level go on until every bucket that is left is clearly heavy or clearly light.

    This is our form of the algorithm of Kushilevitz and Mansour. It decides by measured standard
    errors in place of their worst-case sample sizes, so it can lose a coefficient that is close to
    the threshold. The rule's uniform error is at most the Fourier weight that it gets wrong.
    """

    threshold: float = 0.1

    source = "Appendix F (reconstructed)"

    def __post_init__(self) -> None:
        require_range("threshold", self.threshold, 1e-6, 1)

    def queries(self, problem: Problem) -> int:
        per_round = _SUFFIXES * self._prefixes(problem)
        # Each label is weighed for every bucket, of which a sparse function has few.
        each = 1e-9 * min(self.threshold**-2, 1e4)
        remedy = "Raise threshold, or give a budget."
        require_affordable(problem, per_round * (problem.d + 2), remedy, seconds_each=each)
        require_memory(12 * per_round * (problem.d + self.threshold**-2), "a round of queries")
        return problem.budget or per_round * (_MOST_ROUNDS * problem.d + 2)

    def fit(self, problem: Problem, oracle: QueryOracle, rng: Rng) -> Learned:
        d, prefixes = problem.d, self._prefixes(problem)
        per_round = _SUFFIXES * prefixes
        if oracle.remaining < per_round * (d + 2):
            least = per_round * (d + 2)
            return not_found(d, f"the search needs at least {least:,} queries. Raise the budget.")
        buckets = np.zeros((1, d), dtype=np.uint8)
        for level in range(1, d + 1):
            buckets = np.repeat(buckets, 2, axis=0)
            buckets[1::2, level - 1] = 1
            # Later levels and the final estimate must each be left their first round.
            rounds = min(_MOST_ROUNDS, oracle.remaining // per_round - (d - level) - 2)
            buckets = self._heavy(problem, buckets, level, rounds, oracle, rng)
            if not len(buckets):
                return not_found(d, f"no Fourier coefficient reaches {self.threshold}")
        x = rng.integers(2, size=(2 * per_round, d), dtype=np.uint8)
        labels = signs(oracle.query(x)) / (1 - 2 * problem.noise)
        # In a joint fit, no coefficient adds to the error of the others.
        coefficients = np.linalg.lstsq(parity_signs(x, buckets), labels)[0]
        kept = np.abs(coefficients) >= self.threshold / 2
        rule = SparseFourier(d, [np.flatnonzero(row) for row in buckets[kept]], coefficients[kept])
        return Learned(rule, "consistent", details={"coefficients": int(kept.sum())})

    def _prefixes(self, problem: Problem) -> int:
        """Queries for each suffix. An empty bucket's estimate has a deviation of 1 / (4 this)."""
        wanted = max(16, math.ceil(1 / ((1 - 2 * problem.noise) * self.threshold) ** 2))
        if problem.budget is None:
            return wanted
        return max(2, min(wanted, problem.budget // (2 * _SUFFIXES * (problem.d + 2))))

    def _heavy(
        self,
        problem: Problem,
        buckets: Bits,
        level: int,
        rounds: int,
        oracle: QueryOracle,
        rng: Rng,
    ) -> Bits:
        """For rows x and x' with one suffix, E[y χ(x) y' χ(x')] is the weight times (1 - 2η)²."""
        n, heavy = self._prefixes(problem), ((1 - 2 * problem.noise) * self.threshold) ** 2
        estimates = np.zeros((0, len(buckets)))
        for _ in range(rounds):
            x = rng.integers(2, size=(_SUFFIXES, n, problem.d), dtype=np.uint8)
            x[:, :, level:] = x[:, :1, level:]
            rows = x.reshape(-1, problem.d)
            terms = parity_signs(rows, buckets) * signs(oracle.query(rows), np.float32)[:, None]
            sums = terms.reshape(_SUFFIXES, n, -1).sum(axis=1)
            estimates = np.concatenate([estimates, (sums**2 - n) / (n * (n - 1))])
            weight = estimates.mean(axis=0)
            doubt = _DEVIATIONS * estimates.std(axis=0, ddof=1) / math.sqrt(len(estimates))
            light = (weight + doubt < heavy) & (weight < heavy / 2)
            if (light | (weight - doubt > heavy / 4)).all():
                break
        else:
            light |= weight < heavy / 2
        # By Parseval's identity, no more buckets than this can have half of the heavy weight.
        order = np.argsort(-weight, kind="stable")[: math.ceil(2 / self.threshold**2)]
        survivors: Bits = buckets[order[~light[order]]]
        return survivors
