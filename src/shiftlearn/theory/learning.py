"""One run of a registered learner against a target."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from shiftlearn.analysis.scoring import HeldOut, noisy_error
from shiftlearn.core.bits import seeded
from shiftlearn.core.errors import InputError
from shiftlearn.core.limits import require_range
from shiftlearn.functions.base import BooleanFunction
from shiftlearn.io.shifts import ShiftLike, draw_test_distribution
from shiftlearn.io.targets import Target
from shiftlearn.oracles.agnostic import Corrupted
from shiftlearn.oracles.base import Bill, Teacher
from shiftlearn.oracles.learner import Learned, Learner, Problem
from shiftlearn.theory.checks import carry_out
from shiftlearn.theory.methods import make_learner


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
    corrupt: float
    test_error: float  # against the labels, with their noise and corruption
    target_error: float  # the target's own test error

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "target": self.target,
            "method": self.method,
            "noise": self.noise,
            "corrupt": self.corrupt,
            "seed": self.seed,
            "found": self.learned.found,
            "verdict": self.learned.verdict,
            "relevant": [self.rule.names[i] for i in self.rule.reads()],
            "formula": self.rule.formula(),
            "estimated_error": self.learned.estimated_error,
            "interval": list(self.learned.interval),
            "estimated_noise": self.learned.estimated_noise,
            "clean_error": self.clean_error,
            "test_error": self.test_error,
            "constant_error": self.constant_error,
            "labels": self.bill.labels,
            "queries": self.bill.queries,
            "min_tolerance": self.bill.min_tolerance,
            "seconds": self.seconds,
            "details": dict(self.learned.details),
        }


def run_learner(
    target: Target,
    method: str | Learner = "auto",
    *,
    budget: int | None = None,
    test: ShiftLike | None = None,
    noise: float = 0.0,
    seed: int = 0,
    corrupt: float = 0.0,
    audited: bool = True,
) -> LearnResult:
    """`noise` flips each label afresh; a share `corrupt` of the inputs is always labelled wrong.

    Without `audited`, a learner that can do so spends nothing on grading its answer.
    """
    if budget is not None:
        require_range("budget", budget, 1)
    function = target.function
    if not isinstance(method, str | Learner) or isinstance(method, type):
        raise InputError(f"a method is a spec or an instance of a learner, not {method!r}")
    learner = make_learner(method, target.public) if isinstance(method, str) else method
    # A learner may name the test distribution on which its result means something.
    distribution = draw_test_distribution(
        test or getattr(learner, "default_test", "uniform"), function, seed
    )
    labelling = Corrupted(function, corrupt) if corrupt else function
    teacher = Teacher(labelling, noise, seed)
    held_out = HeldOut(function, distribution, seed)
    held_out.warn_if_nearly_constant()
    start = time.perf_counter()
    problem = Problem(function.d, noise, budget, distribution, audited, function.names)
    learned = carry_out(learner.plan(problem, seeded(seed, "learner")), teacher, distribution)
    seconds = time.perf_counter() - start
    rule = learned.function.named(function.names)
    predictions = rule.evaluate(held_out.x)
    labels = labelling.evaluate(held_out.x) if corrupt else held_out.y
    return LearnResult(
        target=target.label,
        method=method if isinstance(method, str) else type(method).__name__,
        noise=noise,
        seed=seed,
        rule=rule,
        learned=learned,
        bill=teacher.bill,
        clean_error=held_out.clean_error(predictions),
        constant_error=held_out.constant_error,
        seconds=seconds,
        corrupt=corrupt,
        test_error=noisy_error(float(np.mean(predictions != labels)), noise),
        target_error=noisy_error(held_out.clean_error(labels), noise),
    )
