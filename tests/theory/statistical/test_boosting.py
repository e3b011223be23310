import numpy as np
import pytest

from shiftlearn.core.bits import cube, signs
from shiftlearn.functions.parity import Parity
from shiftlearn.theory.statistical.access import statistical_oracle
from shiftlearn.theory.statistical.boosting import boost


def majority(x):
    return x.sum(axis=1) > 3


def best_input(oracle):
    return Parity(oracle.d, [int(oracle.correlate(signs).argmax())])


@pytest.mark.parametrize("reuse", [False, True])
@pytest.mark.parametrize("booster", ["smooth", "majority"])
def test_single_inputs_are_boosted_to_their_majority(booster, reuse):
    oracle = statistical_oracle(majority, 7, tolerance=1e-5, adversary="flip")
    boosted = boost(oracle, best_input, error=0.005, booster=booster, advantage=1 / 14, reuse=reuse)
    assert boosted.stop == "reached"
    assert np.array_equal(boosted.function(cube(7)), majority(cube(7)))
    assert boosted.rounds[-1].queries == oracle.bill.queries


def test_it_runs_on_samples():
    oracle = statistical_oracle(lambda x: x[:, :3].sum(axis=1) > 1, 20, tolerance=0.05)
    boosted = boost(oracle, best_input, error=0.1)
    assert boosted.function.reads().tolist() == [0, 1, 2]
    assert oracle.bill.labels > 0


def test_a_learner_with_no_advantage_is_reported():
    assert boost(statistical_oracle("parity:d=4,k=3"), best_input).stop == "no-advantage"
