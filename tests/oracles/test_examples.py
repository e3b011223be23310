import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import shiftlearn as sl
from shiftlearn.oracles.base import Teacher
from shiftlearn.oracles.examples import ExampleOracle

TARGET = sl.target("parity:d=300,k=3")
SHIFT = sl.distribution("low-weight", 300)


@given(st.lists(st.integers(0, 3000), min_size=1, max_size=5))
def test_the_stream_does_not_depend_on_how_it_is_cut(sizes):
    teacher = Teacher(TARGET, 0.2, seed=5)
    oracle = ExampleOracle(teacher, SHIFT)
    pieces = zip(*(oracle.draw(size) for size in sizes), strict=True)
    whole = ExampleOracle(Teacher(TARGET, 0.2, seed=5), SHIFT).draw(sum(sizes))
    assert all(map(np.array_equal, map(np.concatenate, pieces), whole))
    assert teacher.bill.labels == sum(sizes)


def test_labels_are_flipped_at_the_noise_rate():
    x, y = ExampleOracle(Teacher(TARGET, 0.1), SHIFT).draw(50_000)
    assert stats.binomtest(int((y != TARGET(x)).sum()), len(y), 0.1).pvalue > 1e-3


def test_changing_drawn_rows_changes_no_later_draw():
    whole, _ = ExampleOracle(Teacher(TARGET), SHIFT).draw(20)
    oracle = ExampleOracle(Teacher(TARGET), SHIFT)
    oracle.draw(10)[0][:] = 1
    assert np.array_equal(oracle.draw(10)[0], whole[10:])
    oracle.position = 5
    assert np.array_equal(oracle.draw(10)[0], whole[5:15])
