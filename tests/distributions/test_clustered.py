import numpy as np
import pytest

from shiftlearn.core.bits import seeded
from shiftlearn.distributions.clustered import clustered
from shiftlearn.io.targets import resolve_target


@pytest.mark.parametrize("spec", ["block-dnf:m=4", "dnf:d=20,terms=5,width=8", "junta:d=30,k=4"])
def test_labels_are_balanced_and_distant_inputs_are_correlated(spec):
    target = resolve_target(spec).function
    drawn = clustered(target, seeded(0))
    assert drawn.weights @ target(drawn.points) == pytest.approx(0.5)
    half = target.d // 2
    # Independent inputs would stay under 0.09 on 2,000 points.
    assert np.abs(np.corrcoef(drawn.points.T)[:half, half:]).max() > 0.15
