from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shiftlearn.core.bits import cube, seeded
from shiftlearn.core.errors import InputError
from shiftlearn.functions.decision_list import DecisionList, PolynomialThreshold
from shiftlearn.functions.vote import Vote
from shiftlearn.io.saved import load_function, save_function

X = cube(5)


def random_threshold(rng):
    if rng.random() < 0.3:
        return PolynomialThreshold.of_literal(5, int(rng.integers(12)))
    monomials = rng.integers(rng.integers(3, 13), size=(4, 2))
    return PolynomialThreshold(5, monomials, rng.integers(-3, 4, 4), int(rng.integers(-2, 3)))


def random_list(rng):
    parts = [random_threshold(rng) for _ in range(5)]
    return DecisionList(5, parts[:2], parts[2:])


@given(st.integers(0, 9999))
def test_a_vote_of_lists_agrees_with_its_circuit(seed):
    rng = seeded(seed)
    voters = [random_list(rng) for _ in range(3)]
    vote = Vote(5, voters, rng.integers(-2, 4, 3), int(rng.integers(3)))
    for function in (*voters, vote):
        assert np.array_equal(function(X), function.to_netlist().evaluate(X)[:, 0])
    assert np.array_equal(voters[0].shifted(2, 7)(cube(7)), voters[0](cube(7)[:, 2:]))


def test_saving(tmp_path):
    vote = Vote(5, [random_list(seeded(seed)) for seed in range(3)], [1, 2, 2], 3)
    save_function(vote, tmp_path / "rule.json")
    assert np.array_equal(load_function(tmp_path / "rule.json")(X), vote(X))


def test_a_stored_vote_still_loads():
    rule = load_function(Path(__file__).parents[1] / "stored/v1/vote.json")
    x = cube(3)
    assert np.array_equal(rule(x), (1 - x[:, 0]) & (x[:, 1] | x[:, 2]))


def test_formulas():
    false, true, x0, not_x1 = (PolynomialThreshold.of_literal(2, i) for i in (0, 1, 2, 5))
    conjunction = DecisionList(2, [x0, not_x1], [false, false, true])
    assert conjunction.named(["a", "b"]).formula() == "NOT a AND b"
    either = PolynomialThreshold(2, [[2, 1], [2, 5]], [3, -1], 1)
    expected = "IF x0 THEN (3*[x0] - [x0 AND NOT x1] >= 1) ELSE TRUE"
    assert DecisionList(2, [x0], [either, true]).formula() == expected


@pytest.mark.parametrize(
    "make",
    [
        lambda: PolynomialThreshold(2, [[6]], [1], 1),
        lambda: PolynomialThreshold(2, [[2]], [0.5], 1),
        lambda: DecisionList(2, [], []),
        lambda: Vote(3, [PolynomialThreshold.of_literal(2, 2)], [1], 1),
    ],
)
def test_damaged_parts_are_refused(make):
    with pytest.raises(InputError):
        make()
