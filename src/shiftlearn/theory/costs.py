"""What a run will cost: sample sizes under label noise, and the refusal of what is out of reach."""

import math

from shiftlearn.core.durations import duration
from shiftlearn.core.errors import InputError, notice
from shiftlearn.core.limits import require_memory
from shiftlearn.oracles.learner import Problem

# The chance of failure at which the default sample sizes aim.
FAILURE = 0.001

# Roughly what one core takes to draw, label and use one bit of an example.
SECONDS_PER_BIT = 3e-9

_DEFAULT_SECONDS = 15 * 60
_BUDGETED_SECONDS = 24 * 3600


def majority_samples(points: float, noise: float, failure: float = FAILURE) -> int:
    """Uniform draws after which every point's majority label is right, but with chance `failure`.

    That is n ln(n/δ) / (1 - 2√(η(1-η))). A point that is unseen or tied counts as wrong, so with
    no noise this is the coupon collector's bound.
    """
    return math.ceil(points * math.log(points / failure) / vote_exponent(noise))


def vote_exponent(noise: float) -> float:
    """1 - 2√(η(1-η)), in a form that does not cancel as η nears 1/2."""
    return (1 - 2 * noise) ** 2 / (1 + 2 * math.sqrt(noise * (1 - noise)))


def majority_error(repeats: int, noise: float) -> float:
    """The chance that the majority of an odd number of noisy labels is wrong."""
    from scipy.special import betainc

    return float(betainc((repeats + 1) / 2, (repeats + 1) / 2, noise))


def majority_repeats(points: float, noise: float, failure: float = FAILURE) -> int:
    """The least odd number of queries a point after which every majority is right."""
    low, high = 0, majority_samples(1, noise, failure / points)
    while low < high:
        middle = (low + high) // 2
        if points * majority_error(2 * middle + 1, noise) <= failure:
            high = middle
        else:
            low = middle + 1
    return 2 * low + 1


def power_of_two(exponent: float) -> float:
    """2^exponent for an estimate, capped far out of reach so that it does not overflow."""
    return math.pow(2, min(exponent, 200))


def require_affordable(
    problem: Problem,
    labels: float,
    remedy: str,
    *,
    seconds_each: float = 0.0,
    held: bool = False,
    unit: str = "labels",
) -> None:
    """Announce a long run, and refuse one that is out of reach. A budget allows a longer one.

    `seconds_each` is the work on one label beyond drawing it; `held` says that all rows are kept.
    """
    seconds = labels * (SECONDS_PER_BIT * (problem.d + 10) + seconds_each)
    estimate = f"about {labels:.2g} {unit} and {duration(seconds)}"
    limit = _DEFAULT_SECONDS if problem.budget is None else _BUDGETED_SECONDS
    if seconds > limit:
        if problem.budget is not None and labels > problem.budget / 3:
            remedy = "Give a smaller budget."
        elif (factor := (1 - 2 * problem.noise) ** -2) >= 25:
            remedy += f" The noise alone multiplies the cost by about {factor:.2g}."
        raise InputError(
            f"this setting is out of reach: it needs {estimate}, past the limit of "
            f"{duration(limit)}. {remedy}"
        )
    if held:
        require_memory(labels * (2 * problem.d + 60), f"holding {labels:.2g} labelled rows")
    if seconds > 60:
        notice(f"this run needs {estimate}")
