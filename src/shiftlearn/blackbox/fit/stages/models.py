"""Stages that write the best formula down, and let larger models compete with it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from shiftlearn.analysis.votes import vote_margins, voted_junta
from shiftlearn.blackbox.design.layout import Role
from shiftlearn.blackbox.fit.evidence import influences
from shiftlearn.blackbox.fit.formulas.candidate import BITS_PER_LITERAL, label_bits
from shiftlearn.blackbox.fit.formulas.tidying import without_idle_terms
from shiftlearn.blackbox.fit.stages import smoothers
from shiftlearn.blackbox.fit.stages.problem import FitProblem, Fitted
from shiftlearn.core.bits import Bits
from shiftlearn.functions.base import BooleanFunction
from shiftlearn.functions.boosted import Xor
from shiftlearn.functions.dnf import Dnf
from shiftlearn.functions.parity import Parity


def answer_with_formula(problem: FitProblem) -> None:
    rule, x, screen = problem.written(problem.best), problem.x, problem.screen
    if isinstance(rule, Dnf) and len(rule.terms) > 1:
        rule = without_idle_terms(rule, x, problem.y)
    problem.fitted = Fitted(rule, "formula" if len(rule.reads()) else "constant")
    # By how often an input decides the rule or a step, and then by the screen's evidence.
    score = np.where(screen.z > problem.settings.clear, (1 - screen.theta) / 4, 0) + screen.z / 1e4
    score += influences(rule, np.ascontiguousarray(x[:: 1 + len(x) // 2048]))
    problem.ranking = np.argsort(-score, kind="stable")


def try_truth_table(problem: FitProblem) -> None:
    """The table on the best-ranked inputs that has the least description length."""
    x, y, ranking, best = problem.x, problem.y, problem.ranking, problem.best

    def length(k: int) -> float:
        errors = (len(y) - np.abs(vote_margins(x, y, ranking[:k])).sum()) / 2
        return (1 << k) + BITS_PER_LITERAL * k + label_bits(errors, len(y))

    sizes = range(min(len(ranking), len(y).bit_length() - 3) + 1)
    bits, k = min(((length(k), k) for k in sizes), default=(np.inf, 0))
    # A long formula has more ways than a table to fit noise, so the table gets the close calls.
    if best.size > problem.settings.readable / 2 and bits < best.bits + best.size:
        problem.fitted = Fitted(voted_junta(x, y, ranking[:k]), "table")


def try_smoothers(problem: FitProblem) -> None:
    """Models with no description length must clearly beat the rule on held-out rows."""
    x, y, settings = problem.x, problem.y, problem.settings
    wrong = problem.fitted.rule.evaluate(x) ^ y
    if not _more_than_noise(problem, wrong):
        return
    free = np.flatnonzero(problem.batch.roles != Role.WALK)
    held = problem.rng.permutation(free)[: min(len(free) // 2, len(y) // 10)]
    train = np.setdiff1d(problem.batch.sample(settings.smoothed_rows, problem.rng), held)
    # A formula has seen the held rows, so it is charged for the errors that this hid.
    hidden = settings.optimism * problem.best.size * problem.fitted.is_formula
    mistakes, fewest = wrong[held], wrong[held].sum() + hidden * len(held) / len(y)
    for rival in list(_smoothed(problem, x[train], y[train])):
        missed = rival.rule.evaluate(x[held]) ^ y[held]
        differing = (missed != mistakes).sum()
        if missed.sum() < min(fewest, mistakes.sum() + differing / 2) - 0.7 * differing**0.5 - 1:
            problem.fitted, fewest, mistakes = rival, missed.sum(), missed


def _more_than_noise(problem: FitProblem, wrong: Bits) -> bool:
    """Whether the errors are many and patterned enough to be worth the slower models."""
    settings, size, ones = problem.settings, problem.best.size, int(problem.y.sum())
    too_few = min(ones, len(wrong) - ones, 10 * wrong.sum()) < 60
    if too_few or (problem.batch.roles != Role.WALK).sum() < 200:
        return False
    if not len(problem.screener.steps[0]):
        return bool(size > 20 or wrong.mean() > 0.12)
    in_runs = problem.screener.clustering(wrong) > settings.runs
    return in_runs or (size > settings.small and wrong.mean() > settings.noise_rate)


def _smoothed(problem: FitProblem, x: Bits, y: Bits) -> Iterator[Fitted]:
    """Tables and trees are fitted beside the inputs that surely enter by XOR."""
    d, settings, screen, ranking = x.shape[1], problem.settings, problem.screen, problem.ranking
    linear = np.flatnonzero(screen.theta < -0.85)
    parity = Parity(d, linear)
    rest, others = y ^ parity.evaluate(x), ranking[~np.isin(ranking, linear)]

    def beside_parity(part: BooleanFunction) -> BooleanFunction:
        return Xor(d, [parity, part]) if len(linear) else part

    yield Fitted(smoothers.weighted_vote(x, y, ranking[: settings.voters]), "vote")
    likely = int((screen.z[others[: settings.largest_table + 4]] > settings.likely).sum())
    largest = min(likely, settings.largest_table)
    for k in range(max(8, largest - 4), largest + 1):
        yield Fitted(beside_parity(smoothers.spectral_table(x, rest, others[:k])), "table")
    if 20 < rest.sum() < len(rest) - 20:
        inputs, hint = others[: settings.boosted_inputs], beside_parity(problem.fitted.rule)
        trees = smoothers.boosted_trees(x, rest, np.sort(inputs), [hint], settings.boosting_rounds)
        yield Fitted(beside_parity(trees), "boosted trees")


def add_readable_formula(problem: FitProblem) -> None:
    """Raise the price of a literal until the best formula can be read."""
    short, readable, penalty = problem.best, problem.settings.readable, 1.5
    if problem.fitted.is_formula and short.size <= 2 * readable:
        return
    while short.size > readable and penalty < 1e4:
        focus, work = problem.focus(), problem.work / 2
        short = problem.rows.anneal(short, focus, work, penalty=penalty, temperature=0.1)
        penalty *= 1.6
    problem.fitted = replace(problem.fitted, readable=problem.written(short))


def add_hints(problem: FitProblem) -> None:
    rule = problem.fitted.rule
    screen = problem.screener(rule.evaluate(problem.x) ^ problem.y)
    leading = screen.ranking[:20]
    hints = leading[(screen.z[leading] > 5) & ~np.isin(leading, rule.reads())]
    problem.fitted = replace(problem.fitted, hints=hints.tolist())
