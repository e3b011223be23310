from itertools import product

import agnostic_instances as instances
import numpy as np
import pytest

from shiftlearn.core.bits import seeded
from shiftlearn.functions.dnf import Dnf
from shiftlearn.oracles.statistical import StatisticalOracle
from shiftlearn.theory.statistical.conjunction_agnostic import ConjunctionAgnostic
from shiftlearn.theory.statistical.l1_regression import chebyshev_degree, regress

HARD = [
    (4, [0, 1, 4], 1 / 4 + 1 / 16),
    (9, [0, 1, 9], 1 / 4 + 1 / 36),
    (16, [0, 1, 16], 1 / 4 + 1 / 64),
    (9, [0, 1, 3, 9], 5 / 14),
    (16, [0, 1, 4, 16], 17 / 52),
]


def oracle_of(instance, adversary="flip"):
    return StatisticalOracle.exact(instance.x, instance.y, instance.weights, adversary=adversary)


@pytest.mark.parametrize("adversary", ["exact", "shrink", "flip", "random"])
@pytest.mark.parametrize(("n", "levels", "optimum"), HARD)
def test_it_succeeds_where_regression_learns_nothing(n, levels, optimum, adversary):
    instance = instances.vanishing_correlations(n, levels)
    plain, _ = regress(oracle_of(instance, "shrink"), list(range(2, 2 * n + 2, 2)), len(levels) - 2)
    assert instance.error(plain) == pytest.approx(0.5)
    learned = ConjunctionAgnostic(greedy=False).fit(oracle_of(instance, adversary))
    assert instance.error(learned) <= optimum + 0.02


@pytest.mark.parametrize("mode", ["practical", "complete"])
@pytest.mark.parametrize(("n", "seed"), [(4, 0), (4, 1), (7, 2), (9, 3)])
def test_random_instances(n, seed, mode):
    rng = seeded(seed)
    for instance in (instances.noisy_clusters(n, rng), instances.matched_moments(n, 1, rng)):
        learned = ConjunctionAgnostic(mode=mode, greedy=False).fit(oracle_of(instance))
        assert instance.error(learned) <= instance.best_conjunction_error() + 0.02


def test_the_optimum_is_that_of_trying_every_conjunction():
    instance = instances.noisy_clusters(5, seeded(0), points=100)
    terms = [[(i, v) for i, v in enumerate(c) if v < 2] for c in product(range(3), repeat=5)]
    least = min(instance.error(Dnf(5, [term])) for term in terms)
    assert instance.best_conjunction_error() == pytest.approx(least)


def test_chebyshev_degrees():
    assert [chebyshev_degree(r, 0.1) for r in (4, 8, 12, 16, 64)] == [3, 5, 6, 6, 12]
    assert [chebyshev_degree(r, 0.01) for r in (4, 8, 12, 16, 64)] == [4, 8, 9, 11, 22]


@pytest.mark.parametrize("p", [0.5, 0.15])
def test_a_noisy_table_gives_the_plain_conjunction(p):
    rng = seeded(0)
    x = (rng.random((3000, 60)) < p).view(np.uint8)
    y = x[:, 3] & (1 - x[:, 40]) ^ (rng.random(3000) < 0.05)
    assert ConjunctionAgnostic().fit_rows(x, y).formula() == "x3 AND NOT x40"


def test_learn_with_noise_and_with_a_budget(cli):
    command = ("learn", "dnf:d=20,terms=1,width=9", "--method", "conjunction-agnostic", "--json")
    found = cli(*command, "--noise", 0.2).json
    assert (found["clean_error"], found["labels"], found["verdict"]) == (0, 0, "consistent")
    for budget in (1, 100):
        assert cli(*command, "--budget", budget).json["queries"] <= budget


def test_a_rule_fitted_to_stand_in_examples_is_graded_on_fresh_ones(cli):
    command = ("learn", "parity:d=30,k=9", "--method", "conjunction-agnostic", "--test", "uniform")
    outcome = cli(*command, "--budget", 1000, "--json")
    assert "stand in" in outcome.err
    assert outcome.json["verdict"] == "none"
    assert outcome.json["labels"] <= 1000


def test_the_complete_search_is_refused_when_out_of_reach(cli):
    outcome = cli("learn", "block-dnf:m=4", "--method", "conjunction-agnostic:mode=complete")
    assert outcome.code == 2
    assert "mode=practical" in outcome.err
