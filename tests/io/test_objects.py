import numpy as np

import shiftlearn as sl


def test_a_numpy_integer_counts_inputs():
    assert sl.distribution("uniform", np.int64(3)).d == 3
