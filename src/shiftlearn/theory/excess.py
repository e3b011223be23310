"""Definition 1.1 as a measurement: a learner's expected excess error, and the samples for an ε."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from shiftlearn.core.durations import duration
from shiftlearn.core.errors import InputError, notice
from shiftlearn.core.limits import require_range
from shiftlearn.core.results import Result
from shiftlearn.theory.learning import LearnResult

# One run with this budget, or the learner's own, under this seed.
Run = Callable[[int | None, int], LearnResult]

_RESOLUTION = 1.05


@dataclass(frozen=True, repr=False)
class ExcessError(Result):
    """The test error of the learned rule less the best in the class, over independent runs.

    `interval` covers the expectation with chance 95% whatever the errors' distribution, so it
    allows for rare failures that these runs did not meet. `standard_error` does not.
    """

    shown = ("mean", "interval", "samples")

    mean: float
    interval: tuple[float, float]
    standard_error: float
    errors: tuple[float, ...]
    samples: int  # the most labels or queries that a run spent
    seconds: float  # for one run, on average


@dataclass(frozen=True, repr=False)
class SamplesNeeded(Result):
    """The least budget found whose mean excess error is within `epsilon`, or None."""

    shown = ("epsilon", "budget")

    epsilon: float
    budget: int | None
    tried: dict[int, ExcessError]


def estimate_excess(
    run: Run, budget: int | None, seeds: range, best_error: float | None = None
) -> ExcessError:
    """`best_error` is the least test error in the class; by default, the target's own."""
    errors, best, samples, seconds = [], [], 0, 0.0
    for seed in seeds:
        start = time.perf_counter()
        result = run(budget, seed)
        errors.append(result.test_error)
        best.append(result.target_error if best_error is None else best_error)
        samples = max(samples, result.bill.labels, result.bill.queries)
        seconds += result.seconds
        # The first run may include compiling.
        if len(errors) == 2 and (total := (time.perf_counter() - start) * len(seeds)) > 60:
            notice(f"these {len(seeds)} runs will take about {duration(total)}")
    excess, noise, baseline = np.subtract(errors, best), result.noise, float(np.mean(best))
    # A test error lies between the noise rate and 1 less that.
    span = 1 - 2 * noise
    low, high = mean_interval((float(np.mean(errors)) - noise) / span, len(seeds))
    return ExcessError(
        mean=float(excess.mean()),
        interval=(noise + span * low - baseline, noise + span * high - baseline),
        standard_error=float(excess.std(ddof=1) / np.sqrt(len(seeds))),
        errors=tuple(excess.tolist()),
        samples=samples,
        seconds=seconds / len(seeds),
    )


def mean_interval(mean: float, count: int) -> tuple[float, float]:
    """Hoeffding's 95% interval for the mean of values in [0, 1], in its relative-entropy form."""
    from scipy.optimize import brentq
    from scipy.special import rel_entr

    mean = min(max(mean, 0.0), 1.0)

    def surprise(p: float) -> float:
        return float(count * (rel_entr(mean, p) + rel_entr(1 - mean, 1 - p)) - np.log(40))

    def end(limit: float) -> float:
        near = min(max(limit, 1e-12), 1 - 1e-12)
        return float(brentq(surprise, mean, near)) if surprise(near) > 0 else limit

    return end(0.0), end(1.0)


def search_budget(
    estimate: Callable[[int], ExcessError], epsilon: float, start: int, most: int | None
) -> SamplesNeeded:
    """Halve or double from `start`, a budget that the learner accepts, then bisect to within 5%."""
    require_range("epsilon", epsilon, 0, 1)
    if most is not None:
        require_range("most", most, 1)
    most = most or 16 * start
    tried: dict[int, ExcessError] = {}

    def suffices(budget: int) -> bool:
        try:
            tried[budget] = estimate(budget)
        except InputError:
            if budget >= start:
                raise
            return False
        return tried[budget].mean <= epsilon

    low, high = 0, min(start, most)
    while not suffices(high):
        if high == most:
            return SamplesNeeded(epsilon, None, tried)
        low, high = high, min(2 * high, most)
    while high > max(low + 1, low * _RESOLUTION):
        middle = (low + high) // 2
        low, high = (low, middle) if suffices(middle) else (middle, high)
    return SamplesNeeded(epsilon, high, dict(sorted(tried.items())))
