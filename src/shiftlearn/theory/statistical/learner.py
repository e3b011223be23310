"""What the learners that ask statistical queries share."""

from collections.abc import Callable, Mapping
from typing import Any, Literal

import numpy as np

from shiftlearn.analysis.audit import assess_by_queries
from shiftlearn.core.bits import signs
from shiftlearn.functions.base import BooleanFunction
from shiftlearn.oracles.learner import Learned, Plan, Problem
from shiftlearn.oracles.queries import BudgetSpent
from shiftlearn.oracles.statistical import StatisticalOracle, StatisticalQueries, is_listable
from shiftlearn.theory.checks import set_aside_checks

Mode = Literal["practical", "complete"]

_ASSESSMENT_QUERIES = 2


def statistical_plan(
    problem: Problem,
    tolerance: float,
    adversary: str,
    fit: Callable[[StatisticalOracle], tuple[BooleanFunction, Mapping[str, Any]]],
) -> Plan:
    """Query the test distribution, with the noise taken out. `fit` gives a rule and details."""

    def finish(oracle: StatisticalOracle) -> Learned:
        clean = oracle.denoised(problem.noise)
        function, details = fit(clean.reserving(_ASSESSMENT_QUERIES))
        return _assess(function, clean, details)

    # Where examples stand in for the distribution, only fresh ones can grade the rule.
    left, checks = (problem, None) if is_listable(problem.test) else set_aside_checks(problem)
    return Plan(StatisticalQueries(left.test, tolerance, adversary, left.budget), finish, checks)


def _assess(
    function: BooleanFunction, oracle: StatisticalOracle, details: Mapping[str, Any]
) -> Learned:
    """Judge a function by two last queries: its correlation with the label, and a constant's."""
    try:
        own, constant = oracle.correlate(
            lambda x: np.column_stack([signs(function.evaluate(x)), np.ones(len(x))])
        )
    except BudgetSpent:
        return Learned(function, "none", details=details)
    audit = assess_by_queries(float(own), float(constant), oracle.tolerance)
    # Where examples stood in for the distribution, the function was fitted to those same ones.
    interval = (0.0, 1.0) if oracle.bill.labels else audit.interval
    return Learned(function, audit.verdict, audit.error, interval, details=details)
