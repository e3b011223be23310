"""One run of a registered learner against a target."""

import time
from dataclasses import dataclass
from typing import Any

from shiftlearn.bits import seeded
from shiftlearn.experiments.scoring import HeldOut, draw_test_distribution, noisy_error
from shiftlearn.formats.shifts import ShiftLike
from shiftlearn.formats.targets import Target
from shiftlearn.functions.base import BooleanFunction
from shiftlearn.learners.base import Learned, Problem
from shiftlearn.learners.registry import make_learner
from shiftlearn.limits import require_range
from shiftlearn.oracles.base import Bill, Teacher


@dataclass(frozen=True)
class LearnResult:
    target: str
    method: str
    noise: float
    seed: int
    rule: BooleanFunction
    learned: Learned
    bill: Bill
    clean_error: float
    constant_error: float
    seconds: float

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "target": self.target,
            "method": self.method,
            "noise": self.noise,
            "seed": self.seed,
            "found": self.learned.found,
            "verdict": self.learned.verdict,
            "relevant": [self.rule.names[i] for i in self.rule.reads()],
            "formula": self.rule.formula(),
            "estimated_error": self.learned.estimated_error,
            "interval": list(self.learned.interval),
            "estimated_noise": self.learned.estimated_noise,
            "clean_error": self.clean_error,
            "test_error": noisy_error(self.clean_error, self.noise),
            "constant_error": self.constant_error,
            "labels": self.bill.labels,
            "queries": self.bill.queries,
            "min_tolerance": self.bill.min_tolerance,
            "seconds": self.seconds,
            "details": dict(self.learned.details),
        }


def run_learner(
    target: Target,
    method: str = "auto",
    *,
    budget: int | None = None,
    test: ShiftLike | None = None,
    noise: float = 0.0,
    seed: int = 0,
) -> LearnResult:
    if budget is not None:
        require_range("budget", budget, 1)
    function = target.function
    learner = make_learner(method, target.public)
    # A learner may name the test distribution on which its result means something.
    distribution = draw_test_distribution(
        test or getattr(learner, "default_test", "uniform"), function, seed
    )
    teacher = Teacher(function, noise, seed)
    held_out = HeldOut(function, distribution, seed)
    held_out.warn_if_nearly_constant()
    start = time.perf_counter()
    plan = learner.plan(Problem(function.d, noise, budget, distribution), seeded(seed, "learner"))
    learned = plan.finish(plan.request.open(teacher))
    seconds = time.perf_counter() - start
    rule = learned.function.named(function.names)
    return LearnResult(
        target=target.label,
        method=method,
        noise=noise,
        seed=seed,
        rule=rule,
        learned=learned,
        bill=teacher.bill,
        clean_error=held_out.clean_error(rule.evaluate(held_out.x)),
        constant_error=held_out.constant_error,
        seconds=seconds,
    )
