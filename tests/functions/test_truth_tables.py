import tracemalloc

import numpy as np
import pytest

from shiftlearn.core.bits import cube, seeded
from shiftlearn.functions.junta import Junta
from shiftlearn.functions.truth_tables import tabulate, without_idle_inputs
from shiftlearn.theory.signrank.matrices import of_functions
from shiftlearn.theory.signrank.threshold_degree import truth_table


@pytest.mark.parametrize(("d", "k"), [(5, 0), (12, 9), (100_000, 9)])
def test_tabulating_a_junta_gives_its_table(d, k):
    rng = seeded(0)
    inputs, table = rng.choice(d, k, replace=False), rng.integers(2, size=1 << k)
    assert (tabulate(Junta(d, inputs, table), inputs) == table).all()


def test_idle_inputs_are_dropped():
    x = cube(4)
    inputs, table = without_idle_inputs(np.array([7, 2, 5, 9]), x[:, 0] & (1 - x[:, 2]))
    assert (inputs.tolist(), table.tolist()) == ([7, 5], [0, 1, 0, 0])


@pytest.mark.parametrize("listed", [truth_table, lambda function: of_functions([function])])
def test_a_wide_function_is_not_listed_all_at_once(listed):
    wide = Junta(100_000, range(12), cube(12)[:, 3])
    wide(np.zeros((1, wide.d), dtype=np.uint8))  # compiles
    tracemalloc.start()
    try:
        listed(wide)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < (wide.d << 12) / 10
