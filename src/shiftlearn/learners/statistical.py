"""What the learners that ask statistical queries share."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from shiftlearn.bits import signs
from shiftlearn.functions.base import BooleanFunction
from shiftlearn.learners.base import Learned, Verdict
from shiftlearn.oracles.queries import BudgetSpent
from shiftlearn.oracles.statistical import StatisticalOracle

Mode = Literal["practical", "complete"]

ASSESSMENT_QUERIES = 2
_CONSISTENT = 0.01


def assess(
    function: BooleanFunction, oracle: StatisticalOracle, details: Mapping[str, Any]
) -> Learned:
    """Judge a function by two last queries: its correlation with the label, and a constant's."""
    try:
        own, constant = oracle.correlate(
            lambda x: np.column_stack([signs(function.evaluate(x)), np.ones(len(x))])
        )
    except BudgetSpent:
        return Learned(function, "none", details=details)
    error, slack = min(1.0, max(0.0, float(1 - own) / 2)), oracle.tolerance / 2
    interval = (max(0.0, error - slack), min(1.0, error + slack))
    if oracle.bill.labels:
        # Examples stood in for the distribution, and the function was fitted to those same ones.
        interval = (0.0, 1.0)
    verdict: Verdict = "none"
    if error + slack <= _CONSISTENT:
        verdict = "consistent"
    elif own > abs(constant) + 2 * _CONSISTENT:
        verdict = "approximate"
    return Learned(function, verdict, error, interval, details=details)
