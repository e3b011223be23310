import numpy as np
import pytest

from shiftlearn.core.bits import cube
from shiftlearn.core.errors import InputError, ShiftlearnWarning
from shiftlearn.core.storable import to_plain
from shiftlearn.functions.universal import UniversalNetwork
from shiftlearn.io.targets import resolve_target
from shiftlearn.theory.learning import learn


@pytest.mark.parametrize("encoding", ["atoms", "frequencies"])
@pytest.mark.parametrize("spec", ["circuit:d=16,gates=100", "relu-net:d=16,width=8,bits=8"])
def test_the_model_itself_is_recovered_whatever_the_noise(spec, encoding):
    result = learn(spec, method=f"circuit-decode:encoding={encoding}", noise=0.4)
    assert result.learned.found
    assert to_plain(result.rule) == to_plain(resolve_target(spec).function)


def test_a_network_whose_precision_is_the_familys_default():
    assert learn("relu-net:d=16,width=4", method="circuit-decode").rule.widths == (4,)


@pytest.mark.parametrize(
    "method", ["circuit-decode", "circuit-decode:encoding=frequencies", "circuit-sgd"]
)
def test_a_failed_decoding_is_detected_without_any_label(method):
    for seed in range(5):
        learned = learn("circuit:d=16,gates=100", method=method, budget=300, seed=seed).learned
        assert not learned.found and "checks" not in learned.details


@pytest.mark.parametrize("method", ["circuit-decode", "circuit-sgd"])
def test_a_target_that_is_too_large_or_no_circuit_is_not_found(method):
    with pytest.warns(ShiftlearnWarning, match="has 30 gates, with room for 5"):
        assert not learn("circuit:d=12,gates=30", method=f"{method}:gates=5").learned.found
    with pytest.warns(ShiftlearnWarning, match="cannot be encoded"):
        assert not learn(lambda x: x[:, 0], d=12, method=method).learned.found
    with pytest.raises(InputError, match="does not fit into rows of 6 bits"):
        learn("circuit:d=6,gates=30", method=method)


@pytest.mark.parametrize("noise", [0, 0.05, 0.45])
def test_sgd_ends_up_computing_the_circuit(noise):
    spec = f"circuit:d=12,gates=8,seed={round(100 * noise)}"
    rule, x = learn(spec, method="circuit-sgd", noise=noise).rule, cube(12)
    assert isinstance(rule, UniversalNetwork)
    expected = resolve_target(spec).function(x)
    assert np.array_equal(rule.scores(x), 1 - 2.0 * expected)
    assert np.array_equal(rule.to_netlist().evaluate(x)[:, 0], expected)
    assert not any(rule.gradient(row).any() for row in x[::50])
