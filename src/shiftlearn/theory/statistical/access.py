"""Open a statistical oracle on a target."""

from shiftlearn.core.limits import require_range
from shiftlearn.io.shifts import ShiftLike, draw_test_distribution
from shiftlearn.io.targets import TargetLike, resolve_target
from shiftlearn.oracles.answers import Adversary
from shiftlearn.oracles.base import Teacher
from shiftlearn.oracles.statistical import (
    SampledQueries,
    StatisticalOracle,
    StatisticalQueries,
    is_listable,
)


def statistical_oracle(
    target: TargetLike,
    d: int | None = None,
    *,
    distribution: ShiftLike = "uniform",
    tolerance: float = 0.01,
    adversary: str | Adversary | None = None,
    budget: int | None = None,
    noise: float = 0.0,
    seed: int = 0,
) -> StatisticalOracle:
    """An oracle for statistical queries about `target` under a distribution.

    `adversary` is `exact`, `shrink`, `flip`, `inflate`, `round`, `random`, or a function from the
    true values, the tolerance and a generator to the answers. Past `budget` queries, the oracle
    raises a `ShiftlearnError`.

    True values need a finite distribution or at most 16 inputs. Otherwise they are estimated from
    fresh examples to within a quarter of the tolerance, and the adversary has the rest; with a
    chance of 99%, every answer is then within the tolerance. `sampled` spends all of the tolerance
    on sampling. The default is `exact` where there are true values, and else `sampled`.

    >>> oracle = statistical_oracle("parity:d=3,k=1", adversary="flip")
    >>> oracle.correlate(lambda x: 1 - 2.0 * x).round(2).tolist()
    [0.99, -0.01, -0.01]
    """
    function = resolve_target(target, d).function
    drawn = draw_test_distribution(distribution, function, seed)
    teacher = Teacher(function, noise, seed)
    if budget is not None:
        require_range("budget", budget, 1)
    if is_listable(drawn) and adversary != "sampled":
        return StatisticalQueries(drawn, tolerance, adversary or "exact", budget).open(teacher)
    mover = None if adversary == "sampled" else adversary
    return SampledQueries(drawn, tolerance, mover, budget).open(teacher)
