import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shiftlearn.analysis.votes import parity_signs
from shiftlearn.analysis.walsh import walsh_hadamard
from shiftlearn.core.bits import cube, seeded, signs
from shiftlearn.functions.tree import DecisionTree
from shiftlearn.io.targets import resolve_target
from shiftlearn.theory.learning import learn
from shiftlearn.theory.query.cosets import Cosets


@given(st.integers(0, 99), st.integers(1, 7), st.integers(0, 8))
def test_a_bin_is_the_signed_sum_of_the_coefficients_that_fall_into_it(seed, d, b):
    rng = seeded(seed)
    cosets, sets, coefficients = Cosets.draw(d, b, rng), cube(d), rng.normal(size=1 << d)
    values = parity_signs(cosets.rows(), sets) @ coefficients
    assert np.allclose(cosets.evaluate(sets, coefficients), values)
    first_bin = (cosets.homes(sets)[:, 0] == 0) * coefficients @ cosets.patterns(sets)[:, 0]
    assert np.allclose(cosets.bins(values)[0, :, 0], first_bin)


@pytest.mark.parametrize("seed", range(5))
def test_a_tree_is_exact_on_all_inputs(seed):
    spec = f"tree:d=50,depth=4,seed={seed}"
    rule = learn(spec, method="tree-queries", noise=0.05, seed=seed).rule
    target = resolve_target(spec).function
    assert isinstance(rule, DecisionTree) and len(rule.splits) <= 15
    inputs = np.union1d(rule.reads(), target.reads())
    x = np.zeros((1 << len(inputs), 50), dtype=np.uint8)
    x[:, inputs] = cube(len(inputs))
    assert np.array_equal(rule(x), target(x))


@given(st.integers(0, 999))
def test_a_trees_coefficients_are_multiples_of_the_least_one(seed):
    tree = resolve_target(f"tree:d=8,depth=3,seed={seed}").function
    assert not (walsh_hadamard(signs(tree(cube(8)))) / 256 * 4 % 1).any()


def test_a_target_that_is_no_shallow_tree_gets_a_measured_error():
    result = learn("dnf:d=20,terms=4,width=3", method="tree-queries:depth=3", noise=0.05)
    low, high = result.learned.interval
    assert not result.learned.details["is_tree"]
    assert low <= result.clean_error <= high < result.constant_error


@pytest.mark.parametrize("seed", range(3))
def test_boosted_parities_approximate_a_dnf(seed):
    spec = f"dnf:d=50,terms=4,width=4,seed={seed}"
    result = learn(spec, method="dnf-queries", noise=0.05, seed=seed)
    assert result.clean_error < 0.01 and result.constant_error > 0.15


def test_boosting_takes_several_rounds_on_a_larger_dnf():
    result = learn("dnf:d=20,terms=8,width=4", method="dnf-queries", noise=0.05)
    assert result.learned.details["rounds"] > 1 and result.clean_error < 0.05


@pytest.mark.parametrize("seed", range(2))
def test_kushilevitz_mansour_finds_the_four_terms_of_a_majority(seed):
    spec = f"parity-majority:d=50,terms=3,k=6,seed={seed}"
    rule = learn(spec, method="kushilevitz-mansour", noise=0.05, seed=seed).rule
    a, b, c = (frozenset(s.tolist()) for s in resolve_target(spec).function.sets)
    found = dict(zip((frozenset(s.tolist()) for s in rule.sets), rule.coefficients, strict=True))
    assert found == pytest.approx({a: 0.5, b: 0.5, c: 0.5, a ^ b ^ c: -0.5}, abs=0.03)


def test_kushilevitz_mansour_gives_up_on_a_flat_spectrum():
    bent = learn(
        lambda x: (x[:, :10] & x[:, 10:]).sum(axis=1) % 2, 20, method="kushilevitz-mansour"
    )
    assert "no Fourier coefficient reaches" in bent.learned.details["reason"]


@pytest.mark.parametrize("seed", range(5))
def test_lstar_learns_an_automaton(seed):
    result = learn(f"dfa:d=20,states=4,seed={seed}", method="lstar", noise=0.05, seed=seed)
    assert result.clean_error <= 0.01 and result.learned.details["stopped"] == "equivalent"
    assert len(result.rule.accepting) <= 4


def test_lstar_checks_equivalence_on_the_test_distribution():
    result = learn(lambda x: x.all(axis=1), 30, method="lstar", test="biased:p=0.98", noise=0.05)
    assert result.clean_error == 0 and result.constant_error > 0.4


def test_lstar_stops_when_the_target_has_too_many_states():
    result = learn("junta:d=12,k=8", method="lstar:states=4", noise=0.05)
    assert result.learned.details["stopped"] == "the target needs more than 4 states"
    assert result.learned.verdict != "consistent"
