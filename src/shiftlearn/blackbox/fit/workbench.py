"""Rows packed for the search over formulas."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from shiftlearn.blackbox.fit.annealing import MOST_GATES, SPARE_GATES, anneal
from shiftlearn.blackbox.fit.bitsets import aligned_zeros, pack, parity_of
from shiftlearn.blackbox.fit.gates import NO_GATES, cost_of, recipes, simulate, tidy_fully
from shiftlearn.blackbox.fit.sketch import BITS_PER_LITERAL, Sketch, error_bits
from shiftlearn.blackbox.fit.trees import grow_tree
from shiftlearn.core.bits import Array, Bits, Rng
from shiftlearn.functions.formula import Formula
from shiftlearn.functions.netlist import AND, TRUE, XOR

_LOANED_COLUMNS = 16
_SAVED_BY_ONE_KIND = 0.12  # a formula of ANDs alone need not name its gates' kinds
_WEIGHT_SCALE = 64
_WORK_PER_CALL = 1e9
_TRUST_PER_FLIP = 0.7  # each further input that a step flips may hide the change of a part


class Workbench:
    """Columns are the inputs, then parities that stay whole, then parities on loan.

    Rows are sorted by label, so that a word holds one label and can carry that label's weight.
    """

    paired = False

    def __init__(self, x: Bits, y: Bits, whole: Sequence[Array], rng: Rng) -> None:
        self.x, self.y, self.d, self._rng = x, y, x.shape[1], rng
        self._groups = self._group_rows()
        self.whole = list(whole)
        self._loans_from = 1 + self.d + len(whole)
        self.first = self._loans_from + _LOANED_COLUMNS
        self._valid, self._labels = self._pack(np.ones_like(y)), self._pack(y)
        self.words = len(self._valid)
        self._values = aligned_zeros(self.first + MOST_GATES + SPARE_GATES, self.words)
        for start in range(0, self.d, 128):
            block = self._pack(x[:, start : start + 128])
            self._values[1 + start : 1 + start + len(block)] = block
        self._input_cost = max(0.1, (math.log2(self.d) - 3) / BITS_PER_LITERAL)
        self._costs = np.zeros(self.first)
        self._costs[1 : self.d + 1] = self._input_cost
        for column, inputs in enumerate(whole, self.d + 1):
            self._values[column], self._costs[column] = self._pack(parity_of(x, inputs)), 2.0

    def _group_rows(self) -> tuple[Array, Array]:
        return np.flatnonzero(self.y == 0), np.flatnonzero(self.y == 1)

    def _pack(self, bits: Bits) -> Array:
        words = np.concatenate([pack(bits[rows].T, 4) for rows in self._groups], axis=-1)
        return np.pad(words, [(0, 0)] * (bits.ndim - 1) + [(0, -words.shape[-1] % 8)])

    def _word_bits(self, sketch: Sketch, lopsided: bool) -> Array:
        """The bits that one more error costs, in each word."""
        false_alarm, miss = error_bits(sketch, lopsided)
        return np.where(self._labels, miss, false_alarm)

    def sketch(self, gates: Array, output: int) -> Sketch:
        gates, output = tidy_fully(gates, output, self.first)
        answers = self._answers(gates, output)
        confusion = [
            [np.bitwise_count(side & label & self._valid).sum() for label in self._both_labels()]
            for side in (~answers, answers)
        ]
        cost = cost_of(gates, output, self._costs)
        if not gates[:, 0].any():
            cost -= _SAVED_BY_ONE_KIND * len(gates)
        return Sketch(gates, output, cost, np.array(confusion, dtype=np.int64))

    def _both_labels(self) -> tuple[Array, Array]:
        return ~self._labels, self._labels

    def _answers(self, gates: Array, output: int) -> Array:
        simulate(gates, self.first, self._values)
        answers: Array = self._values[output >> 1]
        return ~answers if output & 1 else answers.copy()

    def predictions(self, sketch: Sketch) -> Bits:
        words = self._answers(sketch.gates, sketch.output)
        bits = np.unpackbits(words.view(np.uint8), bitorder="little")
        zeros, ones = self._groups
        answers = np.empty_like(self.y)
        answers[zeros], answers[ones] = (
            bits[: len(zeros)],
            bits[-(-len(zeros) // 256) * 256 :][: len(ones)],
        )
        return answers

    def parity(self, inputs: Array, beside: Sketch | None = None) -> Sketch:
        """The XOR of `inputs` and a sketch, negated if that fits better."""
        gates, output = (beside.gates, beside.output) if beside else (NO_GATES, 0)
        whole = [j for j, known in enumerate(self.whole) if np.array_equal(known, inputs)]
        columns = np.array(whole[:1]) + self.d if whole else inputs[: MOST_GATES - len(gates)]
        gates, output = _chain(gates, output, columns, self.first)
        return min((self.sketch(gates, output ^ flip) for flip in (0, 1)), key=lambda s: s.errors)

    def conjunction(self, literals: Sequence[tuple[int, int]]) -> Sketch:
        inputs, values = np.array(literals, dtype=np.int64).reshape(-1, 2).T
        gates, output = _chain(NO_GATES, TRUE, inputs, self.first)
        gates[:, 0], gates[:, 2] = AND, gates[:, 2] + 1 - values
        return self.sketch(gates, output)

    def tree(self, inputs: Array, beside: Array, penalty: float, work: float) -> Sketch | None:
        """A decision tree for the labels XOR the parity `beside`, joined to that parity."""
        labels = self._labels ^ self._pack(parity_of(self.x, beside))
        gates, output = grow_tree(
            self._values, labels, self._valid, inputs + 1, self.first, penalty, work
        )
        if len(gates) > MOST_GATES:
            return None
        sketch = self.parity(beside, self.sketch(gates, output))
        # As a tree it needs only an input and two shape bits a split, which is fewer than as gates.
        as_tree = len(gates) * (math.log2(self.d) + 2.5) / BITS_PER_LITERAL + 1.5 * len(beside)
        return replace(sketch, cost=min(sketch.cost, as_tree))

    def inputs_of(self, sketch: Sketch) -> Array:
        variables = np.union1d(sketch.gates[:, 1:] >> 1, [sketch.output >> 1])
        inputs: Array = variables[(variables > 0) & (variables <= self.d)] - 1
        return inputs

    def narrowed(self, sketch: Sketch, inputs: Array) -> Formula:
        """The sketch as a function of `inputs` alone, which hold all that it reads."""
        moved = np.zeros(self.first + len(sketch.gates), dtype=np.int64)
        moved[np.r_[0, inputs + 1, self.first : len(moved)]] = range(
            1 + len(inputs) + len(sketch.gates)
        )
        return Formula(len(inputs), *_renumbered(sketch, moved))

    def widened(self, sketch: Sketch, source: "Workbench", inputs: Array) -> Sketch:
        """A sketch from a workbench whose columns are `inputs` of this one."""
        moved = np.arange(source.first + len(sketch.gates)) + self.first - source.first
        moved[: 1 + len(inputs)] = 0, *(inputs + 1)
        return self.sketch(*_renumbered(sketch, moved))

    def improve(
        self,
        sketch: Sketch,
        focus: Array,
        work: float,
        *,
        loans: Sequence[Array] = (),
        thrift: float = 1.0,
        heat: float = 0.3,
        lopsided: bool = False,
        and_only: bool = False,
    ) -> Sketch:
        """Anneal from a sketch. `thrift` scales the price of a literal.

        `loans` are parities that a single move may bring in. With `lopsided`, the two kinds of
        error are weighted by how rare each is.
        """
        loans = [inputs for inputs in loans if 1 < len(inputs) < 32][:_LOANED_COLUMNS]
        for column, inputs in enumerate(loans, self._loans_from):
            self._values[column] = self._pack(parity_of(self.x, inputs))
            self._costs[column] = len(inputs) - 1
        watched = np.zeros(len(self._values), dtype=bool)
        watched[focus + 1] = watched[self.d + 1 : self.first] = True
        bits = self._word_bits(sketch, lopsided)
        unit = _WEIGHT_SCALE / bits.min()
        weights = np.rint(unit * bits).astype(np.int32)
        gates, output = sketch.gates, sketch.output
        penalty = thrift * unit * sketch.next_literal_bits
        calls = math.ceil(work / _WORK_PER_CALL)
        for call in range(calls):
            gates, output = anneal(
                gates, output, self._values, self._labels, self._valid, weights, self._costs,
                watched, recipes(and_only), penalty, heat * (1 - call / calls),
                work / calls, self.paired, self._rng,
            )  # fmt: skip
        self._costs[self._loans_from :] = 0
        gates, output = _spell_out(gates, output, self.first, self._loans_from, loans)
        return self.sketch(gates, output) if len(gates) <= MOST_GATES else sketch

    def formula(self, sketch: Sketch) -> Formula:
        gates, output = _spell_out(sketch.gates, sketch.output, self.first, self.d + 1, self.whole)
        unused = 2 * (self.first - self.d - 1)
        gates[:, 1:] -= unused * (gates[:, 1:] >= 2 * self.first)
        return Formula(self.d, gates, output - unused * (output >= 2 * self.first))


class StepBench(Workbench):
    """The same columns, where a formula must only predict whether a step changes the label.

    A part of an XOR earns nothing on single rows until the other parts are there. On a short step
    the others seldom change, so each part earns its way alone.
    """

    paired = True

    def __init__(self, bench: Workbench, steps: tuple[Array, Array], inputs: Array, rng: Rng):
        x = bench.x[:, inputs]
        flipped = (x[steps[0]] ^ x[steps[1]]).sum(axis=1)
        order = np.argsort(flipped, kind="stable")[np.count_nonzero(flipped == 0) :]
        self._steps = steps[0][order], steps[1][order]
        self._trust = _TRUST_PER_FLIP ** np.minimum(flipped[order], 8)
        super().__init__(bench.x, bench.y, bench.whole, rng)

    def _group_rows(self) -> tuple[Array, Array]:
        return self._steps

    def _word_bits(self, sketch: Sketch, lopsided: bool) -> Array:
        wrong = (self._answers(sketch.gates, sketch.output) ^ self._labels) & self._valid
        steps = np.bitwise_xor(*np.split(wrong, 2))
        missed = np.unpackbits(steps.view(np.uint8), count=len(self._trust), bitorder="little")
        rate = np.average(missed, weights=self._trust**2) * 0.98 + 0.01
        bits = max(math.log2((1 - rate) / rate), 30 / math.sqrt(len(missed)))
        trust = self._trust[::64] * self._trust.sum() / (self._trust**2).sum()
        return np.resize(bits * np.pad(trust, (0, len(steps) - len(trust)), "edge"), self.words)


def _renumbered(sketch: Sketch, variables: Array) -> tuple[Array, int]:
    gates = sketch.gates.copy()
    gates[:, 1:] = 2 * variables[gates[:, 1:] >> 1] + (gates[:, 1:] & 1)
    return gates, int(2 * variables[sketch.output >> 1] + (sketch.output & 1))


def _chain(gates: Array, output: int, inputs: Array, first: int) -> tuple[Array, int]:
    """Append gates that XOR `inputs` onto `output`."""
    if not len(inputs):
        return gates, output
    links = 2 * (first + len(gates) + np.arange(len(inputs)))
    added = np.zeros((len(inputs), 4), dtype=np.int64)
    added[:, 0], added[:, 1], added[:, 2] = XOR, [output, *links[:-1]], 2 * (inputs + 1)
    return np.vstack([gates, added]), int(links[-1])


def _spell_out(
    gates: Array, output: int, first: int, start: int, parities: Sequence[Array]
) -> tuple[Array, int]:
    """Replace the columns from `start` on by the gates of their parities."""
    literals = np.arange(2 * (first + len(gates)))
    count = len(gates)
    for column, inputs in enumerate(parities, start):
        gates, literal = _chain(gates, 0, inputs, first)
        literals[2 * column : 2 * column + 2] = literal, literal ^ 1
    gates = gates.copy()
    gates[:count, 1:] = literals[gates[:count, 1:]]
    return tidy_fully(gates, int(literals[output]), first)
