import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shiftlearn.core.bits import cells, cube, seeded, signs
from shiftlearn.core.errors import InputError
from shiftlearn.distributions.mixture import Mixture
from shiftlearn.distributions.primitives import Product, Slices
from shiftlearn.functions.families import junta
from shiftlearn.oracles.base import Teacher
from shiftlearn.oracles.correlational import CorrelationalQueries, ProductMixture
from shiftlearn.oracles.queries import BudgetSpent

D, NOISE = 6, 0.1


def setting(seed):
    rng = seeded(seed)
    shift = Mixture([Product(p) for p in rng.uniform(0.1, 0.9, (3, D))], rng.uniform(1, 2, 3))
    return junta(d=D, k=3, seed=seed), ProductMixture(shift)


def by_definition(target, mixture, fixed):
    """The true cells and covariances, from the queries' values on every row."""
    x, shift = cube(D), mixture.distribution
    joint = np.stack([part.probability(x) for part in shift.components], axis=1) * shift.weights
    posterior = joint / joint.sum(axis=1, keepdims=True)
    queries = posterior[:, :, None] * (signs(x)[:, None] - mixture.means) * mixture.scale
    assert np.abs(queries).max() <= 1
    weight = shift.probability(x) * (1 - 2 * NOISE) * signs(target(x))
    by_pattern = np.eye(1 << len(fixed))[cells(x[:, fixed])].T * weight
    return by_pattern.sum(axis=1), np.delete(np.tensordot(by_pattern, queries, 1), fixed, axis=2)


@given(st.integers(0, 999), st.lists(st.integers(0, D - 1), unique=True, max_size=4))
def test_the_closed_form_is_the_definition(seed, fixed):
    (target, mixture), fixed = setting(seed), np.array(fixed, dtype=np.int64)
    oracle = CorrelationalQueries(mixture, 1e-3, 10**6, 1).open(Teacher(target, NOISE))
    true_cells, true_covariances = by_definition(target, mixture, fixed)
    assert np.allclose(oracle.cells(fixed).values, true_cells)
    assert np.allclose(oracle.covariances(fixed).values, true_covariances)


@pytest.mark.parametrize("mode", [("sampled", "exact"), ("exact", "flip"), ("exact", "random")])
def test_answers_are_off_but_within_their_bounds(mode):
    (target, mixture), fixed = setting(1), np.array([4, 1])
    request = CorrelationalQueries(mixture, 0.01, 10**6, int(mixture.samples_for(0.01)) + 1, *mode)
    oracle = request.open(teacher := Teacher(target, NOISE))
    answers = oracle.cells(fixed), oracle.covariances(fixed)
    for got, truth in zip(answers, by_definition(target, mixture, fixed), strict=True):
        errors = np.abs(got.values - truth)
        assert (errors <= got.bounds + 1e-12).all() and errors.max() > 1e-4
    assert answers[1].bounds.max() <= 0.01
    assert teacher.bill.queries == 4 + 4 * 3 * 4


def test_the_budget_and_the_kind_of_distribution_are_enforced():
    target, mixture = setting(0)
    with pytest.raises(BudgetSpent):
        CorrelationalQueries(mixture, 0.1, 3, 1).open(Teacher(target)).cells(np.array([0, 1]))
    with pytest.raises(InputError, match="mixture of products"):
        ProductMixture(Slices(4))
