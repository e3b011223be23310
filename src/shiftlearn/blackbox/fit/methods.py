"""The registry's learners that design one batch, fit it and audit the rule."""

from dataclasses import dataclass
from typing import ClassVar

from shiftlearn.blackbox.design.batches import default_budget, design_batch
from shiftlearn.blackbox.design.layout import Batch, Role
from shiftlearn.blackbox.fit.findings import learn_from
from shiftlearn.blackbox.fit.fitting import Fitted, fit_rule
from shiftlearn.core.bits import Bits, Rng
from shiftlearn.core.limits import require_range
from shiftlearn.core.registry import register
from shiftlearn.oracles.learner import Framework, Learned, Plan, Problem
from shiftlearn.oracles.queries import LabelledBatch, QueryBatch


@dataclass(frozen=True, kw_only=True)
class BatchMethod:
    """`effort` scales the time that the fit spends searching.

    With `readable`, the rule is the best short formula even where a larger model does better.
    """

    framework: ClassVar[Framework] = Framework.NA_MQ
    name: ClassVar[str]

    effort: float = 1.0
    readable: bool = False

    def __post_init__(self) -> None:
        require_range("effort", self.effort, 0.1, 1000)

    def fit(self, batch: Batch, y: Bits, rng: Rng) -> Fitted:
        fitted = fit_rule(batch, y, self.name, rng, self.effort)
        return Fitted(fitted.readable, "formula") if self.readable and fitted.readable else fitted

    def plan(self, problem: Problem, rng: Rng) -> Plan:
        budget = problem.budget or default_budget(self.name, problem.d)
        batch = design_batch(self.name, problem.d, budget, rng)
        # The bound is about the distribution of the audit rows.
        audit = batch.roles == Role.AUDIT
        batch.x[audit] = problem.test.sample(int(audit.sum()) // 2, rng).repeat(2, axis=0)

        def finish(labelled: LabelledBatch) -> Learned:
            return learn_from(batch, labelled.y, self.fit, rng, problem.names, method=self.name)

        return Plan(QueryBatch(batch.x), finish)


@register("learner", "auto")
class Auto(BatchMethod):
    """Any rule: a walk of cosets and uniform rows, read by a search over formulas."""

    name = "auto"
    source: ClassVar[str] = "Section 5 of the PDS paper, with this project's design and fitters"


@register("learner", "parity")
class ParityMethod(BatchMethod):
    """One parity of any size, from light rows decoded by belief propagation."""

    name = "parity"
    source: ClassVar[str] = "Decoding a low-density generator-matrix code"


@register("learner", "fourier")
class FourierMethod(BatchMethod):
    """A function of a few parities, from a walk of cosets that hash its spectrum into bins."""

    name = "fourier"
    source: ClassVar[str] = "The sparse Walsh-Hadamard transform with peeling"
