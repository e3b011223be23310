import numpy as np
import pytest

from shiftlearn.core.bits import cube, seeded, signs
from shiftlearn.core.errors import InputError
from shiftlearn.distributions.mixture import Mixture
from shiftlearn.distributions.primitives import Finite, Slices, uniform
from shiftlearn.distributions.recipes import low_weight
from shiftlearn.distributions.theorems import low_weight_slices, parity_support
from shiftlearn.functions.parity import Parity
from shiftlearn.io.targets import resolve_target
from shiftlearn.oracles.streams import LimitedStream
from shiftlearn.theory.learning import learn
from shiftlearn.theory.shift.parity_correlation import midpoint_rule, printed_bound
from shiftlearn.theory.shift.parity_layerwise import first_step_constants
from shiftlearn.theory.top_layer import FirstLayer, train_top_layer

pytestmark = pytest.mark.filterwarnings("ignore:the target is nearly constant")


def correlations(distribution, function):
    """E[y x] with no noise, by enumeration."""
    x = cube(function.d)
    return (distribution.probability(x) * signs(function(x))) @ signs(x)


@pytest.mark.parametrize("negate", [0, 1])
@pytest.mark.parametrize("k", [0, 1, 2, 25, 49, 50])
def test_correlation_is_exact_at_50_bits(k, negate):
    spec = f"parity:d=50,k={k},negate={negate},seed=3"
    result = learn(spec, method="parity-correlation", noise=0.05)
    assert result.learned.verdict == "consistent"
    assert result.rule.formula() == resolve_target(spec).function.formula()


@pytest.mark.parametrize(
    ("inputs", "expected"),
    [
        ([], [1 / 4] * 4),
        ([0], [1, 1 / 8, 1 / 8, 1 / 8]),
        ([0, 1], [1 / 4, 1 / 4, 1 / 16, 1 / 16]),
        ([0, 1, 2, 3], [1 / 16] * 4),
    ],
)
def test_the_correlations_of_theorem_4_3(inputs, expected):
    assert correlations(low_weight(4), Parity(4, inputs)) == pytest.approx(expected)


def test_the_midpoint_rule_fails_on_empty_full_and_negated_parities():
    def decoded(inputs, negate=False):
        exact = correlations(low_weight(4), Parity(4, inputs, negate))
        return midpoint_rule(exact + 1e-9 * np.arange(4)).tolist()

    assert decoded([0, 1]) == [0, 1]
    assert decoded([]) != []
    assert decoded([0, 1, 2, 3]) != [0, 1, 2, 3]
    assert decoded([0, 1], negate=True) == [2, 3]
    for inputs in ([], [0, 1]):
        assert correlations(low_weight(2), Parity(2, inputs)) == pytest.approx([0, 0])


def test_the_midpoint_decoder_learns_an_ordinary_parity():
    result = learn("parity:d=10,k=5", method="parity-correlation:decoder=midpoint", budget=30_000)
    assert result.rule.inputs.tolist() == [0, 1, 2, 3, 4]
    assert printed_bound(50, 25, 0.05, 0.05) == pytest.approx(2.8e6, rel=0.02)


@pytest.mark.parametrize("k", range(1, 8))
def test_slices_correlate_by_one_over_k_and_k_plus_2(k):
    found = correlations(Slices(8), Parity(8, range(k)))
    assert found[[0, -1]] == pytest.approx([k % 2 / k, k % 2 / (k + 2)])


@pytest.mark.parametrize(("d", "k"), [(4, 2), (4, 3), (9, 1), (9, 4), (9, 5), (9, 9)])
def test_the_first_step_lands_on_the_parity(d, k):
    penalty, step = first_step_constants(d, k, 0.1)
    descent = 0.8 * correlations(low_weight_slices(d), Parity(d, range(k)))
    assert step * np.maximum(descent - penalty, 0) == pytest.approx(1.0 * (np.arange(d) < k))


@pytest.mark.parametrize(("k", "printed_penalty"), [(2, 1 / 4), (3, 11 / 24)])
def test_the_printed_penalty_erases_the_first_layer(k, printed_penalty):
    assert correlations(low_weight_slices(4), Parity(4, range(k))).max() <= printed_penalty + 1e-12


@pytest.mark.parametrize("k", range(1, 14))
def test_equation_2_needs_correcting_unless_k_is_3_mod_4(k):
    def relu(value):
        return np.maximum(value, 0)

    z, parity = k - 2 * np.arange(k + 1), (-1.0) ** np.arange(k + 1)
    steps = [((-1) ** j, k - 2 * j) for j in range((k + 1) // 2)]
    h = -2 * sum(s * (relu(b - z) + (-1) ** k * relu(b + z)) for s, b in steps)
    if k % 2:
        printed = relu(k + 1 - z) - relu(z + k + 1) + relu(z) - relu(-z) + h
        assert np.array_equal(printed, parity + (2 * z if k % 4 == 1 else 0))
        assert np.array_equal(h - (3 if k % 4 == 1 else 1) * z, parity)
    else:
        t = (-1) ** (k // 2)
        assert np.array_equal(h - t * np.abs(z) + 2 * k + 2 - t, parity)


def test_a_slice_of_the_mixture_can_have_less_than_the_printed_mass():
    x = cube(4)
    assert low_weight_slices(4).probability(x)[x[:, :2].all(axis=1)].sum() == pytest.approx(19 / 96)


def test_the_printed_f_pds_shift_has_no_gradient_for_even_k():
    x = cube(4)
    printed = Mixture([uniform(4), Finite(x[x[:, 0] == x[:, 1]])])
    assert correlations(printed, Parity(4, [0, 1])) == pytest.approx([0] * 4)


@pytest.mark.parametrize("k", range(1, 7))
def test_the_corrected_f_pds_shift_has_a_gradient_and_covers_every_slice(k):
    target, x = Parity(7, range(k)), cube(7)
    shift = parity_support(target, seeded(0))
    assert correlations(shift, target) == pytest.approx((1 + k % 2 / k) / 2 * (np.arange(7) < k))
    masses = np.bincount(x[:, :k].sum(axis=1, dtype=int), shift.probability(x))
    assert masses.min() == pytest.approx(1 / (2 * k + 2))


@pytest.mark.parametrize("method", ["parity-layerwise", "parity-fpds"])
@pytest.mark.parametrize(("k", "negate"), [(0, 1), (4, 0), (5, 1)])
def test_layerwise_sgd_is_right_on_every_input(method, k, negate):
    spec = f"parity:d=10,k={k},negate={negate},seed=1"
    result = learn(spec, method=method, noise=0.05)
    assert result.rule.widths == (46,)
    assert np.array_equal(result.rule(cube(10)), resolve_target(spec).function(cube(10)))


@pytest.mark.slow
@pytest.mark.parametrize("method", ["parity-layerwise", "parity-fpds"])
@pytest.mark.parametrize("k", [9, 10])
def test_layerwise_sgd_is_right_on_every_input_of_20_bits(method, k):
    rule = learn(f"parity:d=20,k={k}", method=method, noise=0.05).rule
    assert np.array_equal(rule(cube(20)), Parity(20, range(k))(cube(20)))


def test_f_pds_learns_a_black_box_without_knowing_k():
    result = learn(lambda x: x[:, 1] ^ x[:, 4] ^ x[:, 5], d=7, method="parity-fpds", noise=0.05)
    assert np.array_equal(result.rule(cube(7)), Parity(7, [1, 4, 5])(cube(7)))


def test_rounding_gives_whole_weights():
    result = learn("parity:d=8,k=4", method="parity-layerwise:rounded=1", noise=0.05)
    assert set(result.rule.weights[0].ravel()) == {-1, 0, 1}
    assert result.clean_error == 0


@pytest.mark.parametrize("method", ["parity-layerwise:k=9", "parity-fpds:steps=0"])
def test_bad_keys_are_refused(method):
    with pytest.raises(InputError, match="must be"):
        learn("parity:d=4,k=2", method=method)


@pytest.mark.parametrize("centre", [None, 0.3])
def test_the_top_layer_follows_plain_sgd(centre):
    rng = seeded(0)
    x, y = rng.integers(2, size=(40, 5), dtype=np.uint8), rng.integers(2, size=40, dtype=np.uint8)
    layer, top = FirstLayer(rng.normal(size=5), *rng.normal(size=(2, 7))), rng.normal(size=7)
    halves = iter([(x[:20], y[:20]), (x[20:], y[20:])])
    stream = LimitedStream(lambda n: next(halves), 40)
    network = train_top_layer(layer, top, stream, 40, 0.01, hinge_centre=centre)
    iterates = []
    for row, label in zip(signs(x), signs(y), strict=True):
        hidden = np.maximum(network.weights[0] @ row + layer.biases, 0)
        if centre is None:
            top = top - 0.01 * (top @ hidden - label) * hidden
        elif label * (top @ hidden) < 1:
            top = top + 0.01 * (1 - centre * label) * label * hidden
        iterates.append(top)
    assert network.weights[1][0] == pytest.approx(np.mean(iterates[20:], axis=0))
