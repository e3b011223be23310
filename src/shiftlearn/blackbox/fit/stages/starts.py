"""Stages that find parities, and the formulas from which annealing starts."""

import numpy as np

from shiftlearn.blackbox.fit.formulas.bitsets import parity_of
from shiftlearn.blackbox.fit.formulas.candidate import BITS_PER_LITERAL, Candidate, label_bits
from shiftlearn.blackbox.fit.formulas.gates import NO_GATES
from shiftlearn.blackbox.fit.spectral.parities import dominant_parity, heavy_parities, peel_parities
from shiftlearn.blackbox.fit.stages.problem import FitProblem, Fitted
from shiftlearn.core.bits import Array
from shiftlearn.functions.parity import Parity

_NO_INPUTS = np.zeros(0, dtype=np.int64)
_LEAST_SPLIT_PENALTY = 2.2  # the rows that a split must fix, even where there is no noise


def decode_parities(problem: FitProblem) -> None:
    """Parities of any size, from the cosets of a walk and from independent rows."""
    batch, y, settings = problem.batch, problem.y, problem.settings
    found = peel_parities(batch, y)
    dominant = dominant_parity(batch, y, problem.rng, settings.effort * settings.decoding_effort)
    if dominant is not None:
        found = [dominant, *(inputs for inputs in found if not np.array_equal(inputs, dominant))]
    problem.parities = found


def answer_with_parity(problem: FitProblem) -> None:
    x, y, screen = problem.x, problem.y, problem.screen

    def length(inputs: Array) -> float:
        errors = int((parity_of(x, inputs) ^ y).sum())
        return min(x.shape[1], BITS_PER_LITERAL * len(inputs)) + label_bits(errors, len(y))

    heavy = heavy_parities(x, y, screen, screen.ranking, 1)
    inputs = min([_NO_INPUTS, *problem.parities, *heavy], key=length)
    rule = Parity(x.shape[1], inputs, negate=bool((parity_of(x, inputs) ^ y).mean() > 0.5))
    problem.fitted = Fitted(rule, "parity" if len(inputs) else "constant")


def start_from_parity(problem: FitProblem) -> bool:
    """It is enough if a long walk shows that it leaves only noise and rare exceptions."""
    screen = problem.screen
    problem.heavy = heavy_parities(problem.x, problem.y, screen, screen.ranking, 16)
    parities = map(problem.rows.parity, [*problem.parities, *problem.heavy[:4]])
    problem.best = parity = min(parities, key=lambda candidate: candidate.bits)
    problem.asymmetric = problem.rows.score(NO_GATES, 0)
    wrong, walked = problem.wrong(parity), len(problem.screener.steps[0]) > 500
    if walked and parity.size > 1 and wrong.mean() < 0.2 and problem.screener.clustering(wrong) < 2:
        problem.best = min(parity, problem.improved(problem.improved(parity)), key=problem.length)
        return True
    return False


def start_from_and_or(problem: FitProblem) -> None:
    """ANDs and ORs alone. Weighting the rarer label up gives the first terms a foothold."""
    rows, focus, work = problem.rows, problem.focus(2), problem.work / 2
    for _ in range(2):
        problem.asymmetric = rows.anneal(
            problem.asymmetric, focus, work, asymmetric=True, and_only=True
        )
    problem.plain.append(rows.anneal(problem.asymmetric, focus, work, and_only=True))


def start_from_trees(problem: FitProblem) -> None:
    """A decision tree, and another beside the inputs that enter by XOR."""
    linear = problem.screen.linear
    for beside in [_NO_INPUTS, linear] if len(linear) else [_NO_INPUTS]:
        if tree := _tree(problem, beside):
            problem.plain.append(tree)


def _tree(problem: FitProblem, beside: Array) -> Candidate | None:
    """A tree whose splits cost as many errors as its own error rate says that they should."""
    inputs, penalty = problem.screen.ranking[: problem.settings.tree_inputs], _LEAST_SPLIT_PENALTY
    for _ in range(4):
        if (rough := problem.rows.tree(inputs, beside, penalty, 0)) is None:
            penalty *= 2
            continue
        rate = min(0.48, (rough.errors + 1) / len(problem.y))
        redundancy = problem.screener.redundancy(problem.wrong(rough))
        fair = BITS_PER_LITERAL * redundancy / np.log2(1 / rate - 1)
        if fair < 1.1 * penalty:
            break
        penalty = fair
    # Greedy trees are worse than the final one, so the penalty that they ask for is eased.
    penalty = max(_LEAST_SPLIT_PENALTY, 0.7 * penalty)
    return problem.rows.tree(inputs, beside, penalty, 4 * problem.work)
