import numpy as np
import pytest
from scipy.linalg import hadamard

from shiftlearn.analysis.walsh import walsh_hadamard
from shiftlearn.core.errors import InputError


@pytest.mark.parametrize("k", range(7))
def test_matches_the_hadamard_matrix_along_the_last_axis(k):
    values = np.random.default_rng(k).integers(-9, 9, size=(2, 3, 1 << k)).astype(float)
    before = values.copy()
    assert np.array_equal(walsh_hadamard(values), values @ hadamard(1 << k))
    assert np.array_equal(values, before)


@pytest.mark.parametrize("values", [[], [1, 2, 3], 1.0])
def test_other_lengths_are_refused(values):
    with pytest.raises(InputError, match="2\\^k values"):
        walsh_hadamard(values)
