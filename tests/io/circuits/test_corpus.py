"""The public circuits, against vectors from an independent simulator."""

import json
from dataclasses import replace

import numpy as np
import pytest

from shiftlearn.io.circuits.reader import read_netlist

pytestmark = pytest.mark.filterwarnings("ignore::shiftlearn.core.errors.ShiftlearnWarning")


def bits(vectors, key):
    return np.array([list(map(int, vector[key])) for vector in vectors], dtype=np.uint8)


def test_every_circuit_matches_its_golden_vectors(corpus):
    files = json.loads((corpus / "golden.json").read_text())["files"]
    assert len(files) == 59
    for name, golden in files.items():
        netlist = read_netlist(corpus / name)
        if name.endswith(".dimacs"):  # the simulator skips the names in its comments
            assert (netlist.d, netlist.input_names[31]) == (golden["n_inputs"], "Maven")
        else:
            assert list(netlist.input_names) == golden["inputs"], name
        assert list(netlist.output_names) == golden["outputs"], name
        vectors = golden["vectors"] + golden["extra_vectors"]
        x = bits(vectors, "in")
        assert (netlist.evaluate(x) == bits(vectors, "out")).all(), name
        assert len(netlist.next_states) == golden["n_latches"], name
        if golden["n_latches"]:
            following = replace(netlist, outputs=netlist.next_states).evaluate(x)
            assert (following == bits(vectors, "next")).all(), name


@pytest.mark.parametrize(
    "pair",
    [
        *[(f"{name}.aig", f"{name}.blif") for name in ("adder", "ctrl", "i2c", "int2float")],
        *[(f"{name}.aig", f"{name}.blif") for name in ("priority", "router")],
        ("halfadder.aag", "halfadder.aig"),
        ("toggle-re.aag", "toggle-re.aig"),
        ("c880.bench", "c880_crlf.bench"),
        ("c432.bench", "lg_C432.blif"),
        ("s27.bench", "lg_s27.blif"),
        ("inc.pla", "mcnc_inc.blif"),
    ],
)
def test_one_circuit_in_two_formats_is_one_function(corpus, pair):
    first, second = (read_netlist(corpus / "circuits" / name) for name in pair)
    rng = np.random.default_rng(0)
    x = (rng.random((4096, first.d)) < rng.random((4096, 1))).astype(np.uint8)
    assert (first.evaluate(x) == second.evaluate(x)).all()
