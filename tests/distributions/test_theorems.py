from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shiftlearn.core.bits import cells, cube, seeded
from shiftlearn.core.errors import InputError
from shiftlearn.distributions.encoding import CHANNELS, FrequencyChannel
from shiftlearn.distributions.theorems import chebyshev
from shiftlearn.distributions.universal_sets import is_checked, is_universal, universal_set
from shiftlearn.functions.parity import Parity
from shiftlearn.io.shifts import resolve_shift
from shiftlearn.io.targets import resolve_target


def shows_every_pattern(rows, k):
    subsets = combinations(range(rows.shape[1]), k)
    return all(len(set(cells(rows[:, subset]))) == 1 << k for subset in subsets)


@pytest.mark.parametrize(
    "spec",
    [
        "low-weight-slices",
        "chebyshev:k=3",
        "pattern-anchors:k=2",
        "parity-support",
        "encoded",
        "encoded:encoding=frequencies",
    ],
)
def test_each_theorems_shift_is_named_and_samples_its_own_mass(spec):
    shift, x = resolve_shift(spec).for_target(Parity(7, [0, 3]), seeded(0)), cube(7)
    frequencies = np.bincount(cells(shift.sample(40_000, seeded(1))), minlength=128) / 40_000
    assert shift.probability(x).sum() == pytest.approx(1)
    assert frequencies == pytest.approx(shift.probability(x), abs=0.01)


def test_the_means_are_half_the_roots_of_a_chebyshev_polynomial():
    means = [1 - 2 * part.p[0] for part in chebyshev(3, k=5).components]
    assert np.polynomial.Chebyshev.basis(5)(2 * np.array(means)) == pytest.approx(0, abs=1e-12)


@given(st.integers(0, 999), st.integers(1, 4), st.integers(0, 3), st.integers(1, 100))
def test_the_check_of_universality_is_the_definition(seed, k, spare, count):
    rows = seeded(seed).integers(2, size=(count, k + spare), dtype=np.uint8)
    assert is_universal(rows, k) == shows_every_pattern(rows, k)


@pytest.mark.parametrize(("d", "k"), [(4, 4), (12, 3), (30, 2)])
def test_a_universal_set_shows_every_pattern(d, k):
    assert is_checked(d, k) and shows_every_pattern(universal_set(d, k), k)


@pytest.mark.parametrize("encoding", CHANNELS)
def test_a_string_gets_through_or_is_known_to_be_lost(encoding):
    rng, channel = seeded(0), CHANNELS[encoding](9, 64)
    string = rng.integers(2, size=64, dtype=np.uint8)
    shift, enough = channel.send(string), channel.samples(0.01)
    received = [channel.receive([shift.sample(enough >> j % 6, rng)]) for j in range(30)]
    assert all(got is None or np.array_equal(got, string) for got in received)
    assert all(got is not None for got in received[::6])
    assert all(got is None for got in received[5::6])


def test_the_printed_threshold_loses_half_of_the_ones():
    shift = FrequencyChannel(10, 400).send(np.ones(400, dtype=np.uint8))
    frequencies = np.bincount(cells(shift.sample(500_000, seeded(0))))[1:401] / 500_000
    assert np.mean(frequencies >= 3 / (5 * 432)) == pytest.approx(0.5, abs=0.08)
    assert (frequencies > 2.5 / (5 * 432)).all()


def test_a_target_with_no_description_cannot_be_encoded():
    box = resolve_target(lambda x: x[:, 0], 8).function
    with pytest.raises(InputError, match="cannot be encoded"):
        resolve_shift("encoded").for_target(box, seeded(0))
