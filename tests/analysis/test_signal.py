import numpy as np
import pytest

import shiftlearn as sl
from shiftlearn.analysis.signal import first_order_signal
from shiftlearn.core.bits import cube, seeded, signs


@pytest.mark.parametrize("k", [5, 25])
def test_a_parity_under_the_low_weight_shift(k):
    parity, mean = sl.target(f"parity:d=50,k={k}"), 1 - 2 / 50
    shift = sl.distribution("low-weight", 50)
    signal = first_order_signal(parity, shift, range(k), seeded(0), rows=1 << 18)
    # E[y x] is mean^(k-1) / 2 on the parity's inputs, and mean^(k+1) / 2 on the others.
    gap = (mean ** (k - 1) - mean ** (k + 1)) / 2
    assert signal.exact == (k == 5) and signal.detected.all()
    assert (np.abs(signal.strength - gap) <= 4 * signal.error + 1e-12).all()
    assert signal.covariance[k:] == pytest.approx(mean ** (k + 1) / 4, abs=0.003)
    flat = first_order_signal(
        parity, sl.distribution("uniform", 50), range(k), seeded(0), rows=9999
    )
    assert not flat.detected.any() and np.isinf(flat.samples).all()


@pytest.mark.parametrize("spec", ["ladder", "slices", "0.5*slices+0.5*random-bias"])
def test_covariances_match_enumeration(spec):
    function, shift, x = sl.target("fk:d=8,k=4"), sl.distribution(spec, 8), cube(8)
    mass, y = shift.probability(x), signs(function(x))
    expected = (mass * (y - mass @ y)) @ signs(x)
    signal = first_order_signal(function, shift, range(4), seeded(0), rows=1 << 18)
    assert signal.covariance == pytest.approx(expected, abs=1e-12 if signal.exact else 0.01)
    if spec == "slices":
        assert signal.strength == pytest.approx(expected[:4] - expected[7], abs=0.01)


def test_the_predicted_samples_do_reveal_the_inputs():
    parity, shift = sl.target("parity:d=40,k=4"), sl.distribution("biased:p=0.25", 40)
    rng = seeded(0)
    needed = first_order_signal(parity, shift, range(4), rng, noise=0.1).samples.max()

    def successes(n):
        count = 0
        for _ in range(40):
            x = shift.sample(int(n), rng)
            y = signs(parity(x) ^ (rng.random(len(x)) < 0.1))
            covariances = np.abs((y - y.mean()) @ signs(x))
            count += covariances[0] > covariances[4:].max()
        return count

    assert successes(needed) >= 35 and successes(needed / 8) <= 20
