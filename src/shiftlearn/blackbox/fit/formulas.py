"""The search for a short formula: several starts, then rounds of annealing from the best."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from shiftlearn.blackbox.fit.evidence import influences
from shiftlearn.blackbox.fit.flaky import likeliest_conjunction
from shiftlearn.blackbox.fit.gates import NO_GATES
from shiftlearn.blackbox.fit.parities import BY_XOR, heavy_parities
from shiftlearn.blackbox.fit.screening import Screener
from shiftlearn.blackbox.fit.sketch import BITS_PER_LITERAL, Sketch
from shiftlearn.blackbox.fit.workbench import StepBench, Workbench
from shiftlearn.core.bits import Array, Rng

READABLE_COST = 60
_ROUND_WORK = 2e8
_ROUNDS = 14
_PATIENCE = 4
_FOCUS = 24
_PLAIN_BITS = 12  # rows that are not spread by a walk may barely tell an XOR from an AND
_DISTILLED_ROWS = 16_384
_STEP_ROUNDS = 5
_TANGLED = 1.2  # a redundancy above this means that much of the rule is still missing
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
        if self._is_settled(parity):
            return min(parity, self._round(self._round(parity)), key=self._length)
        plain = self._plain_start()
        starts = [parity, plain]
        if trees:
            linear = np.flatnonzero(self._screen.theta < BY_XOR)
            for beside in [none, linear][: 1 + bool(len(linear))]:
                starts += filter(None, [self._tree(beside)])
        field = [self._round(start, loans=heavy) for start in starts]
        best, idle = min(map(self._round, field), key=self._length), 0
        rounds = _ROUNDS
        if self._is_tangled(best):
            best = min(best, self._round(self._from_steps(best)), key=self._length)
            rounds -= _STEP_ROUNDS
        for turn in range(round(rounds * self._effort)):
            rival = self._round(best, _SHAKES[turn % len(_SHAKES)])
            idle = 0 if self._length(rival) < self._length(best) - 3 else idle + 1
            best = min(rival, best, key=self._length)
            if idle >= self._effort * (1 if best.cost < 12 else _PATIENCE):
                break
        # The search may have found the right function in a wrong form, which errs on a few rows.
        if not len(self._screener.steps[0]) and plain.bits < best.bits + _PLAIN_BITS:
            best = plain
        rivals = [plain, *starts[2:]]
        if trees and 12 < best.cost < 3 * READABLE_COST:
            rivals += self._distilled(best)
        close = (r for r in rivals if r.errors <= best.errors + 2 + (best.cost - r.cost) / 3)
        return self._without_lucky_parts(min([best, *close], key=self._length))

    def _without_lucky_parts(self, sketch: Sketch) -> Sketch:
        """Prune the parts that only fit a region where the labels are as good as coin flips.

        Errors that gather in a region are cheap to describe, so fixing them earns less than the
        overall error rate suggests.
        """
        bench = self.bench
        if sketch.cost < 16 or not sketch.errors:
            return sketch
        inputs = bench.inputs_of(sketch)
        pruned = bench.improve(sketch, inputs, self._work, thrift=2.2)
        if pruned.cost > sketch.cost - 5 or not len(inputs):
            return sketch

        def length(candidate: Sketch) -> float:
            wrong = Workbench(
                bench.x[:, inputs], bench.predictions(candidate) ^ bench.y, [], self._rng
            )
            region = wrong.sketch(NO_GATES, 0)
            for _ in range(2):
                region = wrong.improve(
                    region, np.arange(len(inputs)), self._work / 3, lopsided=True
                )
            right, missed = region.confusion[1]
            bits = region.lopsided_bits if missed < 1.5 * right else np.inf
            return min(candidate.bits, bits + candidate.own_bits)

        return pruned if length(pruned) < length(sketch) - 30 else sketch

    def _is_settled(self, parity: Sketch) -> bool:
        """Whether the walk shows that a parity leaves nothing but noise and rare exceptions."""
        wrong = self.bench.predictions(parity) ^ self.bench.y
        walked = len(self._screener.steps[0]) > 500
        return (
            walked
            and parity.cost > 1
            and wrong.mean() < 0.2
            and self._screener.clustering(wrong) < 2
        )

    def _is_tangled(self, sketch: Sketch) -> bool:
        """Whether the walk shows much that the sketch misses."""
        wrong = self.bench.predictions(sketch) ^ self.bench.y
        if self._screener.redundancy(wrong) > _TANGLED:
            return True
        # Inputs that enter by XOR hide runs of errors, but the screen sees through them.
        screen = self._screener(wrong)
        return bool(wrong.mean() > 0.25 and ((screen.z > 4) & (screen.theta < 1)).sum() > 2)

    def _distilled(self, sketch: Sketch) -> Iterator[Sketch]:
        """A formula of ANDs and a tree, fitted to the sketch's answers on many random rows.

        Those have no noise, so a plain form is far easier to find in them than in the labels.
        """
        bench, inputs = self.bench, self.bench.inputs_of(sketch)
        if bench.whole or len(inputs) > 128 or self._redundancy > _TANGLED:
            return
        x = self._rng.integers(2, size=(_DISTILLED_ROWS, len(inputs)), dtype=np.uint8)
        own = bench.narrowed(sketch, inputs)
        y = own.evaluate(x)
        copy = Workbench(x, y, [], self._rng)
        ranking = np.argsort(-influences(own, x[:2048]), kind="stable")
        plain = copy.sketch(NO_GATES, 0)
        for lopsided in (True, True, False):
            plain = copy.improve(
                plain, ranking, _ROUND_WORK / 3, thrift=6, lopsided=lopsided, and_only=True
            )
        plain = bench.widened(plain, copy, inputs)
        yield bench.improve(plain, inputs, self._work / 2, heat=0.1, and_only=True)
        if tree := copy.tree(ranking, inputs[:0], _DISTILLED_ROWS / 1000, 2 * _ROUND_WORK):
            saving = copy.sketch(tree.gates, tree.output).cost - tree.cost
            tree = bench.widened(tree, copy, inputs)
            yield replace(tree, cost=tree.cost - saving)

    def _length(self, sketch: Sketch) -> float:
        return sketch.bits + (self._redundancy - 1) * sketch.own_bits

    def _tree(self, beside: Array) -> Sketch | None:
        """A tree whose splits cost as many errors as its own error rate says that they should."""
        bench, inputs, penalty = self.bench, self._screen.ranking[:128], 2.2
        for _ in range(4):
            if (rough := bench.tree(inputs, beside, penalty, 0)) is None:
                penalty *= 2
                continue
            wrong = bench.predictions(rough) ^ bench.y
            rate = min(0.48, (rough.errors + 1) / len(wrong))
            fair = BITS_PER_LITERAL * self._screener.redundancy(wrong) / np.log2(1 / rate - 1)
            if fair < 1.1 * penalty:
                break
            penalty = fair
        # Greedy trees are worse than the final one, so the penalty that they ask for is eased.
        return bench.tree(inputs, beside, max(2.2, 0.7 * penalty), 4 * self._work)

    def _from_steps(self, fallback: Sketch) -> Sketch:
        """Learn the parts of an XOR from the walk's steps, and then whatever parity is left."""
        bench, screen = self.bench, self._screen
        inputs = screen.ranking[: int(np.clip((screen.z > 3).sum(), 4, 64))]
        linear = bench.parity(np.flatnonzero(screen.theta < -0.4))
        sketch = linear
        for turn in range(round(_STEP_ROUNDS * self._effort) + 1):
            steps = StepBench(bench, self._screener.steps, inputs, self._rng)
            if steps.words < 8:
                return fallback
            found = steps.improve(sketch, inputs, 2 * self._work, thrift=(1.0, 0.6)[turn % 2])
            sketch = bench.sketch(found.gates, found.output)
            wrong = bench.predictions(sketch) ^ bench.y
            screen = self._screener(wrong)
            inputs = np.union1d(inputs, screen.ranking[:16][screen.z[screen.ranking[:16]] > 3])
            rest = heavy_parities(bench.x, wrong, screen, screen.ranking, 1)[0]
            best = min(bench.parity(rest[:0], sketch), bench.parity(rest, sketch), key=self._length)
            if best.errors < 0.15 * len(wrong):
                break
        return best

    def _plain_start(self) -> Sketch:
        """ANDs and ORs alone. Weighting the rarer label up gives the first terms a foothold."""
        sketch = self._lopsided
        for _ in range(2):
            focus = self._screen.ranking[: 2 * _FOCUS]
            sketch = self.bench.improve(sketch, focus, self._work / 2, lopsided=True, and_only=True)
        self._lopsided = sketch
        return self.bench.improve(sketch, focus, self._work / 2, and_only=True)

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

    def faint_rule(self, best: Sketch) -> Sketch | None:
        """The same where `best` misses most positives, grown from the likeliest conjunction."""
        bench, focus = self.bench, self._screen.ranking[: 2 * _FOCUS]
        misses, hits = best.confusion[:, 1]
        if hits > misses or 3 * (hits + misses) > len(bench.y):
            return None

        def length(sketch: Sketch) -> float:
            return sketch.lopsided_bits + (self._redundancy - 1) * sketch.own_bits

        if not (literals := likeliest_conjunction(bench.x, bench.y, focus)):
            return None
        grown = [bench.conjunction(literals)]
        if length(grown[0]) > length(best):
            return None
        for thrift in (0.5, 1.0, 1.0):
            grown.append(
                bench.improve(grown[-1], focus, self._work / 2, thrift=thrift, lopsided=True)
            )
        sketch = min(grown, key=length)
        outside, inside = sketch.confusion[:, 1] / np.maximum(sketch.confusion.sum(axis=1), 1)
        clear = length(sketch) < length(best) - 10 and inside > 2.5 * outside
        return sketch if clear and sketch.cost <= READABLE_COST else None

    def shortened(self, sketch: Sketch) -> Sketch:
        """Raise the price of a literal until the sketch can be read."""
        thrift = 1.5
        while sketch.cost > READABLE_COST and thrift < 1e4:
            focus = self._screen.ranking[:_FOCUS]
            sketch = self.bench.improve(sketch, focus, self._work / 2, thrift=thrift, heat=0.1)
            thrift *= 1.6
        return sketch
