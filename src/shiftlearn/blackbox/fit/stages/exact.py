"""The stage for labels without noise, where a rule that contradicts a row is wrong."""

import math

import numpy as np

from shiftlearn.analysis.votes import voted_junta
from shiftlearn.blackbox.fit.stages.problem import FitProblem, Fitted


def fit_every_row(problem: FitProblem) -> None:
    """Lower the price of a literal until no row is wrong, unless the formula outgrows its limit."""
    settings, fitted, x, y = problem.settings, problem.fitted, problem.x, problem.y
    if not settings.exceptions or (fitted.rule.evaluate(x) == y).all():
        return
    exact, limit = problem.best, 2 * problem.best.size + settings.exceptions
    if math.isfinite(limit) and 1 << x.shape[1] > settings.sparse_ratio * len(y):
        limit = exact.size + settings.sparse_exceptions
    hopeless = exact.errors > settings.rows_per_exception * limit
    for penalty in () if hopeless else settings.exact_penalties:
        # Once every row fits, a further round only shortens the formula.
        done = not exact.errors
        focus = np.union1d(problem.focus(2), problem.screener(problem.wrong(exact)).ranking[:16])
        rival = problem.rows.anneal(exact, focus, problem.work, penalty=penalty)
        exact = min(exact, rival, key=lambda candidate: (candidate.errors, candidate.size))
        if done or exact.size > 2 * limit:
            break
    if not exact.errors and exact.size <= limit:
        shorter = fitted.rule if fitted.is_formula and len(fitted.rule.reads()) else None
        problem.fitted = Fitted(problem.written(exact), "formula", fitted.readable or shorter)
    elif math.isinf(limit) and x.shape[1] <= settings.largest_exact_table:
        table = voted_junta(x, y, np.arange(x.shape[1]))
        problem.fitted = Fitted(table, "table", fitted.readable)
