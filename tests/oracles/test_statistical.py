import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shiftlearn.core.bits import cube, seeded, signs
from shiftlearn.core.errors import InputError
from shiftlearn.oracles.answers import ADVERSARIES
from shiftlearn.oracles.queries import BudgetSpent
from shiftlearn.theory.statistical.access import StatisticalOracle, statistical_oracle


def joint(seed, **options):
    """Rows that repeat, with labels that are no function of them."""
    rng = seeded(seed)
    x, y, weights = rng.integers(2, size=(60, 4)), rng.integers(2, size=60), rng.random(60)
    weights /= weights.sum()
    return x, y, weights, StatisticalOracle.exact(x, y, weights, **options)


@given(st.integers(0, 999), st.sampled_from(sorted(ADVERSARIES)), st.floats(1e-6, 0.5))
def test_every_answer_is_within_the_tolerance_and_billed(seed, adversary, tolerance):
    x, y, weights, oracle = joint(seed, adversary=adversary, tolerance=tolerance)
    answers = oracle.ask(lambda x, y: signs(x) * (y[:, None] - 0.25))
    truth = weights @ (signs(x) * (y[:, None] - 0.25))
    assert np.abs(answers - truth).max() <= tolerance + 1e-12
    assert (oracle.bill.queries, oracle.bill.min_tolerance) == (4, tolerance)


@pytest.mark.parametrize(
    ("adversary", "expected"),
    [
        ("flip", [0.4, -0.4, -0.07]),
        ("shrink", [0.4, -0.4, 0]),
        ("inflate", [0.6, -0.6, 0.13]),
    ],
)
def test_what_the_adversaries_do(adversary, expected):
    oracle = StatisticalOracle.exact([[0]], [0], adversary=adversary, tolerance=0.1)
    assert oracle.correlate(lambda x: [[0.5, -0.5, 0.03]]) == pytest.approx(expected)


def test_a_users_adversary_is_held_to_the_tolerance():
    *_, oracle = joint(0, adversary=lambda values, tolerance, rng: values + tolerance)
    assert oracle.ask(lambda x, y: 0, tolerance=0.25) == 0.25
    *_, oracle = joint(0, adversary=lambda values, tolerance, rng: values + 2 * tolerance)
    with pytest.raises(InputError, match="past the tolerance"):
        oracle.ask(lambda x, y: 0)


@given(st.integers(0, 999))
def test_views_are_rewritten_queries(seed):
    x, y, weights, oracle = joint(seed)
    assert oracle.on([3, 1]).correlate(signs) == pytest.approx(
        weights * signs(y) @ signs(x[:, [3, 1]])
    )
    inside = oracle.within(lambda x: x[:, 0]).by_label(lambda x: x[:, 1])
    assert inside == pytest.approx([weights @ (x[:, 0] & x[:, 1] & (y == b)) for b in (0, 1)])
    moments = oracle.mapped(signs, 4).moments(lambda f: f[:, :2] / 2)
    assert moments == pytest.approx(weights * signs(x)[np.arange(60), y] / 2 @ signs(x))
    tilted = weights * np.where(y, 0.5, x[:, 2])
    view = oracle.reweighted(lambda x: np.column_stack([x[:, 2], np.full(len(x), 0.5)]))
    assert view.ask(lambda x, y: y) == pytest.approx(tilted @ y / tilted.sum())
    assert view.tolerance == pytest.approx(oracle.tolerance / tilted.sum())


def test_a_query_is_never_shown_a_true_label():
    seen = []
    joint(0)[-1].ask(lambda x, y: seen.append(set(y.tolist())) or 0)
    assert seen == [{0}, {1}]


def test_noise_scales_correlations_and_can_be_undone():
    oracle = statistical_oracle("parity:d=5,k=1", noise=0.2)
    assert oracle.correlate(signs) == pytest.approx([0.6, 0, 0, 0, 0])
    assert oracle.denoised(0.2).correlate(signs) == pytest.approx([1, 0, 0, 0, 0])


@pytest.mark.parametrize(("adversary", "moved"), [("exact", 0), ("flip", -1), ("inflate", 1)])
def test_an_adversary_on_a_wide_product_keeps_to_the_tolerance(adversary, moved):
    options = {"distribution": "biased:mean=0.5", "tolerance": 0.05, "adversary": adversary}
    answers = statistical_oracle("parity:d=30,k=2", **options).correlate(signs)
    errors = answers - ([0.5] * 2 + [0.5**3] * 28)
    assert errors == pytest.approx(np.full(30, moved * 0.0375), abs=0.0125)


@pytest.mark.parametrize("d", [8, 30])
def test_a_batch_past_the_budget_is_refused_and_not_billed(d):
    oracle = statistical_oracle(f"parity:d={d},k=2", tolerance=0.1, budget=d + 1)
    oracle.correlate(signs)
    with pytest.raises(BudgetSpent):
        oracle.correlate(signs)
    oracle.ask(lambda x, y: y)
    assert oracle.bill.queries == d + 1


def test_the_sampled_oracle_draws_what_hoeffding_asks_for():
    oracle = statistical_oracle("parity:d=40,k=1", distribution="biased:p=0.25", tolerance=0.02)
    assert oracle.correlate(signs) == pytest.approx([1] + [0.25] * 39, abs=0.02)
    assert oracle.bill.labels == math.ceil(2 * math.log(2 * 40 * 41 / 0.01) / 0.02**2)
    assert oracle.on([0]).within(lambda x: x[:, 0]).ask(lambda x, y: y) == pytest.approx(
        0.25, abs=0.02
    )
    assert oracle.bill.queries == 41


@pytest.mark.parametrize(
    ("query", "message"),
    [
        (lambda x, y: 2.0 * x, r"\[-1, 1\], but query \d of the batch takes the value 2"),
        (lambda x, y: 1 - 2 * x, "takes the value 255"),
        (lambda x, y: np.full(len(x), np.nan), "takes the value nan"),
        (lambda x, y: [0.5], "returned the shape"),
        (lambda x, y: None, "must be numbers"),
    ],
)
def test_a_bad_query_is_refused_and_costs_nothing(query, message):
    oracle = StatisticalOracle.exact(cube(2), [0, 1, 1, 0])
    with pytest.raises(InputError, match=message):
        oracle.ask(query)
    assert oracle.bill.queries == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tolerance": 0}, "above 0"),
        ({"tolerance": 1e-7}, "examples for each batch"),
        ({"budget": 0}, "budget must be at least 1"),
        ({"adversary": "flop", "distribution": "clustered"}, "Did you mean flip"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        statistical_oracle("parity:d=30,k=2", **options).correlate(signs)


def test_on_picks_among_mapped_features():
    x, y, weights, oracle = joint(0)
    view = oracle.mapped(lambda x: signs(x) / 2, 4).on([2, 0])
    assert view.correlate(lambda f: f) == pytest.approx(
        weights * signs(y) @ signs(x[:, [2, 0]]) / 2
    )


def test_a_region_is_one_value_or_one_for_each_row():
    oracle = StatisticalOracle.exact(cube(2), [0, 1, 1, 0])
    assert oracle.within(lambda x: True).ask(lambda x, y: 1) == 1
    assert oracle.within(lambda x: x[:, :1]).ask(lambda x, y: 1) == 0.5
    with pytest.raises(InputError, match="region was given 4 rows"):
        oracle.within(lambda x: x == 1)
