import numpy as np
import pytest
from scipy.linalg import hadamard

import shiftlearn as sl
from shiftlearn.core.bits import cube
from shiftlearn.io.targets import resolve_any_target


def function(spec):
    return resolve_any_target(spec).function


def test_a_staircase_adds_one_sign_a_term():
    x = cube(4)
    s = 1.0 - 2 * x
    stairs = function("staircase:d=4,k=3")
    assert np.array_equal(stairs(x), s[:, 0] + s[:, 0] * s[:, 1] + s[:, :3].prod(axis=1))
    assert stairs.formula() == "x0 + x0*x1 + x0*x1*x2"
    assert function("staircase:d=9,k=5,step=2").formula() == "x0*x1 + x0*x1*x2*x3 + x0*x1*x2*x3*x4"
    assert np.array_equal(function("monomial:d=4,k=3")(x), s[:, :3].prod(axis=1))


def test_a_random_polynomial_has_its_terms_and_variance_one():
    values = function("polynomial:d=8,terms=6,degree=3,seed=2")(cube(8))
    spectrum = hadamard(256) @ values / 256
    assert values.var() == pytest.approx(1)
    degrees = [int(i).bit_count() for i in np.flatnonzero(np.abs(spectrum) > 1e-9)]
    assert len(degrees) == 6 and 1 <= min(degrees) <= max(degrees) <= 3


def test_more_terms_than_exist_are_refused():
    with pytest.raises(sl.InputError, match="terms must be between 1 and 6"):
        function("polynomial:d=3,terms=7,degree=2")


def test_a_polynomial_is_saved_and_loaded(tmp_path):
    original = function("polynomial:d=8,terms=6,degree=3")
    sl.save(original, tmp_path / "p.json")
    assert np.array_equal(function(tmp_path / "p.json")(cube(8)), original(cube(8)))


def test_work_on_bits_refuses_a_target_that_gives_numbers():
    with pytest.raises(sl.InputError, match="gives numbers"):
        sl.learn("staircase:d=4,k=3")
