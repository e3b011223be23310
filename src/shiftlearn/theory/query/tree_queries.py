"""Shallow decision trees, exactly, from one batch of queries (Table 1)."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from shiftlearn.core.bits import Array, Bits, Rng, signs
from shiftlearn.core.limits import require_range
from shiftlearn.core.registry import register
from shiftlearn.functions.parity import SparseFourier, constant
from shiftlearn.functions.tree import DecisionTree
from shiftlearn.oracles.learner import Learned, Problem, not_found
from shiftlearn.theory.costs import power_of_two, require_affordable
from shiftlearn.theory.frameworks import BatchLearner, too_small_a_budget
from shiftlearn.theory.query.cosets import Cosets, unseen

_ROUNDS = 12
_SWEEPS = 3
_SEARCH_STEPS = 20_000

# A polynomial over the inputs' signs: a whole coefficient for each set, which is a bit mask.
Polynomial = dict[int, int]


@register("learner", "tree-queries")
@dataclass(frozen=True, kw_only=True)
class TreeQueries(BatchLearner):
    """Decision trees of at most `depth` levels, from their hashed Fourier transform.

    Such a tree has at most 4^(depth-1) coefficients, all multiples of 2^(1-depth). Estimating
    them to half of that and rounding gives the function on every input, and so under any test
    distribution. The tree is then rebuilt from the coefficients. Two such trees differ on at
    least 2^-depth of all inputs, so one with a smaller uniform error than that is the target.

    This is our reconstruction of the result that the paper cites from Bshouty. It asks
    O(d 4^depth) queries, and its chance of finding every coefficient is measured, not proved.
    """

    depth: int = 4

    source = "Table 1 (reconstructed)"

    def __post_init__(self) -> None:
        require_range("depth", self.depth, 0)

    def design(self, problem: Problem, rng: Rng) -> tuple[Bits, Callable[[Bits], Learned]]:
        d, depth, q = problem.d, max(1, min(self.depth, problem.d)), 1 - 2 * problem.noise
        # Four bins for each coefficient, and the least coefficient four deviations above the noise.
        b = max(6, 2 * depth + math.ceil(math.log2(max(1, 4 * (1 - q**2) / q**2))))
        if problem.budget is not None and (b := Cosets.largest_within(d, problem.budget)) < 0:
            return too_small_a_budget(problem, int(Cosets.size(d, 1)))
        remedy = "Lower depth, or use --method auto."
        require_affordable(problem, Cosets.size(d, power_of_two(b)), remedy, held=True)
        cosets = Cosets.draw(d, b, rng)
        # No batch that fits in memory resolves coefficients below 2^-24.
        levels = min(depth, 25)

        def fit(y: Bits) -> Learned:
            sets, values = _peel(cosets, cosets.bins(signs(y)) * 2 ** (levels - 1) / q, levels)
            if not len(sets):
                return not_found(d, f"no Fourier coefficient of degree {depth} or less stood out")
            inputs = [np.flatnonzero(row).tolist() for row in sets]
            masks = [sum(1 << i for i in members) for members in inputs]
            tree = _as_tree(dict(zip(masks, map(round, values), strict=True)), d, levels)
            rule = SparseFourier(d, inputs, values) if tree is None else tree
            details = {"coefficients": len(sets), "is_tree": tree is not None}
            return Learned(rule, "consistent", details=details)

        return cosets.rows(), fit


def _peel(cosets: Cosets, bins: Array, depth: int) -> tuple[Bits, Array]:
    """The sets and their coefficients, in units of the least that a tree can have.

    Each round spells the strongest bins, fits all the coefficients by least squares, and takes
    them out of the bins, which uncovers the sets that shared a bin with them.
    """
    groups = np.arange(len(bins))
    sets, values = np.zeros((0, bins.shape[1] - 1), dtype=np.uint8), np.zeros(0)
    for _ in range(_ROUNDS):
        spelt = cosets.spell(bins, 4**depth)
        new = unseen(spelt[spelt.sum(axis=1) <= depth], sets)
        if not len(new):
            break
        sets, values = np.concatenate([sets, new]), np.pad(values, (0, len(new)))
        homes, patterns = cosets.homes(sets), cosets.patterns(sets)
        for s in list(range(len(sets))) * _SWEEPS:
            step = (bins[groups, :, homes[s]] * patterns[s]).mean()
            bins[groups, :, homes[s]] -= step * patterns[s]
            values[s] += step
    kept = np.abs(values) > 0.5
    return sets[kept], values[kept]


def _as_tree(polynomial: Polynomial, d: int, depth: int) -> DecisionTree | None:
    """A tree of at most `depth` levels whose sign is exactly the polynomial / 2^(depth-1)."""
    one = 1 << depth - 1
    splits: list[tuple[int, int, int]] = []
    steps = iter(range(_SEARCH_STEPS))

    def grow(terms: Polynomial, levels: int) -> int | None:
        degree = max((mask.bit_count() for mask in terms), default=0)
        # By Parseval's identity, the squares of a Boolean function's coefficients add up to 1.
        if degree > levels or sum(c * c for c in terms.values()) != one * one:
            return None
        if degree == 0:
            return int(terms[0] < 0)
        uses = Counter(i for mask in terms for i in _members(mask))
        for i, _ in uses.most_common():
            if next(steps, None) is None:
                return None
            built = len(splits)
            low = grow(_restricted(terms, i, 1), levels - 1)
            high = None if low is None else grow(_restricted(terms, i, -1), levels - 1)
            if low is not None and high is not None:
                splits.append((i, low, high))
                return len(splits) + 1
            del splits[built:]
        return None

    if (root := grow(polynomial, depth)) is None:
        return None
    leaves = [constant(d, 0), constant(d, 1)] if splits else [constant(d, root)]
    return DecisionTree(d, leaves, splits)


def _members(mask: int) -> Iterator[int]:
    while mask:
        yield (i := mask.bit_length() - 1)
        mask ^= 1 << i


def _restricted(terms: Polynomial, i: int, sign: int) -> Polynomial:
    result: Counter[int] = Counter()
    for mask, c in terms.items():
        result[mask & ~(1 << i)] += c * sign if mask >> i & 1 else c
    return {mask: c for mask, c in result.items() if c}
