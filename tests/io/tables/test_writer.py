import csv

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from shiftlearn.io.tables.labelling import label_table
from shiftlearn.io.tables.reader import read_table
from shiftlearn.io.tables.writer import write_table

NAME = st.text("ab01 =+-@_#'\",;|\t\né", min_size=1, max_size=6).map(str.strip).filter(bool)


@given(st.lists(NAME, min_size=1, max_size=5, unique=True))
@example(["-O2", "=x", "@risk", "+1", "'-O2", "_GLIBCXX", "label", "# note", "sep=;"])
def test_names_never_run_as_formulas_and_read_back_unchanged(tmp_path, names):
    x = np.random.default_rng(0).integers(2, size=(9, len(names)), dtype=np.uint8)
    extras = {"_row": np.arange(9) - 1, "_note": ["=1+1", 'a, "b"', ""] * 3}
    write_table(tmp_path / "t.csv", names, x, extras)
    with (tmp_path / "t.csv").open(newline="", encoding="utf-8") as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    assert [cell for cell in cells if cell.startswith(("=", "+", "-", "@"))] == ["-1"]
    table = read_table(tmp_path / "t.csv", labelled=False)
    assert list(table.names) == names and np.array_equal(table.x, x)
    assert table.bookkeeping == {key: list(map(str, values)) for key, values in extras.items()}


def test_a_table_of_bits_alone(tmp_path):
    write_table(tmp_path / "t.csv", ["a", "b"], np.array([[1, 0], [0, 1]]))
    assert (tmp_path / "t.csv").read_bytes() == b"a,b\n1,0\n0,1\n"


def test_a_label_is_never_replaced_by_an_empty_cell(tmp_path):
    (tmp_path / "q.csv").write_text("a,label\n0,fail\n,fail\n,\n1,\n")
    label_table(tmp_path / "q.csv", tmp_path / "l.csv", ["a"], np.arange(1), lambda x: x)
    assert (tmp_path / "l.csv").read_text() == "a,label\n0,0\n,fail\n1,1\n"
