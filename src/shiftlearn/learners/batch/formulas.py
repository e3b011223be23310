"""The search for a short formula: several starts, then rounds of annealing from the best."""

from collections.abc import Sequence

import numpy as np

from shiftlearn.bits import Array, Rng
from shiftlearn.learners.batch.gates import NO_GATES
from shiftlearn.learners.batch.parities import heavy_parities
from shiftlearn.learners.batch.screening import Screener
from shiftlearn.learners.batch.workbench import BITS_PER_LITERAL, Sketch, StepBench, Workbench

READABLE_COST = 60
_ROUND_WORK = 2e8
_ROUNDS = 14
_PATIENCE = 4
_FOCUS = 24
DEBUG = False
_STEP_ROUNDS = 4
_TANGLED = 1.25  # a redundancy above this means that much of the rule is still missing
# Each round first loosens or tightens the price of a literal, to shake the formula out of a rut.
_SHAKES = (0.5, 3.0, 0.35, 8.0)


class FormulaSearch:
    def __init__(self, bench: Workbench, screener: Screener, effort: float, rng: Rng) -> None:
        self.bench, self._screener = bench, screener
        self._screen = screener(bench.y)
        self._effort, self._rng = effort, rng
        # Rows of a walk share their errors until the rule is found, so literals cost more.
        self._redundancy = screener.redundancy(bench.y)
        self._lopsided = bench.sketch(NO_GATES, 0)
        # Work grows with the rows, so that a larger table gets no fewer moves.
        self._work = _ROUND_WORK * max(0.15, (bench.words + 100) / 340) ** 0.8

    def run(self, known: list[Array], trees: bool) -> Sketch:
        """The sketch of least description length. `known` are parities worth starting from."""
        bench, ranking = self.bench, self._screen.ranking
        none = np.zeros(0, dtype=np.int64)
        heavy = heavy_parities(bench.x, bench.y, self._screen, ranking, 16)
        parity = min(map(bench.parity, [*known, *heavy[:4]]), key=lambda sketch: sketch.bits)
        starts = [parity, self._lopsided_start()]
        if trees:
            linear = np.flatnonzero(self._screen.theta < -0.6)
            for beside in [none, linear][: 1 + bool(len(linear))]:
                starts += filter(None, [bench.tree(ranking[:128], beside, 4 * self._work)])
        field = [self._round(start, loans=heavy) for start in starts]
        best, idle = min(map(self._round, field), key=self._length), 0
        if self._redundancy > _TANGLED:
            best = min(best, self._round(self._from_steps(parity)), key=self._length)
        for turn in range(round(_ROUNDS * self._effort)):
            rival = self._round(best, _SHAKES[turn % len(_SHAKES)])
            idle = 0 if self._length(rival) < self._length(best) - 3 else idle + 1
            best = min(rival, best, key=self._length)
            if idle >= self._effort * (1 if best.cost < 12 else _PATIENCE):
                break
        return best

    def _length(self, sketch: Sketch) -> float:
        return sketch.bits + (self._redundancy - 1) * BITS_PER_LITERAL * sketch.cost

    def _from_steps(self, parity: Sketch) -> Sketch:
        """Learn the parts of an XOR from the walk's steps, and then whatever parity is left."""
        bench, screen = self.bench, self._screen
        inputs = screen.ranking[: int(np.clip((screen.z > 3).sum(), 4, 64))]
        linear = bench.parity(np.flatnonzero(screen.theta < -0.4))
        sketch = linear
        for turn in range(round(_STEP_ROUNDS * self._effort) + 1):
            steps = StepBench(bench, self._screener.steps, inputs, self._rng)
            if steps.words < 8:
                return parity
            found = steps.improve(sketch, inputs, 2 * self._work, thrift=(1.0, 0.6)[turn % 2])
            sketch = bench.sketch(found.gates, found.output)
            wrong = bench.predictions(sketch) ^ bench.y
            screen = self._screener(wrong)
            inputs = np.union1d(inputs, screen.ranking[:16][screen.z[screen.ranking[:16]] > 3])
            rest = heavy_parities(bench.x, wrong, screen, screen.ranking, 1)[0]
            best = min(bench.parity(rest[:0], sketch), bench.parity(rest, sketch), key=self._length)
            if DEBUG:
                print(
                    "   steps",
                    len(inputs),
                    sketch.cost,
                    round(self._screener.redundancy(wrong), 2),
                    best.errors / len(wrong),
                    (screen.z > 3).sum(),
                )
            if best.errors < 0.25 * len(wrong):
                break
        return best

    def _lopsided_start(self) -> Sketch:
        """Weighting the rarer label up gives the first terms of a rare event a foothold."""
        sketch = self._lopsided
        for _ in range(2):
            focus = self._screen.ranking[: 2 * _FOCUS]
            sketch = self.bench.improve(sketch, focus, self._work / 2, lopsided=True)
        self._lopsided = sketch
        return sketch

    def _round(self, sketch: Sketch, shake: float = 1.0, loans: Sequence[Array] = ()) -> Sketch:
        """Screen what the sketch leaves unexplained, and anneal with that in view."""
        bench = self.bench
        wrong = bench.predictions(sketch) ^ bench.y
        screen = self._screener(wrong)
        focus = np.union1d(screen.ranking[: _FOCUS // 2], self._screen.ranking[:_FOCUS])
        ranking = np.argsort(-(screen.z + self._screen.z / 2), kind="stable")
        loans = [*heavy_parities(bench.x, wrong, screen, ranking, 8), *loans]
        price = self._screener.redundancy(wrong)
        sketch = bench.improve(sketch, focus, self._work / 2, loans=loans, thrift=shake * price)
        price = self._screener.redundancy(bench.predictions(sketch) ^ bench.y)
        self._redundancy = min(self._redundancy, price)
        return bench.improve(sketch, focus, self._work, loans=loans, thrift=price)

    def flaky_rule(self, best: Sketch) -> Sketch | None:
        """A rule that holds most positives, though it is wrong on many of its own rows.

        That is a failure which needs some flags, and then strikes only now and then. Counting
        errors would prefer a constant, or some lucky part of the rule.
        """
        sketch = self._lopsided
        (_, misses), (false_alarms, hits) = sketch.confusion
        if hits < misses or 4 * false_alarms < hits or 2 * (hits + misses) > len(self.bench.y):
            return None
        for thrift in (0.5, 1.0, 1.0):
            focus = self._screen.ranking[: 2 * _FOCUS]
            sketch = self.bench.improve(sketch, focus, self._work / 2, thrift=thrift, lopsided=True)
        (_, misses), (false_alarms, hits) = sketch.confusion
        shorter = sketch.lopsided_bits < best.lopsided_bits - 10 and sketch.cost <= READABLE_COST
        return sketch if shorter and hits > 2 * misses and 3 * false_alarms > hits else None

    def shortened(self, sketch: Sketch) -> Sketch:
        """Raise the price of a literal until the sketch can be read."""
        thrift = 1.5
        while sketch.cost > READABLE_COST and thrift < 1e4:
            focus = self._screen.ranking[:_FOCUS]
            sketch = self.bench.improve(sketch, focus, self._work / 2, thrift=thrift, heat=0.1)
            thrift *= 1.6
        return sketch
