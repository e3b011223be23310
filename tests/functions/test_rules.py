from pathlib import Path

import numpy as np
import pytest

import shiftlearn as sl
from shiftlearn.core.bits import cube
from shiftlearn.core.errors import InputError
from shiftlearn.functions.dnf import Dnf
from shiftlearn.functions.formula import Formula
from shiftlearn.functions.netlist import AND, XOR
from shiftlearn.functions.parity import Parity
from shiftlearn.functions.rules import Rules
from shiftlearn.io.circuits.reader import read_netlist
from shiftlearn.io.saved import load_function

SPACE = sl.InputSpace(["a", "b"], {"opt": ["O0", "O1", "O2", "O3"]})


@pytest.mark.parametrize(
    ("rule", "text"),
    [
        (Dnf(6, [[(0, 1), (2, 0), (3, 0)]]), "a AND opt in {O2, O3}"),
        (
            Dnf(6, [[(0, 1), (4, 1)], [(1, 0)], [(0, 1), (5, 1)]]),
            "NOT b OR (a AND opt in {O2, O3})",
        ),
        (Dnf(6, [[(2, 0), (3, 0), (4, 0)], [(0, 1), (1, 1)]]), "opt=O3 OR (a AND b)"),
        (Dnf(6, [[(3, 1)], [(4, 1)], [(5, 1)]]), "opt in {O1, O2, O3}"),
        (Parity(6, [2], negate=True), "opt in {O1, O2, O3}"),
        (Parity(6, [0, 2, 3], negate=True), "a XOR opt in {O2, O3}"),
        (Parity(6, [0, 1], negate=True), "NOT (a XOR b)"),
        (Formula(6, [(AND, 7, 9, 0), (XOR, 2, 14, 0)], 16), "a XOR opt in {O2, O3}"),
        (Formula(6, [(AND, 2, 11, 0), (AND, 14, 13, 0)], 17), "NOT a OR opt in {O2, O3}"),
    ],
)
def test_an_options_bits_read_as_its_values_also_once_saved(rule, text, tmp_path):
    rule = rule.named(SPACE.names, SPACE.options)
    sl.save(rule, tmp_path / "rule.json")
    assert rule.formula() == load_function(tmp_path / "rule.json").formula() == text


def test_several_rules_are_one_file_and_one_circuit(tmp_path):
    parts = [Parity(3, [0, 2]), Dnf(3, [[(0, 1), (2, 1)]])]
    rules = Rules(3, parts, ["sum", "carry out"]).named("abc")
    assert rules.formula() == 'sum = a XOR c\n"carry out" = a AND c'
    sl.save(rules, path := tmp_path / "rules.json")
    x = cube(3)
    expected = np.column_stack([x[:, 0] ^ x[:, 2], x[:, 0] & x[:, 2]])
    sl.export(path, tmp_path / "rules.aig")
    circuit = read_netlist(tmp_path / "rules.aig")
    assert circuit.output_names == ("sum", "carry out")
    assert (circuit.evaluate(x) == expected).all() and (load_function(path)(x) == expected).all()
    assert sl.target(f"{path}:output=sum").formula() == "a XOR c"
    with pytest.raises(InputError, match="Choose one by position"):
        sl.target(path)


def test_stored_rules_keep_their_meaning():
    rules = load_function(Path(__file__).parents[1] / "stored/v2/rules.json")
    assert rules.formula() == "crash = lto AND opt in {O2, O3}\nslow = opt=O3"
    assert rules([[1, 0, 1, 0], [0, 0, 0, 1]]).tolist() == [[1, 0], [0, 1]]
