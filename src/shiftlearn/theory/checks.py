"""Carrying out a plan, and grading its answer on examples that played no part in it."""

from dataclasses import replace

from shiftlearn.analysis.audit import assess
from shiftlearn.distributions.base import Distribution
from shiftlearn.oracles.base import Teacher
from shiftlearn.oracles.examples import ExampleOracle
from shiftlearn.oracles.learner import Learned, Plan, Problem

_CHECKS = 1000
_MOST_CHECKED_BITS = 200_000_000


def set_aside_checks(problem: Problem) -> tuple[Problem, int | None]:
    """The problem that is left to learn on, and the number of examples kept for grading."""
    if not problem.audited:
        return problem, None
    checks = round(_CHECKS / (1 - 2 * problem.noise) ** 2 / 100) * 100
    checks = min(checks, _MOST_CHECKED_BITS // (problem.d + 50))
    if problem.budget is None:
        return replace(problem, audited=False), checks
    checks = min(checks, problem.budget // 10)
    return replace(problem, budget=problem.budget - checks, audited=False), checks


def carry_out(plan: Plan, teacher: Teacher, test: Distribution) -> Learned:
    learned = plan.finish(plan.request.open(teacher))
    if plan.checks is None or not learned.found:
        return learned
    if not plan.checks:
        reason = "the budget left no examples on which to check the rule"
        return Learned(learned.function, "none", details={**learned.details, "reason": reason})
    x, y = ExampleOracle(teacher, test, "checks").draw(plan.checks)
    audit = assess(learned.function.evaluate(x), y[:, None], teacher.noise, guaranteed=True)
    details = {**learned.details, "checks": len(y)}
    graded = Learned(learned.function, audit.verdict, audit.error, audit.interval, None, details)
    if not graded.found:
        details["reason"] = f"the rule did not beat a constant on {len(y):,} fresh examples"
    return graded
