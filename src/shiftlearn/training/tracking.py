"""Watching a training run: its curve, its probes, when it stops, and its result."""

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from shiftlearn.analysis.relevance import find_relevant
from shiftlearn.analysis.scoring import HeldOut, has_converged, noisy_error
from shiftlearn.core.bits import Array, bits_of, seeded, signs
from shiftlearn.core.errors import InputError
from shiftlearn.distributions.primitives import uniform
from shiftlearn.functions.base import BooleanFunction
from shiftlearn.functions.parity import Parity
from shiftlearn.io.shifts import shift_label
from shiftlearn.nets.sgd import Engine
from shiftlearn.training.feeds import draw_shift
from shiftlearn.training.results import TrainResult
from shiftlearn.training.runs import TrainRun, listed

# Labels are ±1, so a healthy loss is near 1. A blow-up can kill every unit and then look finite.
_BLOWN_UP = 1e8


@dataclass
class History:
    """All that a checkpoint holds besides the weights."""

    step: int = 0
    loss_sum: float = 0.0  # since the last evaluation
    seconds: float = 0.0
    diverged: bool = False
    converged_at: int | None = None
    curve: dict[str, list[Any]] = field(default_factory=dict)


class Tracker:
    def __init__(
        self, run: TrainRun, target: BooleanFunction, history: dict[str, Any] | None = None
    ) -> None:
        self.run = run
        self.history = History(**(history or {}))
        self._target = target
        self.held_out = HeldOut(target, draw_shift(run.test, target, run.seed), run.seed)
        self._also = {
            shift_label(test): HeldOut(target, draw_shift(test, target, run.seed), run.seed)
            for test in listed(run.also_test)
        }
        try:
            self._parities = [Parity(target.d, inputs) for inputs in listed(run.probe_fourier)]
        except InputError as error:
            raise InputError(f"in probe_fourier, {error}") from None
        if self._parities:
            self._uniform = HeldOut(target, uniform(target.d), run.seed).x
        if run.probe_weights:
            self._relevant = find_relevant(target, seeded(run.seed, "relevant")).inputs

    @property
    def finished(self) -> bool:
        history = self.history
        stopped = history.converged_at is not None and not self.run.no_stop
        return stopped or history.diverged or history.step >= self.run.steps

    def steps_to_evaluation(self) -> int:
        step, every = self.history.step, self.run.eval_every
        return min(every - step % every, self.run.steps - step)

    def record(self, losses: Array, engine: Engine) -> None:
        """Account for the steps just taken, and evaluate if it is time."""
        history, due = self.history, len(losses) == self.steps_to_evaluation()
        if not (healthy := losses < _BLOWN_UP).all():
            history.step += int(healthy.argmin()) + 1
            history.diverged = True
            return
        history.step += len(losses)
        history.loss_sum += float(losses.sum(dtype=np.float64))
        if due:
            self.evaluate(engine)

    def evaluate(self, engine: Engine) -> None:
        history, curve = self.history, self.history.curve
        scores = engine.scores(self.held_out.x)
        if not np.isfinite(scores).all() and curve:
            history.diverged = True
            return
        error = self.held_out.clean_error(bits_of(scores))
        loss = history.loss_sum / (history.step - curve["step"][-1]) if curve else None
        point = {"step": history.step, "loss": loss, "clean_error": error} | self._probes(engine)
        for column, value in point.items():
            curve.setdefault(column, []).append(value)
        history.loss_sum = 0.0
        if history.converged_at is None and has_converged(error, self.run.noise):
            history.converged_at = history.step

    def result(self, engine: Engine) -> TrainResult:
        run, history, settings = self.run, self.history, self.run.settings()
        error = history.curve["clean_error"][-1]
        samples = history.step * run.batch
        return TrainResult(
            **{key: settings[key] for key in ("target", "shift", "noise", "seed", "engine")},
            steps=history.step,
            samples=min(samples, run.train_size or samples),
            clean_error=error,
            test_error=noisy_error(error, run.noise),
            constant_error=self.held_out.constant_error,
            converged=has_converged(error, run.noise) and not history.diverged,
            converged_at=history.converged_at,
            diverged=history.diverged,
            seconds=history.seconds,
            settings=settings | {"d": self._target.d},
            curve=history.curve,
            network=None if history.diverged else engine.function().named(self._target.names),
        )

    def saved_history(self) -> dict[str, Any]:
        return asdict(self.history)

    def _probes(self, engine: Engine) -> dict[str, float]:
        probes = {
            f"clean_error[{label}]": rows.clean_error(bits_of(engine.scores(rows.x)))
            for label, rows in self._also.items()
        }
        if self.run.probe_weights:
            squares = np.square(engine.state().parameters[0], dtype=np.float64).sum(axis=0)
            probes["relevant_weight"] = float(squares[self._relevant].sum() / (squares.sum() or 1))
        if self._parities:
            scores = engine.scores(self._uniform)
            for parity in self._parities:
                name = f"fourier[{','.join(map(str, parity.inputs))}]"
                probes[name] = float(np.mean(scores * signs(parity.evaluate(self._uniform))))
        return probes
