from itertools import combinations

import numpy as np
import pytest

from shiftlearn.core.bits import cells, cube, seeded, signs
from shiftlearn.core.errors import InputError, ShiftlearnWarning
from shiftlearn.distributions.mixture import Mixture
from shiftlearn.distributions.primitives import Product, uniform
from shiftlearn.distributions.theorems import chebyshev
from shiftlearn.functions.junta import Junta
from shiftlearn.io.targets import resolve_target
from shiftlearn.oracles.agnostic import Corrupted
from shiftlearn.oracles.base import Teacher
from shiftlearn.oracles.examples import ExampleOracle
from shiftlearn.oracles.learner import Problem
from shiftlearn.theory.learning import learn, run_learner
from shiftlearn.theory.query.junta_queries import JuntaQueries
from shiftlearn.theory.shift.junta_covariance import JuntaCovariance
from shiftlearn.theory.shift.junta_csq import JuntaCsq

MULTIPLEXER = [0, 0, 1, 0, 0, 1, 1, 1]  # input 1 if input 0 is 0, and otherwise input 2
MAJORITY = [0, 0, 0, 1, 0, 1, 1, 1]


def same_function(one, other):
    inputs = np.union1d(one.reads(), other.reads()).astype(int)
    x = np.zeros((1 << len(inputs), one.d), dtype=np.uint8)
    x[:, inputs] = cube(len(inputs))
    return np.array_equal(one(x), other(x))


def is_exact(target, method, **options):
    result = learn(target, method=method, noise=0.05, **options)
    return result.learned.found and same_function(result.rule, resolve_target(target).function)


def every_function_is_learned(k, fix, adversaries):
    """All functions of k inputs among k + 1, with every answer moved by the whole tolerance."""
    problem = Problem(k + 1, 0.1, None, uniform(k + 1), audited=False)
    learners = [JuntaCsq(k=k, fix=fix, adversary=adversary) for adversary in adversaries]
    plans = [learner.plan(problem, seeded(0)) for learner in learners]
    x = cube(k + 1)
    for number, table in enumerate(cube(1 << k)):
        target, plan = Junta(k + 1, range(1, k + 1), table), plans[number % len(plans)]
        rule = plan.finish(plan.request.open(Teacher(target, 0.1, number))).function
        assert np.array_equal(rule.evaluate(x), target.evaluate(x)), table
        assert 0 not in rule.inputs


@pytest.mark.parametrize(("k", "missed"), [(2, 0), (3, 18), (4, 4512)])
def test_the_printed_csq_algorithm_misses_inputs(k, missed):
    x, tables = cube(k), signs(cube(1 << k))
    strongest = np.zeros((len(tables), k))
    for part in chebyshev(k, k=k).components:
        centred = part.probability(x)[:, None] * (signs(x) - (1 - 2 * part.p))
        strongest = np.maximum(strongest, np.abs(tables @ centred))
    matters = np.stack([(tables != tables[:, np.arange(1 << k) ^ 1 << i]).any(1) for i in range(k)])
    assert (matters.T & (strongest < 1e-12)).any(axis=1).sum() == missed


def test_a_multiplexers_selector_has_no_covariance_under_one_bias():
    x = cube(3)
    weighted = Product([0.25] * 3).probability(x) * signs(Junta(3, range(3), MULTIPLEXER)(x))
    assert weighted @ (signs(x) - 0.5) == pytest.approx([0, 9 / 16, 3 / 16])


def test_the_printed_tolerance_is_too_large_for_the_table_queries():
    assert chebyshev(4, k=4).probability(cube(4)).min() == pytest.approx(99 / 2048)


@pytest.mark.parametrize("fix", "ABC")
@pytest.mark.parametrize("adversary", ["flip", "inflate"])
def test_csq_learns_every_function_of_three_inputs(fix, adversary):
    every_function_is_learned(3, fix, [adversary])


@pytest.mark.slow
def test_csq_learns_every_function_of_four_inputs():
    # "flip" pushes each signal towards 0, and each 0 by the whole tolerance away from it.
    every_function_is_learned(4, "A", ["flip"])


@pytest.mark.parametrize("fix", "ABC")
def test_csq_is_exact_at_50_bits(fix):
    wide_multiplexer = cube(6)[np.arange(64), 2 + np.arange(64) % 4]
    assert is_exact("junta:d=50,k=6,seed=2", f"junta-csq:fix={fix}")
    assert is_exact(Junta(50, [40, 3, 17], MULTIPLEXER), f"junta-csq:fix={fix},k=3")
    assert is_exact(Junta(50, [9, 1, 30, 4, 22, 49], wide_multiplexer), f"junta-csq:fix={fix}")


@pytest.mark.parametrize("fix", "ABC")
def test_csq_is_exact_from_samples(fix):
    method = f"junta-csq:k=3,fix={fix},answers=sampled"
    assert is_exact(Junta(20, [11, 3, 17], MULTIPLEXER), method, budget=60_000)


def test_csq_finds_what_matters_to_a_black_box():
    with pytest.warns(ShiftlearnWarning, match="exact for the 3 that were seen to matter"):
        result = learn(lambda x: np.where(x[:, 40], x[:, 17], x[:, 3]), d=50, method="junta-csq")
    assert same_function(result.rule, Junta(50, [40, 3, 17], MULTIPLEXER))


def test_csq_on_a_wide_target_samples_or_says_why_not():
    with pytest.warns(ShiftlearnWarning, match="averages of"):
        assert not learn("parity:d=40,k=30", method="junta-csq:k=3", budget=9000).learned.found
    with pytest.raises(InputError, match="answers=sampled"):
        learn("parity:d=40,k=30", method="junta-csq:k=3,answers=exact")


@pytest.mark.parametrize(
    ("table", "centre", "expected"),
    [
        ([0, 1, 1, 0], "printed", [3 / 16, 3 / 16, 0]),
        ([0, 1, 1, 1], "printed", [21 / 32, 21 / 32, 1 / 8]),
        ([0, 1, 1, 1], "biased", [17 / 32, 17 / 32, 0]),
    ],
)
def test_the_printed_covariance_loss_leaks_on_an_unbalanced_target(table, centre, expected):
    shift = Mixture([uniform(3), Product([0.25] * 3)])
    examples = ExampleOracle(Teacher(Junta(3, [0, 1], table)), shift)
    descent, _ = JuntaCovariance(centre=centre).first_gradient(shift, examples, 200_000)
    assert descent == pytest.approx(expected, abs=0.01)


def test_the_printed_covariance_loss_can_weigh_a_class_negatively():
    shift, x = Mixture([uniform(3), Product([0.75, 0.75, 0.25])]), cube(3)
    mean_label = shift.probability(x) @ signs(Junta(3, [0, 1], [0, 1, 1, 1])(x))
    assert 1 - 2 * abs(mean_label) == pytest.approx(-3 / 8)


@pytest.mark.parametrize("table", [MAJORITY, [0] * 7 + [1], [0] + [1] * 7])
def test_covariance_sgd_learns_balanced_and_unbalanced_targets(table):
    result = learn(Junta(20, [2, 9, 15], table), method="junta-covariance", noise=0.05)
    assert result.clean_error == 0


@pytest.mark.filterwarnings("ignore:the target is nearly constant")
def test_fixed_queries_are_exact_and_the_same_under_every_seed():
    assert is_exact("junta:d=50,k=5,seed=4", "junta-queries")
    assert is_exact(Junta(50, [0, 7, 8, 20, 49], np.arange(32) == 9), "junta-queries:repeats=3")
    problem = Problem(20, 0.05, None, uniform(20))
    one, other = (JuntaQueries(k=3).plan(problem, seeded(seed)).request.x for seed in (1, 2))
    assert np.array_equal(one, other)


def test_fixed_queries_say_when_the_guarantee_is_lost():
    full = learn("junta:d=20,k=3", method="junta-queries", noise=0.05)
    cut = learn("junta:d=20,k=3", method="junta-queries", noise=0.05, budget=2000)
    assert (full.learned.details["guaranteed"], cut.learned.details["guaranteed"]) == (True, False)
    assert full.clean_error == cut.clean_error == 0


@pytest.mark.parametrize("target", ["junta:d=100,k=8,seed=1", "fk:d=100,k=8,seed=1"])
@pytest.mark.parametrize("single", [0, 1])
def test_a_walk_finds_8_of_100_inputs(target, single):
    assert is_exact(target, f"junta-walk:single={single}")


def test_a_walk_is_near_the_best_junta_under_fixed_wrong_labels():
    target, x = resolve_target("junta:d=12,k=4,seed=5"), cube(12)
    labels = Corrupted(target.function, 0.1)(x)
    margins = (np.bincount(cells(x[:, s]), signs(labels)) for s in combinations(range(12), 4))
    best = min(1 - np.abs(margin).sum() / len(x) for margin in margins) / 2
    result = run_learner(target, "junta-walk", noise=0.05, corrupt=0.1)
    assert 0.08 < best <= np.mean(result.rule(x) != labels) <= best + 0.01
    assert result.learned.verdict == "approximate"
    assert result.test_error == pytest.approx(0.05 + 0.9 * best, abs=0.015)
