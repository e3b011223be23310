import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from shiftlearn.core.bits import seeded
from shiftlearn.functions.netlist import XOR, Netlist, default_names


@given(rows=st.integers(0, 2200), d=st.integers(0, 70), count=st.integers(0, 30))
@example(rows=1025, d=3, count=5)
@example(rows=9, d=0, count=0)
def test_bit_parallel_evaluation_matches_one_gate_at_a_time(rows, d, count):
    rng = seeded(rows)
    x = rng.integers(2, size=(rows, d), dtype=np.uint8)
    values, gates = [np.zeros(rows, dtype=np.uint8), *x.T], []
    for _ in range(count):
        gates.append([rng.integers(2), *rng.integers(2 * len(values), size=2)])
        a, b = (values[literal >> 1] ^ (literal & 1) for literal in gates[-1][1:])
        values.append(a ^ b if gates[-1][0] == XOR else a & b)
    outputs = tuple(range(2 * len(values)))
    gates = np.array(gates, dtype=np.int32).reshape(-1, 3)
    netlist = Netlist(default_names(d), gates, outputs, default_names(len(outputs)))
    expected = np.column_stack([values[literal >> 1] ^ (literal & 1) for literal in outputs])
    assert np.array_equal(netlist.evaluate(x), expected)
