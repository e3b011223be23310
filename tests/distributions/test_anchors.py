import numpy as np
import pytest

import shiftlearn as sl
from shiftlearn.core.bits import cube
from shiftlearn.distributions.anchored import Anchored


def test_anchored_rows_have_the_mass_of_their_definition_after_saving(tmp_path):
    sl.save(Anchored(0.8, [0.1, 0.5], ["00", "10", "11"]), tmp_path / "shift.json")
    assert '"anchors": ["00", "10", "11"]' in (tmp_path / "shift.json").read_text()
    got = sl.distribution(tmp_path / "shift.json", 2).probability([[0, 1], [1, 0]])
    near = np.array([0.9 + 0.1 + 0.1, 0.1 + 0.9 + 0.9]) / 3 / 2
    np.testing.assert_allclose(got, 0.2 / 4 + 0.8 * near)


@pytest.mark.parametrize("anchors", [[], ["0"], ["02"], ["0é"]])
def test_an_anchor_must_have_a_bit_for_each_input(anchors):
    with pytest.raises(sl.InputError, match="text of 2 0s and 1s"):
        Anchored(0.5, [0.1, 0.1], anchors)


@pytest.mark.parametrize("spec", ["default", "mirrored:pairs=1", "mirrored:pairs=5,share=1"])
def test_a_mirrored_shift_gives_a_row_and_its_opposite_the_same_mass(spec):
    shift, rows = sl.distribution(spec, 7), cube(7)
    np.testing.assert_allclose(shift.probability(rows), shift.probability(1 - rows))
    assert shift.probability(rows).sum() == pytest.approx(1)


def test_one_mirrored_pair_is_deterministic_and_its_lowest_rate_follows_d():
    rates = np.geomspace(1 / 200, 0.35, 5)
    for seed in (0, 1):
        mass = sl.distribution("mirrored:pairs=1", 200, seed=seed).probability(np.zeros((1, 200)))
        assert mass[0] == pytest.approx(0.3 * np.mean((1 - rates) ** 200))
