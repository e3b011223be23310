import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shiftlearn.blackbox.fit.formulas.gates import simulate, tidy_fully
from shiftlearn.blackbox.fit.formulas.tidying import plainest
from shiftlearn.core.bits import cube
from shiftlearn.core.errors import InputError
from shiftlearn.functions.boosted import BoostedTrees, Xor
from shiftlearn.functions.formula import IF, MAJORITY, Formula
from shiftlearn.functions.netlist import AND, XOR
from shiftlearn.functions.parity import Parity
from shiftlearn.io.saved import load_function

D = 6
X = cube(D)


@st.composite
def formulas(draw):
    gates = []
    for g in range(draw(st.integers(0, 10))):
        kind = draw(st.sampled_from([AND, XOR, IF, MAJORITY]))
        a, b, c = (2 * (D + g) + 1 - draw(st.integers(0, 2 * (D + g) + 1)) for _ in range(3))
        gates.append((kind, a, b, c if kind >= IF else 0))
    return Formula(D, gates, 2 * (D + len(gates)) + draw(st.integers(0, 1)))


def by_definition(formula):
    values = [np.zeros(len(X), dtype=int), *X.T]
    for kind, *operands in formula.gates:
        a, b, c = (values[literal >> 1] ^ (literal & 1) for literal in operands)
        values.append([a & b, a ^ b, np.where(a, b, c), (a + b + c) // 2][kind])
    return values[formula.output >> 1] ^ (formula.output & 1)


def by_reading(text):
    """Evaluate a formula's text, by rewriting it as NumPy."""
    scope = {f"x{i}": X[:, i] == 1 for i in range(D)}
    scope |= {"TRUE": np.ones(len(X), bool), "FALSE": np.zeros(len(X), bool), "where": np.where}
    scope["MAJORITY"] = lambda *votes: np.sum(votes, axis=0) >= 2
    words = {"NOT": "~", "AND": "&", "OR": "|", "XOR": "^", "THEN": ",", "ELSE": ","}

    def value(part):
        part = re.sub(r"\b(NOT|AND|OR|XOR|THEN|ELSE)\b", lambda m: words[m[1]], f"({part})")
        return eval(part.replace("(IF", "where("), scope)

    rule, _, definitions = text.partition(" WHERE ")
    for definition in filter(None, definitions.split("; ")):
        name, _, part = definition.partition(" = ")
        scope[name] = value(part)
    return value(rule)


@given(formulas())
def test_gates_text_and_plainest_form_all_mean_the_same(formula):
    expected = by_definition(formula)
    assert (formula(X) == expected).all()
    assert (by_reading(formula.formula()) == expected).all()
    assert (plainest(formula)(X) == expected).all()


@given(formulas())
def test_tidying_and_packed_simulation_keep_the_function(formula):
    gates, output = tidy_fully(formula.gates, formula.output, D + 1)
    assert len(gates) <= len(formula.gates)
    assert (by_definition(Formula(D, gates, output)) == by_definition(formula)).all()
    values = np.zeros((D + 1 + len(gates), 1), dtype=np.uint64)
    values[1 : D + 1] = np.packbits(X.T.copy(), axis=1, bitorder="little").view(np.uint64)
    simulate(gates, D + 1, values)
    answers = np.unpackbits(values[output >> 1].view(np.uint8), bitorder="little") ^ (output & 1)
    assert (answers == by_definition(formula)).all()


def test_a_formula_reads_in_the_users_names():
    gates = [(XOR, 2, 4, 0), (AND, 7, 8, 0)]
    rule = Formula(3, gates, 11).named(["-O2", "fast math", "lto"])
    assert rule.formula() == 'lto OR (-O2 XOR NOT "fast math")'


def test_the_stored_rule_loads():
    rule = load_function(Path(__file__).parents[1] / "stored/v1/fitted.json")
    a, b, c = cube(3).T
    assert (rule(cube(3)) == a ^ (np.where(a, b, c) & c)).all()


@pytest.mark.parametrize(
    "make",
    [
        lambda: Formula(2, [(AND, 2, 6, 0)], 6),
        lambda: Formula(2, [(4, 2, 4, 0)], 6),
        lambda: Formula(2, [], 6),
        lambda: BoostedTrees(2, [], [(0, 1, 1), (1, 1, 1)], [0, 0], [0], 0),
        lambda: BoostedTrees(2, [], [(2, 1, 1), (0, 0, 0)], [0, 0], [0], 0),
        lambda: Xor(2, [Parity(3, [0])]),
    ],
)
def test_damaged_fields_are_refused(make):
    with pytest.raises(InputError):
        make()
