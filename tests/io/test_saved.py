from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from shiftlearn.core.bits import cube, seeded
from shiftlearn.core.errors import InputError
from shiftlearn.io.saved import load_distribution, save_distribution, save_function
from shiftlearn.io.shifts import resolve_shift
from shiftlearn.io.targets import resolve_target
from shiftlearn.io.weights import load_network, save_weights

STORED = Path(__file__).parents[1] / "stored" / "v1"


def test_version_1_files_still_load():
    rule = resolve_target(STORED / "rule.json").function
    assert rule.formula() == "(-O2 AND NOT cache) OR debug"
    assert rule(cube(3)).tolist() == [0, 1, 1, 1, 0, 0, 1, 1]
    network = resolve_target(STORED / "xor.safetensors").function
    assert (network.names, network(cube(2)).tolist()) == (("a", "b"), [0, 1, 1, 0])
    # Half a product with p = (1/2, 1/4), a quarter one 1, and a quarter the row 11.
    probabilities = load_distribution(STORED / "shift.json").probability(cube(2))
    assert probabilities == pytest.approx(np.array([3, 5, 3, 5]) / 16)


@pytest.mark.parametrize(
    "spec",
    [
        "parity:d=8,k=3,negate=1",
        "junta:d=8,k=4",
        "dnf:d=8,terms=3,width=3",
        "parity-tree:d=8,depth=2,k=3",
        "parity-majority:d=8,terms=3,k=3",
        "dfa:d=8,states=4",
        "circuit:d=8,gates=20",
        "relu-net:d=8,width=4",
    ],
)
def test_a_saved_function_is_the_same_target(tmp_path, spec):
    function = resolve_target(spec).function.named([f'"é{i}\n' for i in range(8)])
    save_function(function, tmp_path / "rule.json")
    loaded = resolve_target(tmp_path / "rule.json").function
    assert loaded.names == function.names and np.array_equal(loaded(cube(8)), function(cube(8)))


@pytest.mark.parametrize("spec", ["biased:p=0.1", "slices", "ladder", "0.3*slices+0.7*random-bias"])
def test_a_saved_distribution_is_the_same_shift(tmp_path, spec):
    distribution = resolve_shift(spec).draw(6, seeded(0))
    save_distribution(distribution, tmp_path / "shift.json")
    loaded = resolve_shift(tmp_path / "shift.json").draw(6, seeded(1))
    assert np.array_equal(loaded.sample(200, seeded(2)), distribution.sample(200, seeded(2)))


def test_weights_round_trip_byte_for_byte(tmp_path):
    save_weights(load_network(STORED / "xor.safetensors"), tmp_path / "again.safetensors")
    again, stored = (
        load_network(p) for p in (tmp_path / "again.safetensors", STORED / "xor.safetensors")
    )
    assert [w.tobytes() for w in again.weights] == [w.tobytes() for w in stored.weights]


def test_foreign_weights_are_refused(tmp_path):
    path, tensors = tmp_path / "m.safetensors", {"w": np.ones((1, 2))}
    safetensors.numpy.save_file(tensors, path)
    with pytest.raises(InputError, match="not a network that shiftlearn saved"):
        load_network(path)
    about = '{"format": "shiftlearn-network", "version": 1}'
    safetensors.numpy.save_file(tensors, path, {"shiftlearn": about})
    with pytest.raises(InputError, match=r"no tensor '0\.weight'"):
        load_network(path)
