"""Learn a rule from a target in one call."""

from shiftlearn.io.shifts import ShiftLike
from shiftlearn.io.targets import TargetLike, resolve_target
from shiftlearn.oracles.learner import Learner
from shiftlearn.theory.learning import LearnResult, run_learner


def learn(
    target: TargetLike,
    d: int | None = None,
    *,
    method: str | Learner = "auto",
    budget: int | None = None,
    test: ShiftLike | None = None,
    noise: float = 0.0,
    seed: int = 0,
    corrupt: float = 0.0,
) -> LearnResult:
    """Choose inputs, label them with `target`, fit a rule and score it on fresh rows.

    `target` is a spec, a path, a function, or a callable that maps an (n, d) array of bits to n
    bits, which needs `d`. `noise` flips that share of the labels on their way to the learner, and
    a share `corrupt` of the inputs is always labelled wrong. Scoring calls the target on 8,192
    more rows from `test`, which are not part of `budget`.

    >>> learn(lambda x: x[:, 3] & x[:, 7], d=20, budget=1000).rule.formula()
    'x3 AND x7'
    """
    resolved = resolve_target(target, d)
    return run_learner(
        resolved, method, budget=budget, test=test, noise=noise, seed=seed, corrupt=corrupt
    )
