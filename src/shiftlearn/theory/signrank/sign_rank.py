"""Bound a sign rank from both sides, and check the result."""

import hashlib
import json
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np

from shiftlearn.core.bits import Array, seeded
from shiftlearn.core.limits import require_range
from shiftlearn.core.results import Result
from shiftlearn.theory.signrank.block_bounds import family_bounds
from shiftlearn.theory.signrank.core import Core
from shiftlearn.theory.signrank.effort import Bound, Deadline
from shiftlearn.theory.signrank.factorisation import factorisation_bound
from shiftlearn.theory.signrank.forster import forster_bound
from shiftlearn.theory.signrank.matrices import SignMatrix
from shiftlearn.theory.signrank.shattering import shattering_bound
from shiftlearn.theory.signrank.sign_changes import sign_changes_bound
from shiftlearn.theory.signrank.verify.certificate import check_sign_rank

DEFAULT_SECONDS = 20.0


@dataclass(frozen=True, repr=False)
class SignRank(Result):
    """An interval that holds the sign rank. Its certificate has passed the verifier."""

    shown = ("lower", "upper")

    lower: int
    upper: int
    bounds: tuple[Bound, ...]
    certificate: dict[str, Any] = field(repr=False)
    timed_out: bool
    seconds: float
    certified: bool = True


def bound_sign_rank(
    matrix: SignMatrix,
    *,
    time_limit: float = DEFAULT_SECONDS,
    effort: int = 1,
    seed: int = 0,
    on_stage: Callable[[str], None] = lambda stage: None,
) -> SignRank:
    require_range("the time limit", time_limit, 0)
    require_range("effort", effort, 1, 10_000)
    if matrix.signs is not None:
        _compile_kernels()
    start, deadline, rng = time.perf_counter(), Deadline(time_limit), seeded(seed, "sign-rank")
    bounds: list[Bound] = []
    described: dict[str, Any] = {}

    def lower() -> int:
        return max((b.value for b in bounds if b.side == "lower"), default=1)

    def upper() -> int:
        return min(b.value for b in bounds if b.side == "upper")

    if matrix.family:
        on_stage("constructions")
        bounds += family_bounds(
            matrix.family, deadline.share(0.2 if matrix.signs is not None else 1)
        )
        described["family"] = matrix.plain_family
    if matrix.signs is not None:
        described |= {"shape": list(matrix.signs.shape), "sha256": _fingerprint(matrix.signs)}
        core = Core(matrix.signs)
        on_stage("Forster's bound")
        bounds.append(forster_bound(core, rng, deadline.share(0.8)))
        on_stage("sign changes")
        bounds.append(sign_changes_bound(core, lower(), effort, rng, deadline.share(0.25)))
        on_stage("shattering")
        bounds.append(shattering_bound(core, upper(), effort, rng, deadline.share(0.3)))
        on_stage("factorisation")
        if factors := factorisation_bound(core, lower(), upper(), effort, rng, deadline):
            bounds.append(factors)
    on_stage("checking")
    bounds.sort(key=lambda bound: (bound.side, bound.value))
    claims = [dict(vars(bound)) for bound in bounds]
    certificate = sealed(
        {"matrix": described, "lower": lower(), "upper": upper(), "bounds": claims}
    )
    check_sign_rank(certificate, matrix.signs, matrix.plain_family)
    seconds = time.perf_counter() - start
    timed_out = deadline.was_met and lower() < upper()
    return SignRank(lower(), upper(), tuple(bounds), certificate, timed_out, seconds)


@cache
def _compile_kernels() -> None:
    """On a tiny matrix, so that compiling does not use up the time limit."""
    core = Core(np.array([[1, 1, 1], [-1, 1, 1], [1, -1, 1], [1, 1, -1]], dtype=np.int8))
    sign_changes_bound(core, 1, 1, seeded(0), Deadline(math.inf))
    shattering_bound(core, 2, 1, seeded(0), Deadline(math.inf))


def sealed(content: dict[str, Any]) -> dict[str, Any]:
    """Add a checksum, so that even an edit that leaves the proof valid is noticed."""
    text = json.dumps(content, sort_keys=True)
    return {**content, "checksum": hashlib.sha256(text.encode()).hexdigest()}


def _fingerprint(signs: Array) -> str:
    return hashlib.sha256(np.packbits(signs > 0).tobytes()).hexdigest()
