"""Carrying out a plan, and grading its answer on examples that played no part in it."""

from dataclasses import replace

import numpy as np

from shiftlearn.analysis.rates import clopper_pearson
from shiftlearn.core.bits import Bits
from shiftlearn.core.verdicts import Verdict
from shiftlearn.distributions.base import Distribution
from shiftlearn.oracles.base import Teacher
from shiftlearn.oracles.examples import ExampleOracle
from shiftlearn.oracles.learner import Learned, Plan, Problem

_CHECKS = 1000
_MOST_CHECKED_BITS = 200_000_000
_SIGNIFICANCE = 1e-3
_CONSISTENT_WITHIN = 0.1  # too few checks to bound the clean error by this show nothing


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
    return graded(learned, learned.function.evaluate(x), y, teacher.noise)


def graded(learned: Learned, predictions: Bits, labels: Bits, noise: float) -> Learned:
    """The answer with a verdict, and a Clopper-Pearson interval on its clean error."""
    from scipy.special import bdtrc

    n, wrong = len(labels), predictions != labels
    errors = int(wrong.sum())

    def clean(rate: float) -> float:
        return float(np.clip((rate - noise) / (1 - 2 * noise), 0, 1))

    def unlikely(at_least: int, trials: int, chance: float) -> bool:
        return bool(at_least > 0 and bdtrc(at_least - 1, trials, chance) < _SIGNIFICANCE)

    low, high = map(clean, clopper_pearson(errors, n, 0.025))
    # Where the rule departs from the commoner label, it must be right more often than wrong.
    departs = predictions != (2 * int(labels.sum()) > n)
    verdict: Verdict = "none"
    if not unlikely(errors, n, noise) and high <= _CONSISTENT_WITHIN:
        verdict = "consistent"
    elif unlikely(int((departs & ~wrong).sum()), int(departs.sum()), 0.5):
        verdict = "approximate"
    details = {**learned.details, "checks": n}
    if verdict == "none":
        details["reason"] = f"the rule did not beat a constant on {n:,} fresh examples"
    return Learned(learned.function, verdict, clean(errors / n), (low, high), None, details)
