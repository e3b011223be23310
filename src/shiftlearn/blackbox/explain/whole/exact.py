"""For outputs that have no short formula: trying every case, or learning a decision diagram."""

from dataclasses import dataclass, replace

import numpy as np

from shiftlearn.blackbox.explain.whole.diagram import Diagram, TooLarge, of_netlists, of_table
from shiftlearn.blackbox.explain.whole.evidence import Steps, together
from shiftlearn.blackbox.explain.whole.formulas import READABLE, SMALL, FormulaFit
from shiftlearn.blackbox.explain.whole.questioning import DiagramLearner
from shiftlearn.blackbox.explain.whole.rulebook import Output, Rulebook
from shiftlearn.core.bits import Bits, Rng, row_keys
from shiftlearn.functions.formula import Formula

_ENUMERATED_PER_RUN = 4  # settings that may be run for each run so far, in place of a diagram
_SETBACKS = 3  # after which a formula is given up
_RUNS_PER_NODE = (15, 50)  # what a diagram costs, without noise and with it
_SHARED_INPUTS = 0.6  # the overlap from which outputs are learned as one diagram
_UNSURE = 0.05  # the share of missed tests from which an output joins them
_CORRECTIONS = 16  # between two looks at all the runs
_FEWEST_TESTS, _MOST_TESTS = 32, 1024  # of a diagram at a time; they double while it is right
_REORDERING_GAIN = 0.65  # a new order wastes the runs so far, so it must shrink the diagram thus
_SHORT_DIAGRAM = 400  # nodes; a larger one has no readable formula
_COPIED_ROWS = 1024  # random ones and recent ones, on which a formula is shortened
_DECIDING_ROWS = 24


@dataclass(eq=False)
class _Lesson:
    """A learner, its outputs, and its last complete diagram."""

    learner: DiagramLearner
    outputs: list[Output]
    diagram: Diagram | None = None
    reviewed: int = 32  # its size when its order was last looked at


class ExactLearning:
    def __init__(self, book: Rulebook, rng: Rng) -> None:
        self._book, self._evidence, self._rng = book, book.evidence, rng
        self._lessons: list[_Lesson] = []
        self._enumerated = -1  # the number of variables that were known then

    @property
    def complete(self) -> bool:
        """Whether every setting of the known variables has been run."""
        return bool(self._enumerated == self._book.known.sum()) and not self._book.noisy

    @property
    def reserve(self) -> int:
        """The runs that `conclude` may need."""
        return _DECIDING_ROWS * len(self._lessons)

    def enumerate(self, most: int) -> Steps[bool]:
        """Run the settings of the known variables that are missing, if there are not too many."""
        book, variables = self._book, self._book.variables
        if self.complete or book.noisy or variables.combinations(book.known) > most:
            return False
        rows = variables.every_combination(book.known, self._rng)
        if len(kept := variables.positions(book.known)):
            yield rows[~np.isin(row_keys(rows[:, kept]), row_keys(self._evidence.x[:, kept]))]
        self._enumerated = int(book.known.sum())
        return True

    def advance(self, runs_left: int) -> Steps[None]:
        """Take over the outputs whose formulas keep failing, and mend those that were taken."""
        book, evidence = self._book, self._evidence
        wild, limit = evidence.wild(), evidence.runs + runs_left
        stuck = [o for o in book.outputs if o.setbacks >= _SETBACKS and not wild[o.column]]
        stuck = [output for output in stuck if not self._taught(output)]
        if stuck and not self._lessons:
            yield from self.enumerate(min(runs_left, _ENUMERATED_PER_RUN * evidence.runs))
        if self.complete and not self._lessons and book.variables.candidates is None:
            return self._tabulate()
        for output in book.outputs:
            if not self._taught(output):
                output.diagram = None  # a table does not outlast a new input, or noise
        if not book.variables.space.require and book.variables.candidates is None:
            for output in stuck:
                if not self._taught(output):
                    yield from self._begin(output, runs_left)
        for lesson in self._lessons:  # it grows when a lesson is split
            yield from self._teach(lesson, limit)
        if self.complete and not self._lessons and book.variables.candidates is None:
            self._tabulate()

    def tests(self, n: int) -> list[Bits]:
        return [lesson.learner.tests(1 + n // len(self._lessons)) for lesson in self._lessons]

    def conclude(self) -> Steps[None]:
        """Where the budget ended a lesson, a few runs decide between formula and diagram."""
        book, evidence = self._book, self._evidence
        for lesson in self._lessons:
            if lesson.diagram is None:
                continue
            if not len(self._contradictions(lesson, lesson.diagram)):
                for j, output in enumerate(lesson.outputs):
                    output.diagram = lesson.diagram.output(j).circuit()
                continue
            for output in lesson.outputs:
                book.fit(output, [], 3, self._rng)
            pool = book.variables.sample(4096, self._rng)
            formulas = np.column_stack([o.guess.formula.evaluate(pool) for o in lesson.outputs])
            before = len(evidence.x)
            yield pool[(formulas != lesson.diagram.evaluate(pool)).any(axis=1)][:_DECIDING_ROWS]
            x, y = evidence.x[before:], evidence.y[before:]
            for j, output in enumerate(lesson.outputs):
                rules = output.guess.formula, lesson.diagram.output(j).circuit()
                errors = [(rule.evaluate(x) != y[:, output.column]).sum() for rule in rules]
                output.diagram = rules[1] if errors[1] <= errors[0] else None
                output.changed = evidence.runs

    def shorten(self) -> None:
        """Put a shorter formula in the place of a rule, if it is the same function."""
        book = self._book
        for output in book.outputs:
            if output.diagram and len(output.diagram.to_netlist().gates) <= _SHORT_DIAGRAM:
                book.fit(output, [], 4, self._rng)
                short = not output.guess.errors and output.guess.size <= 2 * READABLE
                if short and self._same(output, output.guess.formula):
                    output.diagram = None
            guess = output.guess
            read = guess.formula.reads()
            # A formula that reads each input once cannot be shorter.
            if not output.diagram and 0 < len(read) <= len(guess.formula.gates) <= 2 * SMALL:
                x = book.variables.sample(_COPIED_ROWS, self._rng)
                x = np.concatenate([x, self._evidence.x[-_COPIED_ROWS:]])
                copy = FormulaFit(x, guess.formula.evaluate(x), read, False, self._rng)
                if self._same(output, (shorter := copy.shortened(guess)).formula):
                    output.guess = replace(guess, formula=shorter.formula, size=shorter.size)

    def _same(self, output: Output, formula: Formula) -> bool:
        book, x = self._book, self._evidence.x
        if self.complete:
            return np.array_equal(formula.evaluate(x), output.rule.evaluate(x))
        netlists = [rule.to_netlist().cone(0) for rule in (output.rule, formula)]
        read = book.variables.reading(np.concatenate([netlist.reads() for netlist in netlists]))
        orders = (lesson.learner.order for lesson in self._lessons if output in lesson.outputs)
        order = list(dict.fromkeys([*next(orders, []), *np.flatnonzero(read).tolist()]))
        try:
            leaves = of_netlists(netlists, book.variables, order).leaves
        except TooLarge:
            return False
        return np.array_equal(leaves[:, 0], leaves[:, 1])

    def _taught(self, output: Output) -> bool:
        return any(output in lesson.outputs for lesson in self._lessons)

    def _tabulate(self) -> None:
        book, x, y = self._book, self._evidence.x, self._evidence.y
        order = np.flatnonzero(book.known).tolist()
        for output, wrong in zip(book.outputs, book.wrong().T, strict=True):
            if wrong.any():
                table = of_table(book.variables, order, x, y[:, output.column])
                output.diagram = table.sifted().circuit()

    def _begin(self, output: Output, runs_left: int) -> Steps[None]:
        """Outputs that read the same inputs often have the same nodes, and so share their runs."""
        book, wild = self._book, self._evidence.wild()
        reads = {o: book.variables.reading(o.guess.formula.reads()) for o in book.outputs}
        own = reads[output]
        overlap = {o: (r & own).sum() / max(1, min(r.sum(), own.sum())) for o, r in reads.items()}
        near = [o for o in book.outputs if o is output or overlap[o] >= _SHARED_INPUTS]
        unsure = [o for o in near if o.setbacks or o.missed > _UNSURE]
        group = [o for o in unsure if not self._taught(o) and not wild[o.column]]
        # The longest formula that fits well shows which variables belong side by side.
        sound = [o for o in near if o.guess.size + o.guess.errors <= READABLE]
        model = max(sound, key=lambda o: o.guess.size, default=output).guess.formula
        read = np.flatnonzero(book.variables.reading(model.reads())).tolist()
        try:
            plain = of_netlists([model.to_netlist().cone(0)], book.variables, read)
        except TooLarge:
            return
        best = plain.sifted()
        if best.size * _RUNS_PER_NODE[book.noisy] > runs_left:
            return
        learner = self._learner(group)
        order = yield from learner.support(np.any([reads[o] for o in group], axis=0))
        # A formula that is partly wrong may suggest a bad order, so the box has the last word.
        if best.size < _REORDERING_GAIN * plain.size:
            rival = _beside_neighbours(order, [v for v in best.order if v in order])
            widths = yield from together(map(learner.width, (order, rival)))
            order = rival if widths[1] < widths[0] else order
        if order:
            self._lessons.append(_Lesson(learner, group))
            yield from learner.begin(order)

    def _learner(self, group: list[Output]) -> DiagramLearner:
        columns, base = np.array([output.column for output in group]), self._evidence.x[0].copy()
        return DiagramLearner(self._evidence, self._book.variables, columns, base, self._rng)

    def _contradictions(self, lesson: _Lesson, diagram: Diagram) -> Bits:
        x, y = self._evidence.x, self._evidence.y[:, lesson.learner.outputs]
        rows: Bits = x[(self._evidence.contradicted(diagram.evaluate(x) != y) > 0).any(axis=1)]
        return rows

    def _teach(self, lesson: _Lesson, limit: int) -> Steps[None]:
        """Correct the diagram and test it in turn, until it passes, or enumerating is in reach."""
        learner, tests = lesson.learner, 0 if lesson.diagram else _FEWEST_TESTS
        while True:
            diagram = lesson.diagram = learner.diagram()
            if len(wrong := self._contradictions(lesson, diagram)):
                runs, size = self._evidence.runs, learner.size
                if (yield from self.enumerate(min(limit - runs, _ENUMERATED_PER_RUN * runs))):
                    return self._lessons.clear()
                for row in self._rng.permutation(wrong)[:_CORRECTIONS]:
                    yield from learner.correct(row)
                self._book.known[learner.order] = True
                if learner.size != size:
                    tests = _FEWEST_TESTS
                    yield from self._review(lesson)
                elif self._evidence.runs == runs:
                    break  # noise has spoilt an answer on which the diagram rests
            elif 0 < tests <= min(_MOST_TESTS, 2 * learner.size + _FEWEST_TESTS):
                rows = learner.tests(tests)
                yield rows[self._evidence.is_new(rows)]
                tests *= 2
            else:
                break
        for j, output in enumerate(lesson.outputs if tests else []):
            output.diagram, output.changed = diagram.output(j).circuit(), self._evidence.runs

    def _review(self, lesson: _Lesson) -> Steps[None]:
        """Now and then, start again if another order or separate diagrams would be far smaller."""
        learner = lesson.learner
        if learner.size < 1.5 * lesson.reviewed:
            return
        lesson.reviewed = learner.size
        best = learner.diagram().reduced().sifted()
        apart = [best.output(j) for j in range(len(lesson.outputs))]
        if len(apart) > 1 and sum(part.size for part in apart) < best.size:
            outputs, lesson.outputs, lesson.diagram = lesson.outputs, lesson.outputs[:1], None
            learner.outputs = learner.outputs[:1]
            yield from learner.begin(apart[0].order)
            for output, part in zip(outputs[1:], apart[1:], strict=True):
                self._lessons.append(_Lesson(self._learner([output]), [output]))
                yield from self._lessons[-1].learner.begin(part.order)
        elif best.size < _REORDERING_GAIN * learner.size:
            yield from learner.begin(best.order)


def _beside_neighbours(variables: list[int], placed: list[int]) -> list[int]:
    """The order `placed`, with each other variable after the one before it in `variables`."""
    order, previous = list(placed), None
    for variable in variables:
        if variable not in order:
            order.insert(0 if previous is None else order.index(previous) + 1, variable)
        previous = variable
    return order
