"""Open a statistical oracle on a target."""

from shiftlearn.core.errors import InputError
from shiftlearn.io.shifts import ShiftLike, draw_test_distribution
from shiftlearn.io.targets import TargetLike, resolve_target
from shiftlearn.oracles.answers import Adversary
from shiftlearn.oracles.base import Teacher
from shiftlearn.oracles.examples import ExampleOracle
from shiftlearn.oracles.statistical import StatisticalOracle, StatisticalQueries, is_listable


def statistical_oracle(
    target: TargetLike,
    d: int | None = None,
    *,
    distribution: ShiftLike = "uniform",
    tolerance: float = 0.01,
    adversary: str | Adversary | None = None,
    noise: float = 0.0,
    seed: int = 0,
) -> StatisticalOracle:
    """An oracle for statistical queries about `target` under a distribution.

    `adversary` is `exact`, `shrink`, `flip`, `inflate`, `round`, `random`, or a function from the
    true values, the tolerance and a generator to the answers. These need a finite distribution
    or at most 16 inputs. `sampled` takes any distribution, and draws enough fresh examples that
    with a chance of 99% every answer is within the tolerance. The default is `exact` where that
    is possible, and else `sampled`.

    >>> oracle = statistical_oracle("parity:d=3,k=1", adversary="flip")
    >>> oracle.correlate(lambda x: 1 - 2.0 * x).round(2).tolist()
    [0.99, -0.01, -0.01]
    """
    function = resolve_target(target, d).function
    drawn = draw_test_distribution(distribution, function, seed)
    teacher = Teacher(function, noise, seed)
    if adversary == "sampled" or (adversary is None and not is_listable(drawn)):
        examples = ExampleOracle(teacher, drawn)
        return StatisticalOracle.sampled(examples.draw, function.d, tolerance=tolerance)
    if not is_listable(drawn):
        raise InputError(
            f"an adversary needs true values, which a distribution over {function.d} inputs does "
            "not give unless it is finite. Use a Finite distribution, or adversary='sampled'."
        )
    return StatisticalQueries(drawn, tolerance, adversary or "exact").open(teacher)
