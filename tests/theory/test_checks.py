import numpy as np
import pytest
from scipy.stats import binomtest

from shiftlearn.core.bits import seeded
from shiftlearn.functions.parity import constant
from shiftlearn.oracles.learner import Learned
from shiftlearn.theory.checks import graded

CLAIM = Learned(constant(1, 0), "consistent")


def grade(error, n, seed, noise=0.05):
    rng = seeded(seed)
    truth = rng.integers(2, size=n, dtype=np.uint8)
    return graded(CLAIM, truth ^ (rng.random(n) < error), truth ^ (rng.random(n) < noise), noise)


@pytest.mark.parametrize(
    ("error", "n", "verdict"),
    [(0, 1200, "consistent"), (0.2, 1200, "approximate"), (0.5, 1200, "none"), (0, 8, "none")],
)
def test_verdicts(error, n, verdict):
    assert sum(grade(error, n, seed).verdict == verdict for seed in range(100)) >= 99


def test_the_interval_is_clopper_pearsons_with_the_noise_taken_out():
    labels = (np.arange(200) < 50).astype(np.uint8)
    learned = graded(CLAIM, np.zeros(200, dtype=np.uint8), labels, 0.1)
    assert learned.interval == pytest.approx(
        (np.array(binomtest(50, 200).proportion_ci()) - 0.1) / 0.8
    )
    assert learned.verdict == "none"  # a constant that errs is no finding, however seldom
