"""Checking a sign-rank certificate against a matrix."""

import hashlib
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shiftlearn.theory.signrank.verify import families, listed
from shiftlearn.theory.signrank.verify.reading import CertificateRejected, checking, demand, whole

_Check = Callable[[Any, int, Any], None]

_ON_ENTRIES: dict[tuple[str, str], _Check] = {
    ("lower", "shattering"): listed.shattering,
    ("lower", "forster"): listed.forster,
    ("upper", "sign-changes"): listed.sign_changes,
    ("upper", "factorisation"): listed.factorisation,
}
_ON_FAMILIES: dict[tuple[str, str], _Check] = {
    ("lower", "block-shattering"): families.block_shattering,
    ("lower", "pattern-matrix"): families.pattern_matrix,
    ("upper", "tensor-features"): families.tensor_features,
    ("upper", "block-polynomials"): families.block_polynomials,
}
_ANOTHER = "it is for another matrix"


def check_sign_rank(
    certificate: Any, signs: NDArray[Any] | None, family: dict[str, Any] | None
) -> tuple[int, int]:
    """The interval that the certificate proves for these signs, or for this unlisted family."""
    with checking(certificate):
        named = _check_subject(certificate["matrix"], signs, family)
        proved: dict[str, list[int]] = {"lower": [], "upper": []}
        for claim in certificate["bounds"]:
            side, method, value = claim["side"], claim["method"], whole(claim["value"], 1)
            on_entries = (side, method) in _ON_ENTRIES
            check = (_ON_ENTRIES | _ON_FAMILIES)[side, method]
            subject = signs if on_entries else named
            demand(subject is not None, f"{method} does not apply to this matrix")
            try:
                check(subject, value, claim["witness"])
            except CertificateRejected as error:
                reason = f"its {side} bound by {method} fails: {error.reason}"
                raise CertificateRejected(reason) from None
            proved[side].append(value)
        lower, upper = max(proved["lower"]), min(proved["upper"])
        demand(
            (certificate["lower"], certificate["upper"]) == (lower, upper),
            f"it does not state the interval that its witnesses prove, [{lower}, {upper}]",
        )
    return lower, upper


def _check_subject(
    described: Any, signs: NDArray[Any] | None, family: dict[str, Any] | None
) -> dict[str, Any] | None:
    """The family to which the matrix belongs, if the certificate rightly names one."""
    named: dict[str, Any] | None = described.get("family")
    if signs is None:
        demand(named == family, _ANOTHER)
        return family
    if named is not None:
        demand(families.has_entries(named, signs), _ANOTHER)
    if named is None or "sha256" in described:
        digest = hashlib.sha256(np.packbits((signs == 1).ravel()).tobytes()).hexdigest()
        demand(described["shape"] == list(signs.shape) and described["sha256"] == digest, _ANOTHER)
    return named
