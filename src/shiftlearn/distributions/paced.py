"""A shift that keeps its rows at the edge of what the network knows."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from shiftlearn.core.bits import Array, Bits, Rng
from shiftlearn.core.errors import InputError
from shiftlearn.core.limits import require_memory, require_range
from shiftlearn.core.registry import register
from shiftlearn.distributions.adaptive import AdaptiveShift, Scorer
from shiftlearn.distributions.base import Distribution
from shiftlearn.distributions.mixture import Mixture
from shiftlearn.distributions.primitives import Product, uniform
from shiftlearn.distributions.sampling import ProductSampler

_UNIFORM_SHARE = 0.1
# Half of an anchor's rows are at its rate: the frontier. The others keep what is learned in use,
# at the rate times √u, for four evenly spread u.
_LEVELS = np.sqrt([1, 1 / 8, 3 / 8, 5 / 8, 7 / 8])
_LEVEL_SHARES = np.array([4, 1, 1, 1, 1]) / 8
_ROUNDS_A_REVIEW = 4  # some 2,000 frontier rows an anchor, which give its error to about 1%
_WIDENING = 1.1
_MASTERED = 0.2  # a frontier's clean error. At 0.1 the parity takes a fifth longer.
_MINING_FROM = 0.3  # below this rate the network's boundary on uniform rows means nothing
_SCORED_A_MINED_ROW = 2  # 4 costs twice as much, and gains nothing
_COPIES_FOR_NOISE = 2000  # of the anchors themselves, which give the noise to about 0.5%
# After so many reviews with no frontier widened and no clear gain, another pair of anchors joins.
_PATIENCE, _CLEAR_GAIN, _MOST_ANCHORS = 24, 0.85, 12
_NEARLY_LEARNED = 0.04  # below this clean error, mining does more than new anchors
_SMOOTHING = 0.1  # one review has too few uniform rows to judge a gain by
_FROZEN_BINS = 12


@dataclass
class _Pace:
    """What changes from round to round. Lists have an entry for each anchor."""

    anchors: list[str] = field(default_factory=list)
    rates: list[float] = field(default_factory=list)
    # The rows that each has given in each bin of flip rates, and then all the other rows.
    usage: list[list[float]] = field(default_factory=list)
    uniform_rows: float = 0.0
    active: list[int] = field(default_factory=list)
    rounds: int = 0
    mining: bool = False
    # Wrong rows and all rows since the last review: for each active frontier, then uniform rows.
    tallies: list[list[int]] = field(default_factory=list)
    dissenting_copies: int = 0
    copies: int = 0
    uniform_error: float = 0.5
    error_at_last_gain: float = 0.5
    idle_reviews: int = 0


@register("shift", "paced")
class Paced(AdaptiveShift):
    """Flips the bits of anchors and their opposites, at rates that widen as the network learns.

    Once they are wide, a share `mining` of the rows are uniform ones near the network's boundary.
    It starts with `pairs` of anchors, and adds a pair whenever progress stalls.
    """

    def __init__(self, d: int, rng: Rng, *, pairs: int = 1, mining: float = 1 / 3) -> None:
        require_range("pairs", pairs, 1, 1000)
        require_range("mining", mining, 0, 0.9)
        require_memory(400 * max(pairs, _MOST_ANCHORS) * d, "the anchors")
        self.d, self._mined_share = d, mining
        self._first_rate = 1 / max(d, 10)
        self._bins = np.geomspace(self._first_rate * _LEVELS.min(), 0.5, _FROZEN_BINS)
        self._pace = _Pace()
        for _ in range(pairs):
            self._add_pair(rng)
        self._prepare()

    def draw(self, n: int, rng: Rng, score: Scorer) -> Bits:
        x, self._components = self._sampler.sample_with_components(n, rng)
        self._rng = rng
        if self._pace.mining and (mined := int(n * self._mined_share)):
            pool = self._uniform.sample(_SCORED_A_MINED_ROW * mined, rng)
            # By margin and not by loss, which would collect the labels that noise has flipped.
            nearest = np.sort(np.argpartition(np.abs(score(pool)), mined)[:mined])
            places = np.arange(mined) * n // mined
            x[places], self._components[places] = pool[nearest], self._uniform_component + 1
        return x

    def observe(self, x: Bits, outputs: Array, labels: Array) -> None:
        pace, last = self._pace, self._uniform_component
        if labels.dtype != np.uint8:
            raise InputError("paced needs labels that are bits, and this target gives numbers")
        if pace.copies < _COPIES_FOR_NOISE:
            self._count_dissent(x, labels)
        cells = 2 * self._components + ((outputs < 0) != labels)
        counts = np.bincount(cells, minlength=2 * last + 4).reshape(-1, 2)
        judged = counts[: last + 1 : len(_LEVELS)]
        pace.tallies = (np.column_stack([judged[:, 1], judged.sum(axis=1)]) + pace.tallies).tolist()
        pace.rounds += 1
        if pace.rounds % _ROUNDS_A_REVIEW == 0:
            self._review(len(x) * _ROUNDS_A_REVIEW)

    def state(self) -> dict[str, Any]:
        return dict(vars(self._pace))

    def restore(self, state: dict[str, Any]) -> None:
        self._pace = _Pace(**state)
        self._prepare()

    def measures(self) -> dict[str, float]:
        return {f"flip_rate[{i}]": rate for i, rate in enumerate(self._pace.rates)}

    def frozen(self) -> Distribution:
        """Mined rows count as uniform, since they depend on the network."""
        pace, parts = self._pace, [uniform(self.d)]
        weights = [pace.uniform_rows or 1.0]
        for anchor, usage in zip(pace.anchors, pace.usage, strict=True):
            weights[0] += usage[-1]
            for rate, rows in zip(self._bins[:-1], usage, strict=False):
                if rows:
                    parts.append(Product(np.abs(_bits(anchor) - rate)))
                    weights.append(rows)
        return Mixture(parts, weights)

    def _review(self, rows: int) -> None:
        """Widen each frontier that is mastered, and add anchors if nothing moves."""
        pace = self._pace
        self._record_usage(rows)
        noise = pace.dissenting_copies / max(1, pace.copies)
        wrong, seen = np.transpose(pace.tallies)
        rates = np.divide(wrong, seen, out=np.full(len(seen), 0.5), where=seen > 0)
        *frontiers, on_uniform = (rates - noise) / max(1 - 2 * noise, 1e-9)
        before = pace.rates.copy()
        for i, error in zip(pace.active, frontiers, strict=True):
            if error < _MASTERED:
                pace.rates[i] = min(0.5, pace.rates[i] * _WIDENING)
        pace.mining |= max(pace.rates) >= _MINING_FROM
        pace.uniform_error += _SMOOTHING * float(on_uniform - pace.uniform_error)
        pace.idle_reviews += 1
        stalled = pace.idle_reviews > _PATIENCE and pace.uniform_error > _NEARLY_LEARNED
        if stalled:
            self._add_pair(self._rng)
        changed = pace.rates != before
        if changed or pace.uniform_error < _CLEAR_GAIN * pace.error_at_last_gain:
            pace.idle_reviews, pace.error_at_last_gain = 0, pace.uniform_error
        pace.tallies = [[0, 0]] * (len(pace.active) + 1)
        if changed:
            self._prepare()

    def _add_pair(self, rng: Rng) -> None:
        """An anchor without its opposite stalls. One whose rate has reached 1/2 makes way."""
        pace, anchor = self._pace, rng.integers(2, size=self.d)
        kept = [i for i in pace.active if pace.rates[i] < 0.5]
        kept = kept[2 - _MOST_ANCHORS :] if pace.rounds else kept
        pace.active = [*kept, len(pace.anchors), len(pace.anchors) + 1]
        pace.anchors += ["".join(map(str, bits)) for bits in (anchor, 1 - anchor)]
        pace.rates += [self._first_rate] * 2
        pace.usage += [[0.0] * _FROZEN_BINS for _ in range(2)]
        pace.tallies = [[0, 0]] * (len(pace.active) + 1)

    def _prepare(self) -> None:
        """The sampler's components are each active anchor's levels, and then the uniform rows."""
        pace, flat = self._pace, np.full((1, self.d), 0.5)
        self._anchors = np.array([_bits(pace.anchors[i]) for i in pace.active])
        self._levels = np.outer([pace.rates[i] for i in pace.active], _LEVELS)
        self._shares = (1 - _UNIFORM_SHARE) * _LEVEL_SHARES / len(pace.active)
        near = np.abs(self._anchors[:, None] - self._levels[:, :, None]).reshape(-1, self.d)
        weights = np.append(np.tile(self._shares, len(pace.active)), _UNIFORM_SHARE)
        self._sampler = ProductSampler(np.vstack([near, flat]), weights)
        self._uniform, self._uniform_component = ProductSampler(flat, np.ones(1)), len(near)

    def _record_usage(self, rows: int) -> None:
        pace = self._pace
        unmined = rows * (1 - self._mined_share * pace.mining)
        pace.uniform_rows += rows - unmined * (1 - _UNIFORM_SHARE)
        nearest = np.abs(np.log(self._levels[:, :, None] / self._bins)).argmin(axis=2)
        for i, bins in zip(pace.active, nearest, strict=True):
            used = np.bincount(bins, unmined * self._shares, _FROZEN_BINS)
            pace.usage[i] = (used + pace.usage[i]).tolist()

    def _count_dissent(self, x: Bits, labels: Array) -> None:
        """Copies of an anchor have one true label, so those that dissent show the noise."""
        for anchor in self._anchors:
            given = labels[(x == anchor).all(axis=1)]
            self._pace.copies += len(given)
            self._pace.dissenting_copies += min(int(given.sum()), len(given) - int(given.sum()))


def _bits(anchor: str) -> Bits:
    return np.frombuffer(anchor.encode(), np.uint8) & np.uint8(1)
