"""Fitting a rule to users' tables, designed or not."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from shiftlearn.blackbox.design.bookkeeping import recover
from shiftlearn.blackbox.design.layout import Batch
from shiftlearn.blackbox.fit.findings import Fitter, learn_from
from shiftlearn.blackbox.fit.methods import BatchMethod
from shiftlearn.blackbox.fit.stages.problem import Fitted
from shiftlearn.core import registry
from shiftlearn.core.bits import Array, Bits, Rng, seeded
from shiftlearn.core.dataset import Dataset
from shiftlearn.core.errors import InputError, notice
from shiftlearn.core.limits import require_memory, require_noise
from shiftlearn.core.spec import build, parse_spec
from shiftlearn.functions.base import BooleanFunction
from shiftlearn.oracles.learner import Framework, Learned

_MOST_DROPPED = 0.2
_SLOW_BITS = 3e8


@dataclass(frozen=True)
class FitResult:
    """A rule, with what rows that played no part in fitting say about it."""

    rule: BooleanFunction
    method: str
    learned: Learned
    labels: int
    coding: tuple[str, ...] = ()  # how the table's words were read as bits

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        learned = self.learned
        return {
            "found": learned.found,
            "verdict": learned.verdict,
            "method": self.method,
            "relevant": [self.rule.names[i] for i in self.rule.reads()],
            "formula": self.rule.formula(),
            "estimated_error": learned.estimated_error,
            "interval": list(learned.interval),
            "estimated_noise": learned.estimated_noise,
            "labels": self.labels,
            "coding": list(self.coding),
            "details": dict(learned.details),
        }


def fitter_for(method: str) -> tuple[Fitter, str]:
    """The way in which a method fits rows, and the design whose budgets suit it."""
    spec = parse_spec(method)
    learner = build(registry.find("learner", spec.name), spec)
    if isinstance(learner, BatchMethod):
        return learner.fit, learner.name
    if learner.framework is not Framework.SQ or not hasattr(learner, "fit_rows"):
        raise InputError(
            f"--method {method} chooses its own data, so it cannot fit a table. Run it with "
            "'shiftlearn learn', or fit with auto, parity, fourier or conjunction-agnostic."
        )

    def fit_rows(batch: Batch, y: Bits, rng: Rng) -> Fitted:
        return Fitted(learner.fit_rows(batch.x, y), method)

    return fit_rows, "auto"


def fit_dataset(data: Dataset, method: str, noise: float | None, seed: int) -> FitResult:
    fitter, kind = fitter_for(method)
    if noise is not None:
        require_noise(noise)
    rng, names = seeded(seed, "fit"), data.names
    x, y, labelled = data.x, data.bits, data.labelled
    if not labelled.any():
        raise InputError(f"{data.source} has no labels. Fill them in, or run 'shiftlearn label'.")
    require_memory(4 * x.size, f"fitting {len(x):,} rows of {len(names):,} inputs")
    if x.size > _SLOW_BITS:
        notice(f"fitting {len(x):,} rows of {len(names):,} inputs takes a minute or two")
    _report_missing_labels(x, labelled, names)
    recovered = recover(data, labelled & _complete(data))
    if method == "auto" and recovered.methods == {"parity"}:
        method = "parity"
        fitter, kind = fitter_for(method)
    batch = Batch(x[recovered.order], recovered.roles, recovered.places)
    learned = learn_from(batch, y[recovered.order], fitter, rng, names, method=kind, noise=noise)
    return FitResult(learned.function, method, learned, len(batch.x), data.coding)


def _complete(data: Dataset) -> Array:
    """The rows to keep, given that some have empty input cells."""
    labelled = data.labelled
    gaps = np.zeros_like(labelled) if data.missing is None else data.missing.any(axis=1)
    count = int((gaps & labelled).sum())
    if count > _MOST_DROPPED * labelled.sum():
        notice(
            f"{count:,} rows have an input with no value. They are too many to leave out, so "
            "such cells count as 0, in the rule and in its error."
        )
        return np.ones_like(gaps)
    if count:
        notice(f"{count:,} rows have an input with no value, and are left out")
    return np.asarray(~gaps)


def _report_missing_labels(x: Bits, labelled: Array, names: Sequence[str]) -> None:
    """A crash that follows a flag is a finding, and hides that flag's part in the rule."""
    if labelled.all():
        return
    lost = int((~labelled).sum())
    notice(f"{lost:,} of {len(x):,} rows have no label, and are left out")
    on, rate = x.mean(axis=0), lost / len(x)
    spread = np.sqrt(on * (1 - on) * (1 - rate) / lost + 1e-12)
    z = (x[~labelled].mean(axis=0) - on) / spread
    suspects = [i for i in np.argsort(-np.abs(z))[:5] if abs(z[i]) > 5 and lost >= 10]
    if suspects:
        flags = ", ".join(f"{names[i]} = {int(z[i] > 0)}" for i in suspects)
        notice(
            f"missing labels follow {flags}. The rule and its bound say nothing about the "
            "configurations that give no label."
        )
