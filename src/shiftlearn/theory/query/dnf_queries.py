"""DNFs under the uniform distribution, from one batch of queries (Table 1)."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from shiftlearn.analysis.votes import parity_signs
from shiftlearn.core.bits import Array, Bits, Rng, signs
from shiftlearn.core.limits import require_range
from shiftlearn.core.registry import register
from shiftlearn.functions.parity import SparseFourier
from shiftlearn.oracles.learner import Learned, Problem
from shiftlearn.theory.costs import require_affordable
from shiftlearn.theory.frameworks import BatchLearner, too_small_a_budget
from shiftlearn.theory.query.cosets import Cosets, unseen

_ROUNDS = 20
_ADDED_A_ROUND = 64
_LEAST_Z = 3.5
_RIDGE = 2.0
_COSET_SHARE = 0.85
_MOST_UNIFORM_ROWS = 60_000


@register("learner", "dnf-queries")
@dataclass(frozen=True, kw_only=True)
class DnfQueries(BatchLearner):
    """A weighted vote of parities that approximates a DNF on uniform inputs.

    Under any reweighting of the inputs, a DNF correlates with some parity. Each round of boosting
    reweights the labels that are already held, spells the heavy parities from their hashed
    transform, and refits the vote on uniform rows. No round asks for anything new, so the queries
    are non-adaptive. `terms` and `width` only size the batch.

    This is our reconstruction of the result that the paper cites from Feldman, with logistic
    boosting. It has no proved error bound, and needs O(d) offsets where he needs O(log d).
    """

    terms: int = 4
    width: int = 4

    source = "Table 1 (reconstructed)"

    def __post_init__(self) -> None:
        require_range("terms", self.terms, 1, 10**9)
        require_range("width", self.width, 0)

    def design(self, problem: Problem, rng: Rng) -> tuple[Bits, Callable[[Bits], Learned]]:
        d = problem.d
        if problem.budget is None:
            b = self._hash_bits(problem)
            uniform = min(32 << b, _MOST_UNIFORM_ROWS)
        elif (b := Cosets.largest_within(d, _COSET_SHARE * problem.budget)) < 0:
            return too_small_a_budget(problem, math.ceil(Cosets.size(d, 1) / _COSET_SHARE))
        else:
            uniform = min(problem.budget - int(Cosets.size(d, 1 << b)), _MOST_UNIFORM_ROWS)
        total, remedy = Cosets.size(d, 1 << b) + uniform, "Lower width, or use --method auto."
        require_affordable(problem, total, remedy, seconds_each=_ROUNDS * 5e-8, held=True)
        cosets = Cosets.draw(d, b, rng)
        x = rng.integers(2, size=(uniform, d), dtype=np.uint8)

        def fit(y: Bits) -> Learned:
            return _boost(cosets, signs(y[uniform:]), x, signs(y[:uniform]))

        return np.concatenate([x, cosets.rows()]), fit

    def _hash_bits(self, problem: Problem) -> int:
        """Enough bins for a term's coefficients to be two deviations above the rest of a bin."""
        # Terms wider than this hold on under 5% of the inputs between them.
        width = min(self.width, problem.d, math.ceil(math.log2(20 * self.terms)))
        others_false = max((1 - 2.0**-width) ** (self.terms - 1), 0.5)
        coefficient = (1 - 2 * problem.noise) * 2.0 ** (1 - width) * others_false
        return max(7, math.ceil(math.log2(4 / coefficient**2)))


def _boost(cosets: Cosets, coset_labels: Array, x: Bits, labels: Array) -> Learned:
    sets = np.zeros((1, x.shape[1]), dtype=np.uint8)
    features = parity_signs(x, sets)
    weights = _logistic_fit(features, labels, np.zeros(1))
    rounds = 0
    while rounds < _ROUNDS:
        reweighted = _pull(coset_labels, cosets.evaluate(sets, weights))
        candidates = unseen(cosets.spell(cosets.bins(reweighted), 2 * _ADDED_A_ROUND), sets)
        pull = _pull(labels, features @ weights.astype(np.float32)).astype(np.float32)
        columns = parity_signs(x, candidates)
        z = np.abs(pull @ columns) / (np.linalg.norm(pull) + 1e-9)
        best = np.argsort(-z, kind="stable")[:_ADDED_A_ROUND]
        if not len(best := best[z[best] > _LEAST_Z]):
            break
        sets = np.concatenate([sets, candidates[best]])
        features = np.concatenate([features, columns[:, best]], axis=1)
        weights = _logistic_fit(features, labels, np.pad(weights, (0, len(best))))
        rounds += 1
    rule = SparseFourier(x.shape[1], [np.flatnonzero(row) for row in sets], weights)
    return Learned(rule, "consistent", details={"rounds": rounds, "parities": len(sets)})


def _pull(labels: Array, scores: Array) -> Array:
    """Each label times its boosting weight 1 / (1 + exp(label * score))."""
    pull: Array = (labels - np.tanh(scores / 2)) / 2
    return pull


def _logistic_fit(features: Array, labels: Array, start: Array) -> Array:
    from scipy.optimize import minimize

    def loss(weights: Array) -> tuple[float, Array]:
        scores = (features @ weights.astype(np.float32)).astype(np.float64)
        value = np.logaddexp(0, -labels * scores).sum() + _RIDGE * weights @ weights / 2
        return value, _RIDGE * weights - _pull(labels, scores).astype(np.float32) @ features

    options = {"maxiter": 30, "ftol": 1e-5}
    weights: Array = minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x
    return weights
