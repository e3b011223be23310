"""Juntas from a fixed batch of queries (Table 1 and Appendix F)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from shiftlearn.analysis.votes import voted_junta, with_neighbours
from shiftlearn.core.bits import Array, Bits, Rng
from shiftlearn.core.limits import require_range
from shiftlearn.core.registry import register
from shiftlearn.distributions.universal_sets import is_checked, universal_set, universal_size
from shiftlearn.oracles.learner import Learned, Problem
from shiftlearn.theory.costs import FAILURE, majority_error, majority_repeats, require_affordable
from shiftlearn.theory.frameworks import BatchLearner, too_small_a_budget

_GUARANTEED_BITS = 2e8


@register("learner", "junta-queries")
@dataclass(frozen=True, kw_only=True)
class JuntaQueries(BatchLearner):
    """Juntas of at most k inputs, from fixed centres and their one-bit neighbours.

    The queries are the same under every seed. The centres show every pattern on every k inputs,
    so each relevant input changes the label at one of them. Each row is asked `repeats` times, by
    default often enough that all majorities are right with chance 0.999, and the rule is then
    exact. Where that would be too many rows, the wrong majorities are allowed for by counting,
    and `guaranteed` is false in the details.

    This is our reconstruction of the result that the paper cites from Bshouty and Costa. It lacks
    their savings: it asks O(d k 2^k log d) distinct queries.
    """

    k: int = 5
    repeats: int | None = None

    source = "Table 1, Appendix F (reconstructed)"

    def __post_init__(self) -> None:
        require_range("k", self.k, 0)
        if self.repeats is not None:
            require_range("repeats", self.repeats, 1, 10**9)

    def design(self, problem: Problem, rng: Rng) -> tuple[Bits, Callable[[Bits], Learned]]:
        d, k, budget = problem.d, min(self.k, problem.d), problem.budget
        distinct = universal_size(d, k) * (d + 1)
        require_affordable(problem, distinct, "Lower k.")
        safe = majority_repeats(distinct, problem.noise)
        repeats = self.repeats or safe
        if self.repeats is None and distinct * safe * d > _GUARANTEED_BITS:
            repeats = majority_repeats(1, problem.noise, 0.01)
        if budget is not None:
            if budget <= d:
                return too_small_a_budget(problem, d + 1)
            repeats = max(1, min(repeats, int(budget // distinct)))
        repeats -= 1 - repeats % 2
        size = min(distinct * repeats, budget or np.inf)
        require_affordable(problem, size, "Lower k or repeats, or give a budget.", held=True)
        centres = universal_set(d, k)[: int(size) // ((d + 1) * repeats)]
        rows = with_neighbours(centres).reshape(-1, d)
        guaranteed = repeats >= safe and len(rows) == distinct and is_checked(d, k)

        def fit(y: Bits) -> Learned:
            labels = (y.reshape(len(rows), repeats).mean(axis=1) > 0.5).view(np.uint8)
            error = majority_error(repeats, problem.noise)
            changes, chance = _changes(labels.reshape(len(centres), d + 1), k, error)
            likeliest = np.argsort(-changes, kind="stable")[:k]
            limit = 0 if repeats >= safe else _most_by_chance(len(centres), chance, FAILURE / d)
            rule = voted_junta(rows, labels, likeliest[changes[likeliest] > limit])
            details = {"centres": len(centres), "repeats": repeats, "guaranteed": guaranteed}
            return Learned(rule, "consistent", details=details)

        return np.repeat(rows, repeats, axis=0), fit


def _changes(labels: Bits, k: int, error: float) -> tuple[Array, float]:
    """At how many centres each input changes the label, and the chance of a false change."""
    if labels.shape[1] > 4 * k + 8:
        # Most neighbours differ in an irrelevant input, so they vote on their centre's label.
        centre = labels.mean(axis=1, keepdims=True) > 0.5
        return (labels[:, 1:] != centre).sum(axis=0), error
    return (labels[:, 1:] != labels[:, :1]).sum(axis=0), 2 * error * (1 - error)


def _most_by_chance(trials: int, chance: float, failure: float) -> int:
    from scipy.special import bdtrc

    return int((bdtrc(np.arange(trials), trials, chance) > failure).sum())
