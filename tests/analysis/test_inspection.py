import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import shiftlearn as sl
from shiftlearn.analysis.probe import Probe
from shiftlearn.analysis.relevance import find_relevant
from shiftlearn.analysis.sampled import sampled_spectrum
from shiftlearn.analysis.spectrum import exact_spectrum
from shiftlearn.core.bits import cube, seeded, signs
from shiftlearn.core.errors import InputError
from shiftlearn.functions.black_box import BlackBox
from shiftlearn.functions.dnf import Dnf
from shiftlearn.functions.junta import Junta
from shiftlearn.theory.inspect import inspect


def leap_by_definition(sets):
    def leap(order):
        return max((len(s.difference(*order[:i])) for i, s in enumerate(order)), default=0)

    return min(map(leap, itertools.permutations(sets)))


@given(
    st.lists(st.integers(0, 1), min_size=16, max_size=16),
    st.just([0.5] * 4) | st.lists(st.sampled_from([0.1, 0.5, 0.75]), min_size=4, max_size=4),
)
def test_the_exact_spectrum_follows_the_definitions(table, p):
    table, p, x = np.array(table, dtype=np.uint8), np.array(p), cube(4)
    mass, basis = sl.Product(p).probability(x), (signs(x) - (1 - 2 * p)) / np.sqrt(4 * p * (1 - p))
    expected = {
        tuple(np.flatnonzero(s)): mass @ (signs(table) * basis[:, s == 1].prod(axis=1)) for s in x
    }
    present = {s: c for s, c in expected.items() if s and abs(c) > 1e-9}
    spectrum = exact_spectrum(table, np.arange(4), p, 16)
    assert {t.inputs: t.coefficient.value for t in spectrum.terms} == pytest.approx(present)
    assert spectrum.degree == max(map(len, present), default=0)
    assert sum(weight.value for weight in spectrum.weights) == pytest.approx(1)
    assert spectrum.balance.value == pytest.approx(mass @ table)
    flips = [mass @ (table != table[np.arange(16) ^ 1 << j]) for j in range(4)]
    assert [influence.value for influence in spectrum.influences] == pytest.approx(flips)
    if len(present) <= 5:
        assert spectrum.leap == leap_by_definition(list(map(set, present)))


@pytest.mark.parametrize(
    ("spec", "shift", "degree", "leap", "start"),
    [
        ("fk:d=50,k=9", "biased:p=0.1", 9, 7, "Hard"),
        ("parity:d=50,k=1", "biased:p=0.1", 1, 1, "Uniform data shows"),
        ("dnf:d=50,terms=1,width=10", "biased:p=0.1", 10, 1, "Nearly constant"),
    ],
)
def test_degree_and_leap(spec, shift, degree, leap, start):
    found = inspect(spec, shift=shift)
    assert (found.spectrum.exact, found.spectrum.degree, found.spectrum.leap) == (
        True,
        degree,
        leap,
    )
    assert (found.shifted.degree, found.shifted.leap) == (degree, 1)
    assert found.meaning.startswith(start)


@pytest.mark.parametrize("chance", [0.5, 0.3])
def test_estimates_agree_with_the_exact_spectrum(chance):
    x = cube(10)
    table = np.where(x[:, 0], np.bitwise_xor.reduce(x[:, 1:7], axis=1), x[:, 7:].sum(axis=1) > 1)
    p, inputs = np.full(10, chance), np.arange(10)
    exact = exact_spectrum(table.astype(np.uint8), inputs, p, 1024)
    sampled = sampled_spectrum(Probe(Junta(10, inputs, table), inputs), p, 4, seeded(0))
    truth = {term.inputs: term.coefficient.value for term in exact.terms}
    weights = [weight.value for weight in exact.weights]
    pairs = [
        (sampled.balance, exact.balance.value),
        *zip(sampled.influences, (e.value for e in exact.influences), strict=True),
        *zip(sampled.weights, [*weights[:3], sum(weights[3:])], strict=True),
        *((term.coefficient, truth[term.inputs]) for term in sampled.terms),
    ]
    assert sum(e.low <= value <= e.high for e, value in pairs) >= len(pairs) - 3
    assert all(abs(e.value - value) < 0.02 for e, value in pairs)
    sizes = [[abs(term.coefficient.value) for term in s.terms[:4]] for s in (sampled, exact)]
    assert sizes[0] == pytest.approx(sizes[1], abs=0.02)
    assert sampled.degree <= exact.degree


def test_a_term_of_high_degree_is_found_without_enumerating():
    found = inspect("parity:d=50,k=25,seed=1").to_dict()
    assert (found["exact"], found["complete"], found["degree"]) == (False, True, 25)
    assert [(term["inputs"], term["value"]) for term in found["terms"]] == [(found["relevant"], 1)]


def test_the_search_finds_inputs_that_uniform_rows_never_wake():
    terms = [[(i, 1) for i in range(30)], [(i, 0) for i in range(35, 60)], [(62, 1), (63, 0)]]
    found = inspect(Dnf(64, terms).evaluate, d=64)
    assert found.relevance.inputs.tolist() == sorted(i for term in terms for i, _ in term)
    assert not found.relevance.complete


def test_a_needle_that_the_search_misses_is_not_called_constant():
    needle = Dnf(80, [[(i, i % 3 % 2) for i in range(80)]])
    found = inspect(needle).to_dict()
    assert (found["relevant"], found["exact"]) == ([], False) and "may yet" in found["meaning"]


def test_a_noisy_callable_is_refused():
    rng = seeded(0)
    with pytest.raises(InputError, match="without noise"):
        inspect(lambda x: rng.integers(2, size=len(x)), d=30)


@pytest.mark.parametrize(
    ("spec", "count"), [("i2c.aig:index=57", 21), ("o64.pla", 130), ("lg_rot.blif:index=63", 2)]
)
def test_public_circuits_in_the_open_and_behind_a_callable(corpus, spec, count):
    circuit = sl.target(f"{corpus}/circuits/{spec}")
    seen = find_relevant(circuit, seeded(0))
    hidden = find_relevant(BlackBox(circuit.evaluate, circuit.d), seeded(0))
    assert len(seen.inputs) == count and seen.complete
    assert np.array_equal(hidden.inputs, seen.inputs)
