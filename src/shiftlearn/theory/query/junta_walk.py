"""Juntas from the examples of a random walk, also under agnostic noise (Appendices A and F)."""

import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from shiftlearn.analysis.votes import vote_margins, voted_junta
from shiftlearn.analysis.walsh import walsh_hadamard
from shiftlearn.core.bits import Array, Bits, Rng, cube, signs
from shiftlearn.core.limits import require_enumerable, require_range
from shiftlearn.core.registry import register
from shiftlearn.oracles.learner import Framework, Learned, Plan, Problem
from shiftlearn.oracles.queries import LabelledBatch
from shiftlearn.oracles.walks import RandomWalk
from shiftlearn.theory.costs import power_of_two, require_affordable
from shiftlearn.theory.frameworks import AuditedLearner
from shiftlearn.theory.top_layer import signed_sums

_LARGEST_POOL = 18
_SEARCHED_CELLS = 1 << 21


@register("learner", "junta-walk")
@dataclass(frozen=True, kw_only=True)
class JuntaWalk(AuditedLearner):
    """The junta of at most k inputs that best fits the labels of a random walk.

    A step that changes the label points at the inputs that it flipped. The most suspect inputs
    form a pool, and every k of them are tried with their best table. By default a step flips each
    input with chance 2 / (3k); with `single` it flips exactly one, as in the cited model.

    This is our reconstruction of the result that the paper cites from Arpe and Mossel, and does
    not have their guarantee: the rule is the best on the pool, which can miss an input of tiny
    influence.
    """

    k: int = 8
    single: bool = False

    framework = Framework.WALK
    source = "Appendices A and F (reconstructed)"

    def __post_init__(self) -> None:
        require_range("k", self.k, 0)

    def ask(self, problem: Problem, rng: Rng) -> Plan:
        d, k = problem.d, min(self.k, problem.d)
        rate = 2 / (3 * max(k, 2))
        steps = max(64 * power_of_two(k), 8192) / (1 - 2 * problem.noise) ** 2
        steps = problem.budget or steps * (max(1, d * rate) if self.single else 1)
        require_affordable(problem, steps, "Lower k.", held=True)
        require_enumerable(k, "a truth table")
        walk = RandomWalk(d, math.ceil(steps), None if self.single else rate)
        return Plan(walk, lambda batch: _fit(batch, k))


def _fit(walk: LabelledBatch, k: int) -> Learned:
    size = k
    while size < min(walk.x.shape[1], _LARGEST_POOL):
        if math.comb(size + 1, k) << k > _SEARCHED_CELLS:
            break
        size += 1
    pool = np.argsort(-_suspicion(walk.x, walk.y), kind="stable")[:size]
    spectrum = walsh_hadamard(vote_margins(walk.x, walk.y, pool))
    best = max(_best_subset(spectrum, size, j) for j in range(k + 1))
    return Learned(voted_junta(walk.x, walk.y, pool[best[1]]), "consistent")


def _suspicion(x: Bits, y: Bits) -> Array:
    """For each input, the larger z-score of two tests.

    One compares the steps that flip it with those that do not. The other is its plain correlation
    with the label, discounted because successive points are alike.
    """
    flips, changed = x[1:] ^ x[:-1], (y[1:] ^ y[:-1]).astype(np.float64)
    if not changed.any():
        return np.zeros(x.shape[1])
    counts = flips.sum(axis=0, dtype=np.int64)
    excess = -signed_sums(flips, changed - changed.mean()) / 2
    by_steps = excess / np.sqrt(counts * (1 - counts / len(flips)) * changed.var() + 1)
    labels = signs(y)
    memory = len(x) / (counts + 1)
    by_labels = signed_sums(x, labels - labels.mean()) / np.sqrt(len(x) * labels.var() * memory)
    scores: Array = np.maximum(by_steps, np.abs(by_labels))
    return scores


def _best_subset(spectrum: Array, pool: int, size: int) -> tuple[float, list[int]]:
    """The score and the positions of the `size` inputs whose table agrees with the most labels.

    A subset's margins are the transform of the part of the pool's spectrum that lies within it.
    Each cell of the table is charged a little, so that an input must earn its place.
    """
    subsets = np.array(list(combinations(range(pool), size)), dtype=np.int64)
    margins = walsh_hadamard(spectrum[(1 << subsets) @ cube(size).T]) / (1 << size)
    agreement = np.abs(margins).sum(axis=1)
    return float(agreement.max()) - (1 << size) / 2, subsets[agreement.argmax()].tolist()
