import numpy as np
import pytest

from shiftlearn.core.bits import cube, seeded
from shiftlearn.core.errors import InputError
from shiftlearn.distributions.shifts import TargetDependentShift
from shiftlearn.distributions.theorems import parity_support
from shiftlearn.functions.parity import Parity, constant
from shiftlearn.oracles.agnostic import Corrupted
from shiftlearn.oracles.base import Teacher
from shiftlearn.oracles.queries import BudgetSpent
from shiftlearn.oracles.streams import TargetDependentExamples
from shiftlearn.oracles.walks import RandomWalk


def test_a_walk_flips_one_input_a_step_and_its_labels_are_noisy():
    target = Parity(10, [1, 2])
    walk = RandomWalk(10, 20_000).open(Teacher(target, 0.2))
    flips = walk.x[1:] ^ walk.x[:-1]
    assert (flips.sum(axis=1) == 1).all()
    assert flips.mean(axis=0) == pytest.approx(0.1, abs=0.01)
    assert np.mean(walk.y != target(walk.x)) == pytest.approx(0.2, abs=0.01)


def test_long_steps_flip_each_input_at_the_rate():
    x = RandomWalk(10, 20_000, 0.25).points(seeded(0))
    assert (x[1:] ^ x[:-1]).mean(axis=0) == pytest.approx(0.25, abs=0.015)


@pytest.mark.parametrize("d", [14, 100])
def test_corruption_is_fixed_and_has_its_rate_in_every_half_cube(d):
    x, labelling = np.pad(cube(14), ((0, 0), (d - 14, 0))), Corrupted(constant(d, 0), 0.1)
    wrong = labelling(x)
    assert np.array_equal(labelling(x[::-1]), wrong[::-1])
    assert wrong @ cube(14).astype(float) / 2**13 == pytest.approx(0.1, abs=0.012)


@pytest.mark.parametrize("rate", [-0.1, 0.5, float("nan")])
def test_a_bad_share_is_refused(rate):
    with pytest.raises(InputError, match="corrupt must be"):
        Corrupted(constant(3, 0), rate)


def test_a_target_dependent_stream_shows_only_its_examples():
    request = TargetDependentExamples(TargetDependentShift(parity_support), 5000)
    stream = request.open(Teacher(Parity(4, [1, 3])))
    assert [name for name in dir(stream) if not name.startswith("_")] == ["draw", "remaining"]
    assert stream.draw(5000)[0].mean(axis=0) == pytest.approx([0.5, 0.25, 0.5, 0.25], abs=0.03)
    with pytest.raises(BudgetSpent):
        stream.draw(1)
