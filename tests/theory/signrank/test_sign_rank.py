import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from shiftlearn.core.bits import cube, seeded
from shiftlearn.functions.parity import Parity
from shiftlearn.theory.signrank.bounds import sign_rank, verify_certificate
from shiftlearn.theory.signrank.specs import resolve_matrix


@pytest.mark.parametrize(
    ("spec", "forster", "lower", "upper"),
    [
        ("identity:n=16", 1.1429, 3, 3),
        ("greater-than:n=16", 1.5683, 2, 2),
        ("hadamard:n=4", 2, 3, 3),
        ("hadamard:n=16", 4, 5, 7),
        pytest.param("hadamard:n=64", 8, 8, 24, marks=pytest.mark.slow),
        ("razborov-sherstov:m=1,width=4", 1.4066, 5, 5),
        ("razborov-sherstov:m=2,width=2", 1.3448, 4, 4),
        ("razborov-sherstov:m=2,width=3", 1.7538, 6, 6),
        ("razborov-sherstov:m=3,width=2", 1.1445, 5, 5),
        pytest.param("razborov-sherstov:m=2,width=4", 1.8927, 8, 9, marks=pytest.mark.slow),
    ],
)
def test_known_matrices_from_their_shuffled_entries(spec, forster, lower, upper):
    signs, rng = resolve_matrix(spec).signs, seeded(0)
    assert np.sqrt(signs.size) / np.linalg.norm(signs, 2) == pytest.approx(forster, abs=1e-4)
    result = sign_rank(rng.permutation(rng.permutation(signs), axis=1), time_limit=600)
    assert lower <= result.lower <= result.upper <= upper
    (found,) = (bound.value for bound in result.bounds if bound.method == "forster")
    assert found >= forster


@given(
    arrays(np.int8, array_shapes(min_dims=2, max_dims=2, max_side=7), elements=st.integers(0, 1))
)
def test_the_interval_is_never_empty(bits):
    result = sign_rank(bits)
    assert 1 <= result.lower <= result.upper <= np.linalg.matrix_rank(2 * bits - 1)
    assert verify_certificate(result.certificate, 2 * bits - 1) == (result.lower, result.upper)


@settings(max_examples=20)
@given(st.integers(1, 5), st.integers(1, 40), st.integers(1, 14), st.integers(0, 999))
def test_a_planted_rank_is_never_exceeded_from_below(rank, rows, columns, seed):
    rng = seeded(seed)
    signs = np.sign(rng.normal(size=(rows, rank)) @ rng.normal(size=(rank, columns)))
    assert sign_rank(signs).lower <= rank


def test_a_class_of_functions():
    parities = [Parity(50, np.flatnonzero(row) * 7) for row in cube(2)]
    assert (sign_rank(parities).lower, sign_rank(parities).upper) == (3, 3)
    assert sign_rank(parities, points=np.zeros((3, 50))).upper == 1


def test_no_time_at_all_still_gives_certified_bounds():
    result = sign_rank("random:n=300", time_limit=0)
    assert result.timed_out
    assert verify_certificate(result.certificate, "random:n=300") == (result.lower, result.upper)
    assert 1 < result.lower < result.upper < 300
