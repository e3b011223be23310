import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from shiftlearn.core.bits import cube, signs
from shiftlearn.functions.builder import NetlistBuilder
from shiftlearn.functions.junta import Junta
from shiftlearn.functions.netlist import default_names
from shiftlearn.functions.parity import SparseFourier


@given(st.lists(st.integers(-40, 40), max_size=6), st.integers(-100, 100))
def test_a_threshold_gate_compares_the_weighted_sum(weights, threshold):
    builder, x = NetlistBuilder(default_names(len(weights))), cube(len(weights))
    output = builder.at_least([builder.input(i) for i in range(len(weights))], weights, threshold)
    labels = builder.finish([output], ["y"]).evaluate(x)[:, 0]
    assert (labels == (x @ np.array(weights, dtype=int) >= threshold)).all()


@given(st.lists(st.integers(0, 1), min_size=16, max_size=16))
def test_a_table_becomes_gates(table):
    assert Junta(4, range(4), table).to_netlist().evaluate(cube(4))[:, 0].tolist() == table


@given(st.lists(st.tuples(st.sets(st.integers(0, 4)), st.integers(-9, 9)), max_size=6))
def test_a_fourier_sum_is_true_exactly_where_it_is_negative(terms):
    x = cube(5)
    total = sum((c * signs(x[:, sorted(s)]).prod(axis=1) for s, c in terms), np.zeros(32))
    function = SparseFourier(5, [sorted(s) for s, _ in terms], [c / 8 for _, c in terms])
    assert (function(x) == (total < 0)).all()


def test_a_cone_keeps_only_what_its_output_needs():
    builder = NetlistBuilder("abcd")
    a, b, c, d = map(builder.input, range(4))
    cone = builder.finish([builder.and_(a, b), builder.xor(c, d) ^ 1], ["p", "q"]).cone(1)
    assert (len(cone.gates), cone.reads().tolist()) == (1, [2, 3])
    assert (cone.evaluate(cube(4))[:, 0] == (cube(4)[:, 2] == cube(4)[:, 3])).all()
