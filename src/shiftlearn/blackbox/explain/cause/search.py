"""Find the causes of a failure one at a time: hunt for a failure, narrow it down, confirm it.

What the search believes depends only on the seed and the answers in their order. So telling it a
log of runs puts it back where it was.
"""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import islice

import numpy as np

from shiftlearn.blackbox.explain.cause import choosing, hunting
from shiftlearn.blackbox.explain.cause.confirming import Trial
from shiftlearn.blackbox.explain.cause.findings import CauseExplanation, findings
from shiftlearn.blackbox.explain.cause.history import History, Progress
from shiftlearn.blackbox.explain.cause.literals import Literals, Term
from shiftlearn.blackbox.explain.cause.obstacles import Obstacles
from shiftlearn.blackbox.explain.cause.posterior import Posterior
from shiftlearn.blackbox.explain.cause.rows import Rows
from shiftlearn.blackbox.explain.cause.watching import Watch
from shiftlearn.blackbox.explain.strategy import Brief, Strategy
from shiftlearn.core.bits import Array, Bits, Rng, seeded

_MOST_REPLAYED = 1000  # of a longer table, the earlier rows are taken in at one go
_SETTLED = 0.2  # the trial takes over when no row splits off this share of the particles
_PLAUSIBLE_SIZE = 4  # each further literal that a cause seems to have calls for a repeat
_DRY_SPELL, _SURELY_REAL = (
    3,
    8.0,
)  # passes in a row, after which a lead of lower log odds is retried
_KNOWN_WORTH = 0.1  # of a row whose answer is all but known
_SURE = 0.6  # the chance from which repairs and detours leave an input alone
_GIVEN_ROW_TRIES, _GIVEN_ROW_UNTESTED = 20, 5
_UNTESTED_IN_A_ROW = 40
_ALWAYS_FAILS = 24  # runs, after which a box that has never passed is taken to ignore its inputs
_FIRST_HUNT, _RUNS_A_ROW = 100, 8  # without a budget: runs to find a failure, in a small space too
_PATIENCE_A_BIT, _LEAST_PATIENCE = 30, 80  # runs for one cause, by the bits that name an input
_FOCUS_A_BIT = 8  # runs, after which a search for one cause takes in every failure again
_PATIENCE_IF_EXACT = 4  # times as many, while no row has both failed and passed


class CauseSearch(Strategy):
    def __init__(self, brief: Brief) -> None:
        super().__init__(brief)
        self.literals = literals = Literals(brief.space)
        self.rows, self.history = Rows(literals, brief.candidates), History(literals)
        self.obstacles = Obstacles(self.history, self.rows, seeded(brief.seed, "obstacles"))
        self.watch, self.progress = Watch(self.history), Progress()
        self._rng = seeded(brief.seed, "posterior")
        self._given = None if brief.failing is None else literals.values(brief.failing[None])[0]
        self._openers = self._opening_rows()
        self._checking = False  # whether the first run after a resume is still to come
        self._announced = self._hunt = 0
        self._begin_cause()
        self._review()

    @property
    def done(self) -> bool:
        return self._ending is not None and not self._checking

    def ask(self, n: int) -> Bits:
        rng = seeded(self.brief.seed, "ask", len(self.x), len(self.pending))
        out = list(self.literals.values(self.pending))
        # Pending rows meet the first demands, so those are not asked twice.
        waiting, chosen = Counter(row.tobytes() for row in out), []
        for row in self._wanted(rng, out):
            if waiting[key := row.tobytes()]:
                waiting[key] -= 1
                continue
            chosen.append(row)
            out.append(row)
            if len(chosen) == n:
                break
        rows = np.array(chosen, dtype=np.int16).reshape(-1, len(self.literals.sizes))
        return self.literals.bits(self.rows.nearest(rows, rng))

    def tell(self, x: Bits, y: Array) -> None:
        super().tell(x, y)
        rows, bulk = self.literals.values(x), max(0, len(x) - _MOST_REPLAYED)
        bulk = bulk and len(x) - 1
        if bulk:
            self.history.add(rows[:bulk], y[:bulk])
        for i in range(bulk, len(x)):
            self.history.add(rows[i : i + 1], y[i : i + 1])
            self.watch.see()
            self.obstacles.update()
            self._review()
            self.progress.add(self.suspicion(), len(self.history.causes))
        self._checking &= not (y == 1).any() and self._check_again()

    def resume(self) -> None:
        self._checking = bool(self.watch.halt) or self._control(1) is not None
        self._announced = len(self.history.causes)

    def doubtful(self) -> list[int]:
        unrun = len(self.history) - len(self.x)
        return (np.flatnonzero(~self.history.trusted) - unrun).tolist()

    def news(self) -> list[str]:
        fresh, self._announced = self.history.causes[self._announced :], len(self.history.causes)
        return [f"Confirmed a cause: {self.literals.word(term)}" for term in fresh]

    def status(self) -> str:
        known = len(self.history.causes)
        if not self.searching:
            return "looking for another cause" if known else "looking for a failure"
        suspicion = self._posterior.suspicion()
        top = np.argsort(-suspicion, kind="stable")[:3]
        named = ", ".join(f"{self.literals.names[i]} {suspicion[i]:.0%}" for i in top)
        return f"suspects{f' for cause {known + 1}' if known else ''}: {named}"

    def suspicion(self) -> Array:
        """For each variable, the chance that a cause reads it."""
        chances = self._posterior.suspicion() if self.searching else 0.0 * self.literals.sizes
        for term in self.history.causes:
            chances[list(self.literals.allowed(term))] = 1
        return chances

    def result(self) -> CauseExplanation:
        reason = self._ending
        guess = self._leader if self.searching and not self.watch.halt else None
        if guess and (reason or self.history.flaky()) and self._posterior.evidence(guess) < 0:
            guess = None  # no better than chance
        still_fails = self._probes.still_fails(self.leads) if self._probes else None
        return findings(
            self.history,
            guess or None,
            self.suspicion(),
            self.progress,
            runs=len(self.x),
            reason=reason,
            halted=bool(self.watch.halt),
            still_fails=still_fails,
            budget=self.brief.budget,
        )

    def _opening_rows(self) -> list[Array]:
        """The rows that the user gave. One that may not be asked is taken on trust."""
        rng, rows = seeded(self.brief.seed, "opening"), []
        for bits, answer in ((self.brief.failing, 1.0), (self.brief.passing, 0.0)):
            if bits is not None:
                row = self.literals.values(bits[None])
                if (self.rows.nearest(row, rng) == row).all():
                    rows.append(row[0])
                else:
                    self.history.add(row, np.array([answer]))
        extremes = np.array([self.rows.extreme(on=True), self.rows.extreme(on=False)])
        self._extremes = self.rows.nearest(extremes, rng)
        return rows

    def _begin_cause(self) -> None:
        history = self.history
        self._posterior = Posterior(self.literals, history.causes, self._rng)
        self._trials: dict[Term, Trial] = {}
        self._leader: Term | None = None
        self._began = len(history)
        self._probes = None
        if history.causes:
            self._probes = hunting.Probes(history, self.rows, self._failing_row())

    def _failing_row(self) -> Array:
        history = self.history
        runs = history.failed & ~hunting.leads(history, self._given).dismissed
        row: Array = history.rows[runs.argmax()] if self._given is None else self._given
        return row

    def _review(self) -> None:
        """Bring the beliefs up to the latest run."""
        history = self.history
        self.leads = leads = hunting.leads(history, self._given)
        # The first failure is followed at once. Once noise may be about, it must first recur.
        trusting = not history.causes and not leads.dismissed.any()
        self.searching = len(history.causes) < self.brief.causes and bool(
            leads.real.any() or (trusting and leads.undecided.any())
        )
        if self.searching:
            posterior = self._posterior
            runs = history.of_one_cause() if self._can_focus() else history.open
            posterior.update(
                history.rows[runs], history.failed[runs], history.flakiness(), history.flaky()
            )
            self._leader = term = posterior.leader(self._leader)
            if term and term not in self._trials:
                parts = history, self.rows, self.obstacles, posterior
                self._trials[term] = Trial(term, len(history), *parts)
            if term and not self.watch.halt and self._trials[term].confirmed():
                history.confirm(term)
                named = self._trials[term].since
                self._hunt = hunting.random_rows_due(history, self._failing_row(), named)
                self._begin_cause()
                self._review()
                return
        self._ending = self._reason_to_stop()

    def _can_focus(self) -> bool:
        """Shrinking a failing row isolates one cause if causes need only switches on."""
        history = self.history
        shrinking = self._failing_row()[: self.literals.switches].all() and not history.causes
        in_time = len(history) - self._began < _FOCUS_A_BIT * math.log2(
            2 * len(self.literals.sizes)
        )
        return history.steady() and in_time and bool(shrinking or self._posterior.monotone)

    def _reason_to_stop(self) -> str | None:
        history, brief = self.history, self.brief
        if self.watch.halt:
            return self.watch.halt
        if len(history) >= _UNTESTED_IN_A_ROW and history.untested[-_UNTESTED_IN_A_ROW:].all():
            return f"the last {_UNTESTED_IN_A_ROW} runs could not be tested"
        if self._given is not None and not history.failed.any():
            runs = history.of_row(self._given)
            if history.passed[runs].sum() >= _GIVEN_ROW_TRIES:
                return f"the failing row passed in all of {history.passed[runs].sum()} runs"
            if runs.sum() >= _GIVEN_ROW_UNTESTED and history.untested[runs].all():
                return f"the failing row could not be tested in any of {runs.sum()} runs"
        if self.searching:
            return self._reason_to_give_up()
        if not history.causes:
            limit = brief.budget or min(_FIRST_HUNT, _RUNS_A_ROW * self.rows.count)
            if len(history) < limit or self.leads.undecided.any():
                return None
            if history.failed.any():
                return "the few failures did not recur when their rows were run again"
            return f"none of {history.passed.sum():,} runs failed"
        assert self._probes
        if len(history.causes) >= brief.causes:
            known = self._probes.still_fails(self.leads) is not None
            idle = next(self._follow_ups(), None) is None
            return "the number of causes asked for is reached" if known or idle else None
        if next(self._follow_ups(), None) is not None or self._hunt_is_short():
            return None
        return "no other cause was found"

    def _reason_to_give_up(self) -> str | None:
        history, spent = self.history, len(self.history) - self._began
        if not history.passed.any() and history.failed.sum() >= _ALWAYS_FAILS:
            return f"all of {history.failed.sum()} runs failed, whichever switches were on"
        patience = max(_LEAST_PATIENCE, _PATIENCE_A_BIT * math.log2(len(self.literals.sizes)))
        if not history.flaky():
            patience *= _PATIENCE_IF_EXACT
        elif not self._leader:
            patience /= 2
        if self.brief.budget is None and spent >= patience:
            if not self._leader or self._posterior.evidence(self._leader) < 0:
                share = history.failed[history.open].mean()
                which = "the other runs" if history.causes else "the runs"
                return f"{share:.0%} of {which} failed, and no cause predicts which"
            if spent >= _PATIENCE_IF_EXACT * patience:
                return "no further cause could be confirmed"
        return None

    def _hunt_is_short(self) -> bool:
        due = min(self._hunt, 2 * self.rows.count)
        return self._hunted() < due and next(self._random_rows(seeded(0)), None) is not None

    def _hunted(self) -> int:
        """The runs since the last cause that were neither probes nor repeats of a failure."""
        history = self.history
        aimed = history.tally(history.failed) > 0
        aimed[history.failed & (history.twin == np.arange(len(history)))] = False
        return int((~aimed & ~self._probes.runs())[self._began :].sum()) if self._probes else 0

    def _check_again(self) -> bool:
        tested = not self.history.untested[-_GIVEN_ROW_UNTESTED:].all()
        return tested and not self.watch.halt and self._control(1) is not None

    def _control(self, answer: float | None) -> Array | None:
        return self.watch.control(~self.leads.dismissed, None if self.watch.halt else answer)

    def _wanted(self, rng: Rng, out: list[Array]) -> Iterator[Array]:
        """Rows to run, the most needed first. `out` grows as they are taken."""
        history = self.history
        due = self._checking or (self.searching and self.watch.suspicious())
        if due and (control := self._control(1 if self._checking else None)) is not None:
            yield control
        if self._ending:
            yield from () if self._checking else self._further_checks(rng)
            return
        yield from (row for row in self._openers if not history.of_row(row).any())
        if self.searching:
            yield from self._narrowing(rng, out)
        yield from self._follow_ups()
        if not history.causes and not history.failed.any():
            if self._given is not None:
                yield self._given
            yield from (row for row in self._extremes if not history.of_row(row).any())
        yield from self._random_rows(rng)

    def _further_checks(self, rng: Rng) -> Iterator[Array]:
        """Rows outside the causes and inside each in turn, for one who runs a batch regardless."""
        for outside in self._random_rows(rng):
            yield outside
            for term in self.history.causes:
                inside = self.rows.meeting(self.rows.loose(1, rng), term, rng)
                yield self.rows.nearest(inside, rng, self.literals.allowed(term))[0]

    def _follow_ups(self) -> Iterator[Array]:
        """Repeats of failures that may be noise, and the probes of the failing row."""
        history, runs = self.history, self.leads.undecided
        runs = runs & (history.tally(history.untested) < _GIVEN_ROW_UNTESTED)
        if self._probes and len(history.causes) >= self.brief.causes:
            runs = runs & self._probes.runs()
        yield from history.rows[np.unique(history.twin[runs])]
        if self._probes:
            yield from self._probes.unfinished()

    def _random_rows(self, rng: Rng) -> Iterator[Array]:
        turn = len(self.x) + len(self.pending)
        return hunting.random_rows(self.history, self.rows, self.obstacles, rng, turn)

    def _narrowing(self, rng: Rng, out: list[Array]) -> Iterator[Array]:
        yield from self._repeats()
        while row := self._most_telling(rng, out):
            yield row[0]
        if not self._leader:  # the failure seems to need nothing, so look for a pass
            yield from (row for row in self._extremes if not self.history.of_row(row).any())
            return
        last = len(self.history.causes) + 1 >= self.brief.causes
        alone = not (self.history.failed & self.history.open)[
            ~self.literals.covered(self.history.rows, [self._leader])
        ].any()
        failing = self._failing_row() if alone and not last else None
        yield from islice(self._trials[self._leader].demands(rng, failing), 10_000)

    def _repeats(self) -> Iterator[Array]:
        """A failing row to run again, where many passes may be due to flakiness or to noise."""
        history = self.history
        failures = np.flatnonzero(history.failed & ~history.explained & ~self.leads.dismissed)
        if not history.flaky():
            if (
                not history.steady()
                and history.repeats() < self._posterior.size() - _PLAUSIBLE_SIZE
            ):
                yield history.rows[failures[-1]]
        elif history.causes and history.passed[-_DRY_SPELL:].all():
            doubted = self.leads.real & (self.leads.odds < _SURELY_REAL)
            if (doubted == self.leads.real).all():
                yield history.rows[doubted.argmax()]

    def _most_telling(self, rng: Rng, out: list[Array]) -> list[Array]:
        """The best row to narrow the term down, or none if the particles agree."""
        posterior, literals, causes = self._posterior, self.literals, self.history.causes
        sure = np.flatnonzero(posterior.suspicion() > _SURE).tolist()
        rows = choosing.departures(posterior, rng, shuffle=3 if out else 1)
        rows = self.obstacles.detours(rows, rng, sure)
        rows = self.rows.dodging(rows, [*causes, *self.obstacles.known], rng, posterior.risk())
        rows = self.rows.nearest(rows, rng, sure)
        if self.rows.pool is not None:
            rows = np.concatenate([rows, self.rows.random(1000, rng)])
        rows = rows[~literals.covered(rows, causes)]
        holds = literals.holds(rows, posterior.terms)
        split = np.minimum(holds.mean(axis=1), 1 - holds.mean(axis=1))
        known = literals.covered(rows, self.obstacles.known) | self.obstacles.failed_on(rows)
        if self.history.steady():
            known |= [self.history.of_row(row).any() for row in rows]
        if not (split[~known] >= _SETTLED).any():
            return []
        gain = choosing.information(posterior, holds) * np.where(known, _KNOWN_WORTH, 1)
        if out:
            gain *= choosing.novelty(
                posterior, holds, literals.holds(np.array(out), posterior.terms)
            )
        return [rows[self.obstacles.worth(rows, gain, curiosity=0.5).argmax()]]
