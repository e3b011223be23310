"""The functions and codes that the learners of the distribution-shift paper are built on."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shiftlearn.core.bits import cube, seeded
from shiftlearn.core.errors import InputError
from shiftlearn.functions import families
from shiftlearn.functions.black_box import BlackBox
from shiftlearn.functions.codes import CircuitCode, NetworkCode, shortest_code
from shiftlearn.functions.layered import LayeredAutomaton
from shiftlearn.functions.network import Network
from shiftlearn.functions.parity import Parity
from shiftlearn.functions.probing import inputs_that_matter
from shiftlearn.functions.universal import UniversalNetwork
from shiftlearn.io.saved import load_function

STORED = Path(__file__).parents[1] / "stored" / "v1"


@given(st.integers(0, 999), st.integers(0, 3))
def test_a_circuit_survives_its_code(seed, spare):
    tree = families.tree(d=6, depth=2, seed=seed)
    code = CircuitCode(6, shortest_code(tree).gates + spare)
    string = code.write(tree)
    assert len(string) == code.length
    assert np.array_equal(code.read(string)(cube(6)), tree(cube(6)))


def test_a_deep_network_survives_its_code_only_if_it_is_quantised():
    network = Network([[[-4, 3]], [[1], [2]], [[0, -1]]], [[3], [-4, 0], [1]])
    code = shortest_code(network)
    assert code == NetworkCode(2, (1, 2), 3)
    assert np.array_equal(code.read(code.write(network)).scores(cube(2)), network.scores(cube(2)))
    with pytest.raises(InputError, match="whole numbers of 2 bits"):
        NetworkCode(2, (1, 2), 2).write(network)
    with pytest.raises(InputError, match="whole numbers"):
        NetworkCode(1, (), 8).write(Network([[[0.5]]], [[0]]))


@pytest.mark.parametrize("settled", [0, 0.5])
def test_the_universal_networks_gradient_is_the_derivative_of_its_output(settled):
    rng, network = seeded(0), UniversalNetwork(8, 2)
    shape = network.weights.shape
    weights = rng.uniform(0.55, 0.85, shape) * rng.choice([-1, 1], shape)
    weights[:, 0] = 0.8
    weights[:, 1:][rng.random(shape)[:, 1:] < settled] = 1
    for row in rng.integers(2, size=(4, 8), dtype=np.uint8):
        numeric = np.zeros(shape)
        for place in np.ndindex(shape):
            nudge = np.zeros(shape)
            nudge[place] = 1e-6
            up, down = (
                UniversalNetwork(8, 2, weights + s * nudge).scores(row[None]) for s in (1, -1)
            )
            numeric[place] = (up[0] - down[0]) / 2e-6
        assert np.count_nonzero(np.abs(numeric) > 1e-5) > 10
        assert UniversalNetwork(8, 2, weights).gradient(row) == pytest.approx(numeric, abs=1e-7)


def test_an_untrained_universal_network_is_zero_and_no_circuit():
    network = UniversalNetwork(8, 2)
    assert not network.scores(cube(8)).any()
    with pytest.raises(InputError, match="training has finished"):
        network.to_netlist()


@given(st.integers(0, 999))
def test_a_layered_automaton_agrees_with_its_circuit(seed):
    rng = seeded(seed)
    automaton = LayeredAutomaton(rng.integers(3, size=(5, 3, 2)), rng.integers(2, size=3))
    assert np.array_equal(automaton(cube(5)), automaton.to_netlist().evaluate(cube(5))[:, 0])


@pytest.mark.parametrize(
    "make",
    [
        lambda: LayeredAutomaton([[[0, 2], [0, 0]]], [0, 1]),
        lambda: LayeredAutomaton([[0, 0]], [1]),
        lambda: UniversalNetwork(8, 2, [[0.0]]),
        lambda: UniversalNetwork(3, 50),
    ],
)
def test_damaged_fields_are_refused(make):
    with pytest.raises(InputError):
        make()


@pytest.mark.parametrize("kind", ["layered-automaton", "universal-network"])
def test_version_1_files_load(kind):
    rule = load_function(STORED / f"{kind}.json")
    assert rule.kind == kind
    assert np.array_equal(rule(cube(6)), Parity(6, [0, 1])(cube(6)))


def test_probing_finds_the_inputs_that_matter_or_says_that_they_are_too_many():
    box = BlackBox(lambda x: x[:, [3, 9, 10, 17, 28, 39]].all(axis=1), 40)
    assert inputs_that_matter(box, seeded(0), 6).tolist() == [3, 9, 10, 17, 28, 39]
    assert inputs_that_matter(box, seeded(0), 5) is None
