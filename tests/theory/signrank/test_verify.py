"""Each forgery is sealed again, so that the proof must fail and not just the checksum."""

import ast
import copy
from functools import cache
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shiftlearn.theory.signrank import verify
from shiftlearn.theory.signrank.bounds import sign_rank, threshold_degree, verify_certificate
from shiftlearn.theory.signrank.sign_rank import sealed
from shiftlearn.theory.signrank.specs import resolve_matrix
from shiftlearn.theory.signrank.verify.reading import CertificateRejected

SMALL = "razborov-sherstov:m=2,width=3"
METHODS = [
    *((SMALL, name) for name in ("shattering", "forster", "sign-changes", "factorisation")),
    *(("block-dnf:m=3", name) for name in ("block-shattering", "pattern-matrix")),
    *(("block-dnf:m=3", name) for name in ("tensor-features", "block-polynomials")),
    ("razborov-sherstov:m=3,width=49152", "pattern-matrix"),
]


@cache
def genuine(spec):
    if spec.startswith("and-or"):
        return threshold_degree(spec).certificate
    # As bare entries, so that the constructions leave the searches something to find.
    return sign_rank(resolve_matrix(spec).signs if spec == SMALL else spec).certificate


def forged(spec, change):
    content = copy.deepcopy(genuine(spec))
    del content["checksum"]
    change(content)
    return sealed(content)


def claim(content, method):
    return next(bound for bound in content["bounds"] if bound["method"] == method)


@pytest.mark.parametrize(("spec", "method"), METHODS)
def test_no_witness_proves_one_more_than_it_claims(spec, method):
    def tighten(content):
        bound = claim(content, method)
        bound["value"] += 1 if bound["side"] == "lower" else -1

    with pytest.raises(CertificateRejected, match=f"bound by {method} fails"):
        verify_certificate(forged(spec, tighten), spec)


@pytest.mark.parametrize(
    ("spec", "method", "key", "change"),
    [
        (SMALL, "shattering", "indices", lambda v: list(range(len(v)))),
        (SMALL, "forster", "rows", lambda v: v + v),
        (SMALL, "sign-changes", "order", lambda v: v[:5]),
        (SMALL, "sign-changes", "order", sorted),
        (SMALL, "factorisation", "rows", lambda v: [[-e for e in v[0]], *v[1:]]),
        (SMALL, "factorisation", "rows", lambda v: [[0] * len(v[0]), *v[1:]]),
        (SMALL, "factorisation", "rows", lambda v: [[e << 64 for e in v[-1]], *v[1:]]),
        ("block-dnf:m=3", "pattern-matrix", "k", lambda v: v + 1),
        ("block-dnf:m=3", "pattern-matrix", "phi", lambda v: [-v[0], *v[1:]]),
        ("block-dnf:m=3", "block-polynomials", "values", lambda v: [1] + [0] * 9),
    ],
)
def test_a_changed_witness_fails(spec, method, key, change):
    def edit(content):
        witness = claim(content, method)["witness"]
        witness[key] = change(witness[key])

    with pytest.raises(CertificateRejected, match=method):
        verify_certificate(forged(spec, edit), spec)


@pytest.mark.parametrize(
    "change",
    [
        lambda c: c.update(degree=2),
        lambda c: c.update(degree=4),
        lambda c: c["measure"].pop(),
        lambda c: c["measure"].clear(),
        lambda c: c["polynomial"].pop(),
    ],
)
def test_a_changed_degree_certificate_fails(change):
    with pytest.raises(CertificateRejected, match=r"measure|polynomial"):
        verify_certificate(forged("and-or:m=3,width=4", change), "and-or:m=3,width=4")


def test_a_family_cannot_be_claimed_for_other_entries():
    certificate = sign_rank(SMALL).certificate
    signs = resolve_matrix(SMALL).signs
    assert verify_certificate(certificate, signs) == (6, 6)
    unhashed = {**certificate, "matrix": {"family": certificate["matrix"]["family"]}}
    signs[5, 5] *= -1
    for subject in (signs, "razborov-sherstov:m=3,width=2", "razborov-sherstov:m=3"):
        for content in (certificate, unhashed):
            with pytest.raises(CertificateRejected, match="another matrix"):
                verify_certificate(content, subject)


@given(st.sampled_from([SMALL, "block-dnf:m=3", "and-or:m=3,width=4"]), st.data())
def test_any_edit_is_rejected_without_a_crash(spec, data):
    place = content = copy.deepcopy(genuine(spec))
    while True:
        key = data.draw(
            st.sampled_from(list(place) if isinstance(place, dict) else range(len(place)))
        )
        if not (place[key] and isinstance(place[key], dict | list)) or not data.draw(
            st.integers(0, 5)
        ):
            break
        place = place[key]
    place[key] = data.draw(st.sampled_from([None, -7777, 10**400, 1.5, "x", [[]], {}]))
    with pytest.raises(CertificateRejected):
        verify_certificate(content, spec)


def test_the_verifier_shares_no_code_with_the_searches():
    for path in Path(verify.__file__).parent.glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("shiftlearn"):
                assert node.module.startswith(
                    ("shiftlearn.theory.signrank.verify", "shiftlearn.core.errors")
                )
