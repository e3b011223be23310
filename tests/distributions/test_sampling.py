import numpy as np
import pytest
from scipy import stats

import shiftlearn as sl
from shiftlearn.core.bits import cells, cube, seeded

SPECS = ["uniform", "biased:mean=0.6", "slices", "low-weight", "random-bias", "ladder"]
DISTRIBUTIONS = {spec: sl.distribution(spec, 5) for spec in SPECS} | {
    "mixed kinds": sl.distribution("0.25*slices+0.75*ladder:anchors=1", 5),
    "certain bits": sl.Product([0, 1, 0.5, 255 / 256, 1 / 256]),
    "some slices": sl.Slices(5, [1, 0, 3], inputs=[4, 1]),
    "finite": sl.Finite(cube(5)[[3, 9, 3, 20]], [1, 2, 3, 0]),
}


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_samples_match_the_exact_probabilities(name):
    distribution, n = DISTRIBUTIONS[name], 200_000
    exact = distribution.probability(cube(5))
    counts = np.bincount(cells(distribution.sample(n, seeded(1))), minlength=32)
    assert exact.sum() == pytest.approx(1)
    assert not counts[exact == 0].any()
    assert stats.chisquare(counts[exact > 0], n * exact[exact > 0]).pvalue > 1e-3


@pytest.mark.parametrize("p", [1e-4, 1 - 1e-4, 0.003, 0.3])
def test_a_bias_finer_than_a_byte_comes_out_right(p):
    x = sl.Product(np.full(101, p)).sample(100_000, seeded(2))
    assert stats.binomtest(int(x.sum()), x.size, p).pvalue > 1e-3


def test_neighbouring_bits_and_rows_are_independent():
    x = sl.distribution("biased:p=0.3", 13).sample(100_000, seeded(3)).reshape(-1, 26)
    correlations = np.corrcoef(x.T) - np.eye(26)
    assert np.abs(correlations).max() < 4.5 / np.sqrt(len(x))


def test_named_shifts_have_their_defined_masses():
    zero, rates = np.zeros((1, 50), dtype=int), np.array([0.02, 0.05, 0.1, 0.2, 0.35, 0.5])
    expected = {
        "low-weight": 0.5**51 + 0.5 * 0.98**50,
        "0.5*uniform+0.5*biased:mean=0.96": 0.5**51 + 0.5 * 0.98**50,
        "ladder:anchors=1": np.mean((1 - rates) ** 50),
        "slices": 1 / 51,
    }
    for spec, mass in expected.items():
        assert sl.distribution(spec, 50).probability(zero) == pytest.approx([mass])


def test_a_randomised_shift_depends_on_its_seed_alone():
    masses = [sl.distribution("random-bias", 5, seed=s).probability(cube(5)) for s in (0, 0, 1)]
    assert (masses[0] == masses[1]).all()
    assert (masses[0] != masses[2]).any()


def test_wide_rows_keep_each_input_to_its_own_bias():
    p = seeded(4).choice([0, 1, 1 / 512, 0.7], size=131)
    x = sl.Product(p).sample(50_000, seeded(5))
    assert (np.abs(x.mean(axis=0) - p) <= 4.5 * np.sqrt(p * (1 - p) / len(x))).all()


def test_the_number_of_rows_may_be_a_narrow_integer_but_not_negative():
    distribution = sl.distribution("uniform", 50)
    narrow, plain = (distribution.sample(n, seeded(0)) for n in (np.int16(1500), 1500))
    assert np.array_equal(narrow, plain)
    with pytest.raises(sl.InputError, match="at least 0"):
        distribution.sample(-1, seeded(0))
