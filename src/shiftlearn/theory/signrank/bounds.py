"""Sign rank and threshold degree, with certificates."""

from collections.abc import Callable
from typing import Any

from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from shiftlearn.core.atomic import PathLike
from shiftlearn.core.spec import build, parse_spec
from shiftlearn.io.certificates import load_certificate
from shiftlearn.io.targets import TargetLike, resolve_target
from shiftlearn.theory.signrank.sign_rank import DEFAULT_SECONDS, SignRank, bound_sign_rank
from shiftlearn.theory.signrank.specs import MatrixLike, resolve_matrix
from shiftlearn.theory.signrank.threshold_degree import (
    ThresholdDegree,
    and_or,
    find_threshold_degree,
    truth_table,
)
from shiftlearn.theory.signrank.verify.certificate import check_sign_rank
from shiftlearn.theory.signrank.verify.degree import check_threshold_degree


def sign_rank(
    matrix: MatrixLike,
    *,
    points: ArrayLike | None = None,
    time_limit: float = DEFAULT_SECONDS,
    effort: int = 1,
    seed: int = 0,
    on_stage: Callable[[str], None] = lambda stage: None,
) -> SignRank:
    """Certified bounds on the least rank of a real matrix with these signs.

    `matrix` is an array of ±1 or of 0 and 1, a file, a name such as `hadamard:n=16`, or a list of
    functions. The sign rank of a list, on `points` or on every input, is its dimension complexity.
    `effort` multiplies the length of the searches, which stop after `time_limit` seconds.

    >>> sign_rank("identity:n=16")
    SignRank(lower=3, upper=3)
    """
    resolved = resolve_matrix(matrix, points)
    # The products are small: more threads slow them down, and would change the result.
    with threadpool_limits(1):
        return bound_sign_rank(
            resolved, time_limit=time_limit, effort=effort, seed=seed, on_stage=on_stage
        )


def threshold_degree(target: TargetLike, d: int | None = None) -> ThresholdDegree:
    """The least degree of a polynomial that is positive where `target` is true, else negative.

    `target` reads at most 20 inputs, of which at most 10 matter, or is `and-or:m=...,width=...`.

    >>> threshold_degree("parity:d=20,k=4").degree
    4
    """
    return find_threshold_degree(_described(target, d))


def verify_certificate(
    certificate: PathLike | dict[str, Any],
    subject: Any,
    *,
    points: ArrayLike | None = None,
    d: int | None = None,
) -> tuple[int, int]:
    """The interval that a certificate proves for the matrix or function `subject`.

    Raises `ShiftlearnError` with the reason if it proves nothing about it.
    """
    content = certificate if isinstance(certificate, dict) else load_certificate(certificate)
    if is_about_degree(content):
        degree = check_threshold_degree(content, _described(subject, d))
        return degree, degree
    matrix = resolve_matrix(subject, points)
    return check_sign_rank(content, matrix.signs, matrix.plain_family)


def is_about_degree(certificate: dict[str, Any]) -> bool:
    return "function" in certificate


def _described(target: TargetLike, d: int | None) -> dict[str, Any]:
    if isinstance(target, str) and target.partition(":")[0].strip() == "and-or":
        return build(and_or, parse_spec(target))
    return truth_table(resolve_target(target, d).function)
