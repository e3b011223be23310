"""Distribution-free learning of block DNFs by statistical queries."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from shiftlearn.core.bits import Rng, signs
from shiftlearn.core.errors import InputError, notice
from shiftlearn.core.limits import require_range
from shiftlearn.core.registry import register
from shiftlearn.functions.base import BooleanFunction
from shiftlearn.functions.block_dnf import blocks
from shiftlearn.functions.parity import constant
from shiftlearn.oracles.answers import require_tolerance
from shiftlearn.oracles.learner import Framework, Plan, Problem
from shiftlearn.oracles.statistical import StatisticalOracle
from shiftlearn.theory.statistical.boosting import Boosted, Booster, Round, boost
from shiftlearn.theory.statistical.conjunction_agnostic import ConjunctionAgnostic
from shiftlearn.theory.statistical.learner import Mode, statistical_plan

STOP_REASONS = {
    "no-advantage": "no block gave a hypothesis that beats chance at this tolerance",
    "tolerance": "the weights became too small for the tolerance",
    "rounds": "it ran out of rounds",
    "budget": "the budget of queries was spent",
}


@register("learner", "block-dnf-sq")
@dataclass(frozen=True, kw_only=True)
class BlockDnfSq:
    """Boosts the best of the constants and of one agnostic conjunction for each block.

    Under any distribution, a term or a constant has an advantage of 1 / (4m - 2) or more.
    """

    framework: ClassVar[Framework] = Framework.SQ
    source: ClassVar[str] = "Claim 8 of the SQ separation"
    default_test: ClassVar[str] = "clustered"

    m: int | None = None
    width: int | None = None
    error: float = 0.005
    booster: Booster = "smooth"
    mode: Mode = "practical"
    rounds: int = 2000
    reuse: bool | None = None
    tolerance: float = 1e-4
    adversary: str = "exact"

    def __post_init__(self) -> None:
        require_tolerance(self.tolerance)
        require_range("error", self.error, 1e-6, 0.5)
        require_range("rounds", self.rounds, 1)

    def plan(self, problem: Problem, rng: Rng) -> Plan:
        self._blocks(problem.d)

        def fit(oracle: StatisticalOracle) -> tuple[BooleanFunction, dict[str, Any]]:
            boosted = self.fit(oracle)
            return boosted.function, {"rounds": len(boosted.rounds), "stop": boosted.stop}

        return statistical_plan(problem, self.tolerance, self.adversary, fit)

    def fit(
        self, oracle: StatisticalOracle, on_round: Callable[[Round], None] | None = None
    ) -> Boosted:
        """Learn from any oracle, at its own tolerance."""
        layout = self._blocks(oracle.d)
        eta = max(1e-4, 0.01 / len(layout))
        if self.mode == "practical":
            learner = ConjunctionAgnostic(eta=eta, degree=1, beam=2, steps=40, greedy=False)
        else:
            learner = ConjunctionAgnostic(eta=eta, mode="complete", greedy=False)

        def weak_learner(view: StatisticalOracle) -> BooleanFunction:
            candidates: list[BooleanFunction] = [constant(view.d, 0), constant(view.d, 1)]
            candidates += [learner.fit(view.on(b)).shifted(b.start, view.d) for b in layout]
            edges = view.correlate(lambda x: signs([h.evaluate(x) for h in candidates]).T)
            return candidates[int(np.argmax(edges))]

        boosted = boost(
            oracle,
            weak_learner,
            error=self.error,
            booster=self.booster,
            advantage=max(1e-3, 1 / (6 * len(layout))),
            rounds=self.rounds,
            reuse=self.reuse,
            on_round=on_round,
        )
        if boosted.stop != "reached":
            notice(
                f"boosting did not reach an error of {self.error:g}: {STOP_REASONS[boosted.stop]}"
            )
        return boosted

    def _blocks(self, d: int) -> list[range]:
        m = round(d ** (1 / 3)) if self.m is None else self.m
        if self.m is None and (m**3 != d or self.width not in (None, m * m)):
            raise InputError(
                f"block-dnf-sq cannot tell how the {d} inputs fall into blocks. "
                "Write block-dnf-sq:m=...,width=..."
            )
        return blocks(m, self.width, d)
