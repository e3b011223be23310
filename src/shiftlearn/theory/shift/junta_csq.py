"""Noisy juntas from correlational statistical queries (Theorems 4.6 and D.1)."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from shiftlearn.core.bits import Rng, bits_of
from shiftlearn.core.limits import require_memory, require_range
from shiftlearn.core.registry import register
from shiftlearn.core.spec import look_up
from shiftlearn.distributions.base import Distribution
from shiftlearn.distributions.mixture import Mixture
from shiftlearn.distributions.primitives import Product
from shiftlearn.distributions.theorems import chebyshev, pattern_anchors
from shiftlearn.distributions.universal_sets import universal_size
from shiftlearn.functions.junta import Junta
from shiftlearn.oracles.answers import ADVERSARIES, require_tolerance
from shiftlearn.oracles.correlational import (
    CorrelationalOracle,
    CorrelationalQueries,
    ProductMixture,
)
from shiftlearn.oracles.learner import Framework, Learned, Plan, Problem, not_found
from shiftlearn.oracles.queries import BudgetSpent
from shiftlearn.theory.costs import SECONDS_PER_BIT, power_of_two, require_affordable
from shiftlearn.theory.frameworks import AuditedLearner

_RANDOM_PRODUCTS = 3
_FALLBACK_SAMPLES = 4_000_000
_FALLBACK_WORK = 2e9  # examples times components times inputs

# The tolerance is this share of the guaranteed signal, and the threshold is half of the signal.
_TOLERATED = 0.49


@register("learner", "junta-csq")
@dataclass(frozen=True, kw_only=True)
class JuntaCsq(AuditedLearner):
    """Juntas of at most k inputs: covariances find the inputs, and 2^k more queries the table.

    The printed algorithm misses inputs whose Fourier terms cancel, such as a multiplexer's
    selector. `fix` chooses the repair:

    A  keeps the `chebyshev` shift, and searches again under every setting of the inputs found so
       far. It is exact, with O(d k 2^k) queries of tolerance (1 - 2η) 8^(1-k) / (4k).
    B  uses the `pattern-anchors` shift. It is exact if the n = O(k 2^k log d) anchors show every
       pattern, with d n + 2^k queries of tolerance about (1 - 2η) / (8 k n).
    C  mixes three products with random means, so it is R-DS-PAC. It asks 3d + 2^k queries, and is
       exact for most draws, with no worst-case guarantee.

    `answers` and `adversary` are those of `CorrelationalQueries`.
    """

    k: int = 6
    fix: Literal["A", "B", "C"] = "A"
    answers: Literal["auto", "exact", "sampled"] = "auto"
    adversary: str = "exact"
    tolerance: float | None = None

    framework = Framework.D_DS_PAC
    source = "Theorems 4.6 and D.1"

    def __post_init__(self) -> None:
        require_range("k", self.k, 0)
        look_up(self.adversary, ADVERSARIES, "adversary")
        if self.tolerance is not None:
            require_tolerance(self.tolerance)

    def ask(self, problem: Problem, rng: Rng) -> Plan:
        d, k = problem.d, max(1, min(self.k, problem.d))
        components = {"A": k, "B": universal_size(d, k), "C": _RANDOM_PRODUCTS}[self.fix]
        queries = power_of_two(k) + d * components * (power_of_two(k) if self.fix == "A" else 1)
        # A query costs far less than a label, which is what the estimate starts from.
        each = 5e-8 - SECONDS_PER_BIT * (d + 10)
        require_affordable(problem, queries, "Lower k.", seconds_each=each, unit="queries")
        require_memory(20 * queries, f"answering {queries:.2g} queries")
        mixture = ProductMixture(self._shift(d, k, rng))
        tolerance = self.tolerance or _TOLERATED * self._signal(k, components, problem.noise)
        request = CorrelationalQueries(
            mixture,
            tolerance,
            min(int(queries), problem.budget or int(queries)),
            self._samples(problem, mixture, tolerance),
            self.answers,
            self.adversary,
        )
        return Plan(request, lambda oracle: self._fit(oracle, d, min(k, self.k)))

    def _shift(self, d: int, k: int, rng: Rng) -> Distribution:
        if self.fix == "C":
            return Mixture([Product(p) for p in rng.uniform(0.25, 0.75, (_RANDOM_PRODUCTS, d))])
        return chebyshev(d, k=k) if self.fix == "A" else pattern_anchors(d, k=k)

    def _signal(self, k: int, components: float, noise: float) -> float:
        """The least answer that must be told from 0. For fix C it is typical, not guaranteed."""
        signals = {
            "A": 8.0 ** (1 - k) / (2 * k),
            "B": (1 - (1 - 1 / (2 * k)) ** 2) / (4 * components),
            "C": min(2e-3, 4.0**-k),
        }
        return (1 - 2 * noise) * signals[self.fix]

    def _samples(self, problem: Problem, mixture: ProductMixture, tolerance: float) -> int:
        count = problem.budget or math.ceil(mixture.samples_for(tolerance))
        if self.answers != "sampled":
            return max(1, min(count, _FALLBACK_SAMPLES, int(_FALLBACK_WORK / mixture.p.size)))
        rounds = min(self.k, problem.d) if self.fix == "A" else 1
        each = rounds * (1e-9 * mixture.p.size + 2e-8 * len(mixture.p))
        remedy = "Give a budget: most juntas need far fewer examples than the worst one."
        require_affordable(problem, count, remedy, seconds_each=each, held=True)
        return count

    def _fit(self, oracle: CorrelationalOracle, d: int, k: int) -> Learned:
        found = np.zeros(0, dtype=np.int64)
        try:
            while len(found) < k:
                answers = oracle.covariances(found)
                strength = (np.abs(answers.values) / answers.bounds).max(axis=(0, 1))
                best = np.argsort(-strength, kind="stable")[: k - len(found)]
                passed = np.delete(np.arange(d), found)[best[strength[best] > 0.5 / _TOLERATED]]
                found = np.sort(np.concatenate([found, passed]))
                if self.fix != "A" or not len(passed):
                    break
            table = bits_of(oracle.cells(found).values)
        except BudgetSpent as error:
            return not_found(d, f"the budget ran out: {error}")
        return Learned(Junta(d, found, table), "consistent")
