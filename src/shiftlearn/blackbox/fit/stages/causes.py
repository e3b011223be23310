"""The stage for several causes of one failure, each of which strikes at a rate of its own."""

from dataclasses import replace

import numpy as np

from shiftlearn.blackbox.fit.formulas.candidate import BITS_PER_LITERAL, label_bits
from shiftlearn.blackbox.fit.stages.flaky import likeliest_conjunction
from shiftlearn.blackbox.fit.stages.problem import FitProblem, Fitted
from shiftlearn.core.bits import Array, Bits
from shiftlearn.functions.dnf import Dnf

_MOST_SCREENED_BITS = 1 << 26
_Term = list[tuple[int, int]]


def try_several_causes(problem: FitProblem) -> bool:
    """Counting errors drops a cause that strikes less than half the time, or keeps lucky parts."""
    settings, y, best = problem.settings, problem.y, problem.best
    if not best.errors or best.size > settings.readable:
        return False
    terms = _causes(problem) if _leftover(problem, problem.rows.predictions(best)) else []
    if len(terms) < 2:
        return False
    *shares, rest = _shares(problem, terms)
    rates = [y[rows].mean() if rows.any() else 0.0 for rows in shares]
    weakest = shares[int(np.argmin(rates))]
    naming = BITS_PER_LITERAL * problem.redundancy * sum(map(len, terms))
    bits = naming + sum(_bits(problem, rows) for rows in (*shares, rest))
    rivals = (
        c.asymmetric_bits + (problem.redundancy - 1) * c.formula_bits
        for c in (best, problem.asymmetric)
    )
    # Where the labels of a region come in runs along a walk, they are a harder rule and no chance.
    in_runs = problem.screener.within(weakest, y) > settings.runs
    flaky = min(rates) < settings.flaky_rate and not in_runs
    if not flaky or bits > min(rivals) - settings.flaky_gain:
        return False
    rule = Dnf(problem.x.shape[1], sorted(terms, key=lambda term: (len(term), term)))
    problem.fitted = Fitted(rule, "formula", flaky=True)
    return True


def note_missing_cause(problem: FitProblem) -> None:
    """A cause too faint to join the rule may still show that the rule's misses are not noise."""
    if problem.fitted.is_formula and (
        term := _leftover(problem, problem.fitted.rule.evaluate(problem.x))
    ):
        problem.fitted = replace(problem.fitted, missing=Dnf(problem.x.shape[1], [term]))


def _causes(problem: FitProblem) -> list[_Term]:
    """Each is the likeliest conjunction on the rows that the others leave."""
    terms: list[_Term] = []
    while len(terms) < problem.settings.causes and (term := _next_cause(problem, terms)):
        terms.append(term)
    # A cause that was found early may have been bent towards the others.
    for _ in range(len(terms) if len(terms) > 1 else 0):
        terms = terms[1:] + [term for term in [_next_cause(problem, terms[1:])] if term]
    return terms


def _likeliest(problem: FitProblem, rows: Array, price: float, least: float = 0.0) -> _Term:
    """The conjunction in which the positives among some rows gather, if there is one."""
    rows = np.flatnonzero(rows)
    x, y = (
        bits[rows[:: 1 + problem.x.size // _MOST_SCREENED_BITS]] for bits in (problem.x, problem.y)
    )
    if not 0 < y.sum() < len(y):
        return []
    on = x.mean(axis=0)
    lean = np.abs(x[y == 1].mean(axis=0) - on) / np.sqrt(on * (1 - on) + 1e-3)
    inputs = np.argsort(-lean, kind="stable")[: 2 * problem.settings.focus]
    columns, every = problem.x[:, inputs][rows], np.arange(len(inputs))
    term = likeliest_conjunction(columns, problem.y[rows], every, price, least)
    return [(int(inputs[i]), bit) for i, bit in term]


def _leftover(problem: FitProblem, answers: Bits) -> _Term:
    """As above, where a rule says 0. Naming a literal is all that chance needs allowing for."""
    price = np.log2(2 * problem.x.shape[1])
    return _likeliest(problem, answers == 0, price, problem.settings.leftover_gain)


def _next_cause(problem: FitProblem, others: list[_Term]) -> _Term:
    settings, rest, d = problem.settings, _shares(problem, others)[-1], problem.x.shape[1]
    term, y = _likeliest(problem, rest, BITS_PER_LITERAL), problem.y[rest]
    if not term or (inside := Dnf(d, [term]).evaluate(problem.x)[rest] == 1).all():
        return []
    # While other causes remain, they raise the rate outside this one.
    return term if y[inside].mean() > settings.cause_ratio * y[~inside].mean() else []


def _shares(problem: FitProblem, terms: list[_Term]) -> list[Array]:
    """The rows that each term explains, where the stronger go first, and then the other rows."""
    holds = [Dnf(problem.x.shape[1], [term]).evaluate(problem.x) == 1 for term in terms]
    rest, shares = np.ones(len(problem.y), dtype=bool), []
    for rows in sorted(holds, key=lambda rows: -problem.y[rows].mean()):
        shares.append(rows & rest)
        rest = rest & ~rows
    return [*shares, rest]


def _bits(problem: FitProblem, rows: Array) -> float:
    return label_bits(int(problem.y[rows].sum()), int(rows.sum()))
