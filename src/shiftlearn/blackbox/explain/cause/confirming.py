"""The trial of one term. It is confirmed when it has met every demand below.

1. On runs made after it was named, it fails with the other inputs redrawn.
2. On such runs, a row that breaks it by one input alone passes, for each of its inputs.
3. Its smallest row fails.
4. Its rivals, the terms that some row could tell from it, together have small odds.
5. Charged for its choice among all terms, it beats a box that ignores its inputs.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from shiftlearn.blackbox.explain.cause.history import History
from shiftlearn.blackbox.explain.cause.literals import Term
from shiftlearn.blackbox.explain.cause.obstacles import Obstacles
from shiftlearn.blackbox.explain.cause.posterior import Posterior
from shiftlearn.blackbox.explain.cause.rows import Rows
from shiftlearn.core.bits import Array, Rng, seeded

# By Ville's inequality, coin flips reach odds of K with a chance of at most 1 / K. One literal is
# asked for less, since every further run would be a large part of its search. So is a flaky box,
# where only a quarter of the prior is left to mislead.
_ODDS_OVER_CHANCE, _ODDS_FOR_ONE, _ODDS_IF_FLAKY = 2000, 170, 50
_DOUBT = 0.02  # the odds left to all rivals together, of which only one can be right
# Where a cause often misses, a pass says little and the rivals left are those with a literal less.
# A wrong term has several such, of which one is the truth, so their sum may be larger.
_OFTEN_MISSES, _DOUBT_IF_SO = 0.7, 0.05
_REDRAWS, _REDRAWS_IF_DEAR = 3, 2
_REDRAWN_SHARE = 0.2  # of the other inputs, which must differ from each earlier failure inside
_REPEAT_CREDIT = 1 / 3  # what any other fresh failure counts for; small spaces have no others
_CONTEXTS = 8
_DOUBLE_DUTY = 1.3  # the preference for a row that also hunts for another cause
_UNTESTABLE_TRIES = 4  # after which a demand that cannot be tested is dropped
_PASSES_FIRST = 2  # repeats of each pass inside, before a failure is repeated
_MOST_REPEATS = 4
_SMALL_STEP = 2  # inputs by which an untestable row differs from a tested one, to be to blame


@dataclass(eq=False)
class Trial:
    term: Term
    since: int  # the first run that is fresh
    history: History
    rows: Rows
    obstacles: Obstacles
    posterior: Posterior

    def __post_init__(self) -> None:
        self._literals = self.rows.literals
        self._allowed = self._literals.allowed(self.term)
        self._own = list(self._allowed)
        self._separable: dict[Term, bool] = {}
        self._smallest: dict[tuple[Term, ...], Array] = {}

    def confirmed(self) -> bool:
        return not (
            self._unshown()
            or self._redraws_missing() > 0
            or self._smallest_unshown()
            or self._unrepeated_passes().size
            or self._evidence_missing()
            or self._rivals()[0]
        )

    def demands(self, rng: Rng, failing: Array | None) -> Iterator[Array]:
        """Rows that would further the trial, the most needed first and without end.

        Breaking the term in the `failing` row does double duty: if it still fails, there is
        another cause.
        """
        if self._smallest_unshown():
            yield self.smallest()
        for run in self._unrepeated_passes()[:1]:
            if self.history.of_row(self.history.rows[run]).sum() < _MOST_REPEATS:
                yield self.history.rows[run]
        last = self._unpaired_redraw()
        for _ in range(math.ceil(self._redraws_missing())):
            yield (row := self._best(self._inside(rng, opposite=last)))
            last = row if last is None else None
        for variable, value in self._unshown():
            yield self._witness(variable, value, rng, failing)
        while True:
            rivals, odds = self._rivals()
            if rivals:
                yield self._against(rivals, odds, rng, failing)
            # Evidence grows fastest when half of the runs are inside the term.
            elif self._fits(self.posterior.rows).mean() <= 0.5:
                yield self._best(self._inside(rng))
            else:
                ways = self._literals.excluded(self.term)
                yield self._witness(*ways[rng.integers(len(ways))], rng, failing)

    def smallest(self) -> Array:
        """The row with as little on as the term, the constraints and the obstacles allow."""
        if (avoid := self._avoided()) not in self._smallest:
            bare = self.rows.meeting(self.rows.extreme(on=False)[None], self.term)
            tries = self.rows.placed(bare.repeat(_CONTEXTS, 0), seeded(0), avoid, self._own)
            tries = np.concatenate([tries[self._fits(tries)], self._failures()])
            self._smallest[avoid] = tries[tries[:, : self._literals.switches].sum(axis=1).argmin()]
        return self._smallest[avoid]

    def _avoided(self) -> tuple[Term, ...]:
        return (*self.history.causes, *self.obstacles.known)

    def _fits(self, rows: Array) -> Array:
        """Whether the term holds on each row, and no other cause."""
        others = self._literals.covered(rows, self.history.causes)
        fits: Array = self._literals.covered(rows, [self.term]) & ~others
        return fits

    def _failures(self) -> Array:
        failures: Array = self.history.rows[self.history.failed & self._fits(self.history.rows)]
        return failures

    def _broken_by(self, rows: Array) -> Array:
        """The one variable by which each row breaks the term, or -1."""
        broken = np.array([~mask[rows[:, variable]] for variable, mask in self._allowed.items()])
        alone = (broken.sum(axis=0) == 1) & ~self._literals.covered(rows, self.history.causes)
        return np.where(alone, np.array(self._own)[broken.argmax(axis=0)], -1)

    def _unshown(self) -> list[tuple[int, int]]:
        """Values that break the term, and have yet to be seen to stop the failure."""
        history, missing = self.history, []
        broken = self._broken_by(history.rows)
        for variable, value in self._literals.excluded(self.term):
            runs = broken == variable
            same = runs & (history.rows[:, variable] == value)
            if (same & self._dead_ends()).sum() >= _UNTESTABLE_TRIES:
                continue
            if same.any() or self._exists(variable, value):
                shown = (runs & history.passed)[self.since :].any()
                if not (same & history.open).any() or (not shown and (same & history.passed).any()):
                    missing.append((variable, value))
        return missing

    def _exists(self, variable: int, value: int) -> bool:
        if (variable, value, -1) not in self._separable:
            found = self._breaking(
                variable, value, self.rows.loose(_CONTEXTS, seeded(0)), seeded(0)
            )
            self._separable[variable, value, -1] = bool(len(found))
        return self._separable[variable, value, -1]

    def _redraws_missing(self) -> float:
        history, credit = self.history, 0.0
        runs = np.flatnonzero(history.failed & self._fits(history.rows))
        others = np.delete(history.rows[runs], self._own, axis=1)
        for i in np.flatnonzero(runs >= self.since):
            apart = (others[:i] != others[i]).sum(axis=1) >= _REDRAWN_SHARE * others.shape[1]
            credit += 1 if apart.all() else _REPEAT_CREDIT
        dear = len(self.term) == 1 or self._often_misses()
        return (_REDRAWS_IF_DEAR if dear else _REDRAWS) - round(credit, 6)

    def _smallest_unshown(self) -> bool:
        runs = self.history.of_row(self.smallest())
        untestable = runs.sum() >= 2 and self.history.untested[runs].all()
        return not (self.history.failed[runs].any() or untestable)

    def _unrepeated_passes(self) -> Array:
        """Until some row has done both, a pass inside means that the term lacks a literal.

        These are the runs to repeat: the passes and failures inside, the least repeated first.
        """
        history = self.history
        if self._exact() or history.flaky():
            return np.zeros(0, dtype=np.intp)
        runs = np.flatnonzero(history.open & self._fits(history.rows))
        wear = history.tally(history.trusted)[runs] + _PASSES_FIRST * history.failed[runs]
        return runs[np.argsort(wear, kind="stable")]

    def _evidence_missing(self) -> bool:
        odds = _ODDS_FOR_ONE if len(self.term) == 1 and self._exact() else _ODDS_OVER_CHANCE
        if len(self.term) > 1 and self.history.flaky():
            odds = _ODDS_IF_FLAKY
        return self.posterior.evidence(self.term) < math.log(odds)

    def _often_misses(self) -> bool:
        return self.history.flaky() and bool(self.posterior.inside.mean() < _OFTEN_MISSES)

    def _exact(self) -> bool:
        return not (self.history.passed & self._fits(self.history.rows)).any()

    def _rivals(self) -> tuple[list[Term], Array]:
        """The rivals and their odds, or none if those that can be told apart are weak enough."""
        terms, odds = self.posterior.rivals(self.term)
        allowed = _DOUBT_IF_SO if self._often_misses() and len(self.term) > 1 else _DOUBT
        history = self.history
        differs = self._literals.holds(history.rows, terms) != self._fits(history.rows)[:, None]
        told_apart = differs[history.open].any(axis=0)
        blocked = (differs[self._dead_ends()].sum(axis=0) >= 2) & ~told_apart
        for i in np.flatnonzero(blocked):
            blocked[i] = self._to_blame(terms[i], differs[:, i] & history.untested)
        odds[blocked & ~told_apart] = 0
        doubt = odds[told_apart].sum()
        for i in np.flatnonzero(~told_apart & ~blocked):
            if terms[i] not in self._separable and doubt <= allowed:
                self._separable[terms[i]] = bool(len(self._separating(terms[i], seeded(0))))
            odds[i] *= self._separable.get(terms[i], True)
            doubt += odds[i]
        return (terms if doubt > allowed else []), odds

    def _dead_ends(self) -> Array:
        """Untestable runs so near to a tested row that going round is hopeless."""
        runs = self.history.untested & ~self.history.explained
        if runs.any():
            runs[runs] = self.obstacles.distance(self.history.rows[runs]) <= _SMALL_STEP
        return np.asarray(runs)

    def _to_blame(self, rival: Term, untested: Array) -> bool:
        """Whether one of these runs differs from a tested one only in what the two terms read."""
        others = np.delete(self.history.rows, [*self._own, *self._literals.allowed(rival)], axis=1)
        tested = {row.tobytes() for row in others[~self.history.untested]}
        return any(row.tobytes() in tested for row in others[untested])

    def _unpaired_redraw(self) -> Array | None:
        """Redraws come in opposite pairs, so that no missing literal can hold on both by luck."""
        history, size = self.history, self._literals.switches
        fresh = history.rows[self.since :][history.failed[self.since :]]
        fresh = fresh[self._fits(fresh)]
        share = np.delete(fresh, self._own, axis=1)[:, :size].sum(axis=1) / max(size, 1)
        redraws = fresh[abs(share - 0.5) < 0.5 - _REDRAWN_SHARE]
        return redraws[-1] if len(redraws) % 2 else None

    def _inside(self, rng: Rng, opposite: Array | None = None) -> Array:
        rows, sizes = self.rows.loose(_CONTEXTS, rng), self._literals.sizes
        if opposite is not None:
            rows[0] = (opposite + 1 + rows[0] % np.maximum(sizes - 1, 1)) % sizes
        rows = self.rows.meeting(rows, self.term, rng)
        rows = self.rows.placed(self._detours(rows, rng), rng, self._avoided(), self._own)
        return rows[fits] if (fits := self._fits(rows)).any() else self._failures()

    def _detours(self, rows: Array, rng: Rng) -> Array:
        return self.obstacles.detours(rows, rng, self._own)

    def _best(self, rows: Array) -> Array:
        """The first row, unless another is clearly easier to test."""
        preference = np.linspace(1, 0.8, len(rows))
        row: Array = rows[self.obstacles.worth(rows, preference).argmax()]
        return row

    def _breaking(self, variable: int, value: int, contexts: Array, rng: Rng) -> Array:
        rows = self.rows.meeting(contexts, self.term, rng)
        rows[:, variable] = value
        rows = self.rows.placed(rows, rng, self._avoided(), self._own)
        kept: Array = rows[(self._broken_by(rows) == variable) & (rows[:, variable] == value)]
        return kept

    def _witness(self, variable: int, value: int, rng: Rng, failing: Array | None) -> Array:
        """A row that breaks the term by this value alone, and is not known to fail."""
        history = self.history
        redrawn = self._detours(self.rows.loose(2, rng), rng)
        contexts = np.concatenate([[self.smallest()], redrawn])
        if failing is not None:
            contexts = np.concatenate([[failing], redrawn, contexts[:1]])
        earlier = history.rows[self._broken_by(history.rows) == variable]
        rows = np.concatenate([self._breaking(variable, value, contexts, rng), earlier])
        if not len(rows):
            rows = self._breaking(variable, value, self.rows.loose(_CONTEXTS, seeded(0)), seeded(0))
        if not len(rows):
            return self.smallest()
        runs = np.array([history.of_row(row) for row in rows])
        repeats = history.repeats_needed(history.open & self._fits(history.rows))
        wear = 2 * (runs & history.failed).sum(axis=1) + (runs.sum(axis=1) >= repeats)
        crowded = (history.failed & (self._broken_by(history.rows) == variable)).any()
        if crowded and not history.flaky():  # among other causes, only a known pass is safe
            wear -= 2 * (runs & history.passed).any(axis=1)
        return self._best(rows[wear == wear.min()])

    def _separating(self, rival: Term, rng: Rng) -> Array:
        """Rows on which exactly one of the term and the rival holds."""
        found = [self.history.rows[:0]]
        for held, broken in ((self.term, rival), (rival, self.term)):
            contexts = np.array([self.smallest(), self._failures()[0], *self.rows.loose(1, rng)])
            needed = set(self._literals.excluded(held))
            for variable, value in set(self._literals.excluded(broken)) - needed:
                rows = self.rows.meeting(contexts, held, rng)
                rows[:, variable] = value
                keep = [variable, *self._literals.allowed(held)]
                # An obstacle is only a belief, and must not make two terms seem the same.
                for avoid in dict.fromkeys([self._avoided(), tuple(self.history.causes)]):
                    found.append(self.rows.placed(rows, rng, avoid, keep))
        rows = np.concatenate(found)
        apart = self._literals.covered(rows, [rival]) != self._literals.covered(rows, [self.term])
        kept: Array = rows[apart & ~self._literals.covered(rows, self.history.causes)]
        return kept

    def _against(self, rivals: list[Term], odds: Array, rng: Rng, failing: Array | None) -> Array:
        """The row on which the term and the greatest odds of rivals disagree."""
        strongest = rivals[odds.argmax()]
        ways = set(self._literals.excluded(self.term)) - set(self._literals.excluded(strongest))
        witnesses = [self._witness(*way, rng, failing) for way in sorted(ways)[:_CONTEXTS]]
        known = [*witnesses, self.smallest(), self._failures()[0]]
        rows = np.concatenate([known, self._separating(strongest, rng), self._inside(rng)])
        apart = self._literals.holds(rows, rivals) != self._literals.holds(rows, [self.term])
        gain = (apart @ odds) * rng.uniform(0.8, 1, len(rows))  # so that a batch is varied
        gain[: len(witnesses)] *= _DOUBLE_DUTY
        row: Array = rows[self.obstacles.worth(rows, gain).argmax()]
        return row
