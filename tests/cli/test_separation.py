import numpy as np
import pytest

from shiftlearn.core.bits import cube
from shiftlearn.io.saved import load_function
from shiftlearn.theory.signrank.linear_predictors import best_linear_predictors


def test_a_run_and_what_it_saves(cli, tmp_path):
    found = cli("separation", "--m", 2, "--tolerance", 0.001, "--out", tmp_path, "--json").json
    assert found["error"] <= 0.01
    assert found["min_tolerance"] == 0.001
    assert len(found["curve"]["error"]) == found["rounds"] + 1
    assert 8 <= found["dc_lower"] <= found["dc_upper"] <= 25 < found["queries"]
    checked = cli("signrank", "--verify", tmp_path / "certificate.json", "block-dnf:m=2", "--json")
    assert (checked.json["lower"], checked.json["upper"]) == (found["dc_lower"], found["dc_upper"])
    assert load_function(tmp_path / "rule.json").d == 8
    assert (tmp_path / "separation.png").read_bytes().startswith(b"\x89PNG")


def test_a_coarse_tolerance_fails_openly(cli):
    outcome = cli("separation", "--m", 2, "--tolerance", 0.4)
    assert outcome.code == 0
    assert "did not reach" in outcome.err
    assert "not visible at any size" in outcome.out


@pytest.mark.parametrize(
    ("args", "message"),
    [(("--m", 40), "out of reach"), (("--m", 0), "at least 1"), (("--tolerance", 0), "above 0")],
)
def test_bad_input(cli, args, message):
    outcome = cli("separation", *args)
    assert outcome.code == 2
    assert message in outcome.err


def test_a_parity_of_two_needs_a_kernel_of_degree_two():
    x = cube(4)
    linear, quadratic = best_linear_predictors(x, x[:, 0] ^ x[:, 1], np.full(16, 1 / 16))
    assert linear.error >= 0.25
    assert (quadratic.error, quadratic.features, quadratic.memorises) == (0, 11, False)
