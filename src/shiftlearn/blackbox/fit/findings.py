"""Fit on some labelled rows, audit on the others, and say what was found."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from shiftlearn.analysis.audit import Assessment, assess
from shiftlearn.blackbox.design.batches import useful_budget
from shiftlearn.blackbox.design.layout import Batch, Role
from shiftlearn.blackbox.fit.evidence import evidence_for, twins_of
from shiftlearn.blackbox.fit.formulas.candidate import label_bits
from shiftlearn.blackbox.fit.stages.problem import Fitted
from shiftlearn.core.bits import Array, Bits, Rng
from shiftlearn.functions.base import BooleanFunction
from shiftlearn.functions.parity import constant
from shiftlearn.oracles.learner import Learned

_LEAST_AUDITED = 16
_SMALL_AUDIT = 100
_CONVINCING_BITS = 30


class Fitter(Protocol):
    @property
    def name(self) -> str: ...

    def fit(self, batch: Batch, y: Bits, rng: Rng) -> Fitted: ...


def learn_from(
    batch: Batch,
    y: Bits,
    fitter: Fitter,
    rng: Rng,
    names: Sequence[str],
    noise: float | None = None,
) -> Learned:
    """Rows that come with no audit rows of their own have some set aside at random."""
    audit, fitting = _split(batch, rng)
    rows, labels = batch.take(fitting), y[fitting]
    fitted = fitter.fit(rows, labels, rng)
    x_audit, y_audit = batch.x[audit[:, 0]], y[audit]
    rule, model, readable = fitted.rule, fitted.model, fitted.readable
    convincing = (
        fitted.is_formula
        and len(labels) > 0
        and _bits_saved(rule, rows.x, labels) > _CONVINCING_BITS
    )
    result = assess(rule.evaluate(x_audit), y_audit, noise, convincing)
    verdict = "too-few-positives" if y.min() == y.max() else result.verdict
    if verdict == "none" and not (convincing and result.rows < _SMALL_AUDIT):
        # A rule that failed its audit is not offered, unless the audit was too small to tell.
        rule = constant(rule.d, int(2 * int(labels.sum()) > len(labels)))
        model, readable = "constant", None
        result = assess(rule.evaluate(x_audit), y_audit, noise)
    details: dict[str, Any] = {
        "model": model,
        "rows_fitted": len(fitting),
        "rows_audited": result.rows,
        "positive_rate": float(y.mean()),
        "precision": result.precision,
        "recall": result.recall,
        "noise_if_false": result.noise_by_answer[0],
        "noise_if_true": result.noise_by_answer[1],
        "evidence": [],
        "hints": [names[i] for i in fitted.hints],
        "readable": None,
    }
    if len(inputs := rule.reads()):
        twins = twins_of(batch.x, inputs)
        for entry in evidence_for(rule, rows.x, labels, fitted.is_formula):
            same = [names[i] for i in twins.get(entry["input"], [])]
            details["evidence"].append({**entry, "input": names[entry["input"]], "same_as": same})
    if readable is not None:
        error = assess(readable.evaluate(x_audit), y_audit, noise).error
        details["readable"] = {"formula": readable.named(names).formula(), "estimated_error": error}
    if reason := _reason(verdict, result, y, useful_budget(fitter.name, rule.d), model):
        details["reason"] = reason
    return Learned(rule.named(names), verdict, result.error, result.interval, result.noise, details)


def _bits_saved(rule: BooleanFunction, x: Bits, y: Bits) -> float:
    """How much shorter the labels are with the rule than without, after naming its inputs."""
    answers = rule.evaluate(x)
    sides = (y[answers == answer] for answer in (0, 1))
    with_rule = sum(label_bits(int(side.sum()), len(side)) for side in sides)
    naming = min(2 * rule.d, 12 * len(rule.reads()))
    return label_bits(int(y.sum()), len(y)) - with_rule - naming


def _split(batch: Batch, rng: Rng) -> tuple[Array, Array]:
    """The audit rows, with a column for each labelling, and the rows to fit on."""
    marked = np.flatnonzero(batch.roles == Role.AUDIT)
    if len(marked):
        marked = marked[np.lexsort(batch.places[marked].T[::-1])]
        twice = (batch.places[marked[1:], :2] == batch.places[marked[:-1], :2]).all(axis=1)
        pairs = np.column_stack([marked[:-1][twice], marked[1:][twice]])
        enough = len(pairs) >= min(_LEAST_AUDITED, len(marked) / 4)
        singles = marked[np.concatenate([[True], ~twice])][:, None]
        return pairs if enough else singles, np.flatnonzero(batch.roles != Role.AUDIT)
    n, free = len(batch.x), np.flatnonzero(batch.roles != Role.WALK)
    size = min(max(n // 12, min(n // 5, 200)), 20_000, len(free))
    held = rng.permutation(free)[:size]
    return held[:, None], np.setdiff1d(np.arange(n), held)


def _reason(verdict: str, result: Assessment, y: Bits, useful: int, model: str) -> str | None:
    around = "Design a batch --around a configuration that gives it."
    if y.min() == y.max():
        return (
            f"every label is {y[0]}, so there is nothing to explain. Check that the labels can be "
            f"{1 - y[0]} at all. {around}"
        )
    if verdict == "too-few-positives":
        rare = int(y.mean() < 0.5)
        aim = "find" if model == "constant" else "confirm"
        count = int((y == rare).sum())
        return (
            f"label {rare} is on {count:,} of {len(y):,} rows, and too rare on the audit rows, "
            f"beyond what noise gives, to {aim} a rule. {around} If those should be enough, check "
            "that the labels still line up with their rows."
        )
    if result.flaky:
        return (
            "label 1 is concentrated where the rule holds, yet is not the usual label even there. "
            "The bound needs noise below one half, so go by precision and recall."
        )
    if verdict != "none":
        return None
    if model != "constant":
        return (
            f"{result.rows} audit rows are too few to confirm this guess. Add labels with --top-up."
        )
    if len(y) < useful:
        return (
            f"{len(y):,} labels are too few to find and confirm a rule on this many inputs. "
            f"Give it a budget of {useful:,} or more."
        )
    return (
        f"no rule beat a constant on the {result.rows:,} audit rows. The labels may be noise, or "
        "the rule may need more labels."
    )
