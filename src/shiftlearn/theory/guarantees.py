"""Measure whether a learner meets the definition of learning under a distribution shift."""

from shiftlearn.core.limits import require_range
from shiftlearn.io.shifts import ShiftLike
from shiftlearn.io.targets import TargetLike, resolve_target
from shiftlearn.oracles.learner import Learner
from shiftlearn.theory.excess import (
    ExcessError,
    Run,
    SamplesNeeded,
    estimate_excess,
    search_budget,
)
from shiftlearn.theory.learning import run_learner


def excess_error(
    target: TargetLike,
    d: int | None = None,
    *,
    method: str | Learner = "auto",
    budget: int | None = None,
    test: ShiftLike | None = None,
    noise: float = 0.0,
    corrupt: float = 0.0,
    best_error: float | None = None,
    seeds: int = 20,
    seed: int = 0,
) -> ExcessError:
    """Estimate E[L(rule)] - L(H), the left side of Definition 1.1 less its best error.

    L is the error on noisy labels under `test`, and the mean is over `seeds` runs from `seed` on.
    L(H) is taken to be the target's own error, which is right when the target is in the learner's
    class; otherwise give it as `best_error`. The other arguments are those of `learn`.

    >>> excess_error("parity:d=20,k=7", method="parity-correlation", noise=0.1).mean
    0.0
    """
    _check(seeds, best_error)
    run = _runner(target, d, method, test, noise, corrupt)
    return estimate_excess(run, budget, range(seed, seed + seeds), best_error)


def samples_needed(
    target: TargetLike,
    d: int | None = None,
    *,
    epsilon: float,
    method: str | Learner = "auto",
    test: ShiftLike | None = None,
    noise: float = 0.0,
    corrupt: float = 0.0,
    best_error: float | None = None,
    seeds: int = 20,
    seed: int = 0,
    most: int | None = None,
) -> SamplesNeeded:
    """Find m(ε): the budget at which the mean of `excess_error` falls to `epsilon`.

    The search assumes that more data does not hurt. It gives up at `most`, by default 16 times
    what the learner spends unasked. It stops where these seeds happen to do well, so confirm the
    budget under another `seed`.
    """
    _check(seeds, best_error)
    run, chosen = _runner(target, d, method, test, noise, corrupt), range(seed, seed + seeds)
    # This also reports a bad argument, which the search would take for too small a budget.
    bill = run(None, seed).bill
    start = max(1, bill.labels, bill.queries)
    return search_budget(
        lambda budget: estimate_excess(run, budget, chosen, best_error), epsilon, start, most
    )


def _runner(
    target: TargetLike,
    d: int | None,
    method: str | Learner,
    test: ShiftLike | None,
    noise: float,
    corrupt: float,
) -> Run:
    resolved = resolve_target(target, d)
    return lambda budget, seed: run_learner(
        resolved,
        method,
        budget=budget,
        test=test,
        noise=noise,
        seed=seed,
        corrupt=corrupt,
        audited=False,
    )


def _check(seeds: int, best_error: float | None) -> None:
    require_range("seeds", seeds, 2)
    if best_error is not None:
        require_range("best_error", best_error, 0, 1)
