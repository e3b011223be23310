import numpy as np
import pytest

from shiftlearn.core.bits import cells, cube, seeded
from shiftlearn.functions.block_dnf import block_dnf
from shiftlearn.theory.signrank import block_bounds
from shiftlearn.theory.signrank.bounds import sign_rank
from shiftlearn.theory.signrank.matrices import block_dnf_class, razborov_sherstov
from shiftlearn.theory.signrank.pattern import solve_pattern

SHAPES = [(1, 4), (2, 1), (2, 4), (3, 3), (4, 2)]


def test_the_matrix_negated_is_part_of_the_class():
    matrix = razborov_sherstov(m=2, width=3).signs
    members = {row.tobytes() for row in block_dnf_class(m=2, width=3).signs}
    for y, row in zip(cube(6), matrix, strict=True):
        assert np.array_equal(block_bounds.embed(y.reshape(2, 3))(cube(6)), row < 0)
        assert (-row).tobytes() in members


@pytest.mark.parametrize(("m", "width"), SHAPES)
def test_the_constructed_points_are_shattered(m, width):
    part = razborov_sherstov(m=m, width=width).signs[
        :, cells(block_bounds.shattered_points(m, width))
    ]
    assert len(np.unique(np.vstack([part, -part]), axis=0)) == 2 ** (m * (width - 1) + 2)


@pytest.mark.parametrize(("m", "width"), [*SHAPES, (3, 9), (4, 16)])
def test_both_feature_maps_represent_members_of_the_class(m, width):
    values = np.array(block_bounds.polynomial_bound(m, width).witness["values"], dtype=object)
    for seed in range(10):
        dnf, rng = block_dnf(m=m, width=width, shortest=0, seed=seed), seeded(seed)
        x = rng.integers(2, size=(30, m * width), dtype=np.uint8)
        truth = dnf(x) == 1
        weights = block_bounds.tensor_weights(dnf, width)
        assert np.array_equal(block_bounds.tensor_features(x, m, width) @ weights > 0, truth)
        misses = [[sum(int(row[i] != v) for i, v in term) for term in dnf.terms] for row in x]
        assert np.array_equal(values[misses].sum(axis=1) > m * values[1:].max(), truth)


@pytest.mark.parametrize(
    ("m", "u", "k", "value"),
    [(2, 1, 2, 2.414), (3, 2, 2, 5.405), (4, 4, 2, 11.115), (5, 4, 3, 21.697)],
)
def test_the_pattern_program(m, u, k, value):
    assert solve_pattern(m, u, k)[0] == pytest.approx(value, abs=1e-3)


def test_the_pattern_bound_is_forsters_on_the_listed_pattern_matrix():
    value, bound = solve_pattern(2, 1, 2)
    phi = np.array(bound.witness["phi"], dtype=float)
    # A column picks one of two bits in each block, and may negate it.
    picks = [cube(2)[:, j] ^ flip for j in (0, 1) for flip in (0, 1)]
    listed = phi[np.array([(a[:, None] + b).ravel() for a in picks for b in picks])]
    assert 16 * np.abs(phi).min() / np.linalg.norm(listed, 2) == pytest.approx(value)


def test_wide_blocks_beat_every_shattering_argument():
    assert sign_rank("razborov-sherstov:m=3,width=49152").lower >= 188_024 > 3 * 49152 + 1
