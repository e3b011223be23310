import numpy as np
import pytest

from shiftlearn.core.errors import InputError
from shiftlearn.theory.signrank.specs import resolve_matrix

pytestmark = pytest.mark.filterwarnings("ignore::shiftlearn.core.errors.ShiftlearnWarning")

EXPECTED = [[1, -1, 1], [-1, -1, 1]]


@pytest.mark.parametrize(
    "text",
    [
        "1,-1,1\n-1,-1,1",
        "1,0,1\r\n\r\n0,0,1\r\n",
        "\ufeff+1;−1;+1;\n−1;−1;+1;\n",
        "1,0;-1,0;1,0\n-1,0;-1,0;1,0\n",
        "# made by hand\n 1.0e+00 -1.0e+00  1.0e+00\n-1.0e+00 -1.0e+00  1.0e+00\n",
        "+ - +\n- - +\n",
        "My matrix\na,b,c\nTRUE,FALSE,TRUE\nFALSE,FALSE,TRUE\n",
        ",0,1,2\n0,1,-1,1\n1,-1,-1,1\n",
        '"","V1","V2","V3"\n"1",1,-1,1\n"2",-1,-1,1\n',
        "f\t1\t-1\t1\ng\t-1\t-1\t1\n",
    ],
)
def test_ways_to_write_one_matrix(tmp_path, text):
    (path := tmp_path / "m.csv").write_bytes(text.encode())
    assert resolve_matrix(path).signs.tolist() == EXPECTED


def test_a_numpy_file(tmp_path):
    np.save(tmp_path / "m.npy", np.array(EXPECTED) > 0)
    assert resolve_matrix(tmp_path / "m.npy").signs.tolist() == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,-1,1\n1,-1\n", "line 2: the row has 2 entries, but line 1 has 3"),
        ("1,-1\n1,0.5\n", "line 2: the entry '0.5' in column 2 is no sign"),
        ("x,-1\n1,1\n1,1\n", "line 1: the entry 'x' in column 1"),
        ("2,3\n1,1\n", "line 1: the entry '2'"),
        ("1,-1,-1\n1,0,1\n", "line 2: the entry '0'"),
        ("1,,1\n1,1,1\n", "line 1: the entry '' in column 2"),
        ("1,1\nnan,1\n", "line 2: the entry 'nan'"),
        ("1,1\n#N/A,1\n", "line 2: the entry '#N/A'"),
        ("-,-\n1,-1\n", "line 1: the entry '-'"),
        ("", "no row of signs"),
        ("a,b\n", "no row of signs"),
    ],
)
def test_a_bad_file_is_refused_with_its_place(tmp_path, text, message):
    (path := tmp_path / "m.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        resolve_matrix(path)


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        ([[1, -1], [1]], "rectangular"),
        ([[1, 2]], "row 0, column 1 is no sign"),
        ([], "rows and columns"),
        ("hadamard:n=12", "power of 2"),
        ("hadamard:n=1048576", "past the limit"),
        ("hadamrd:n=4", "Did you mean hadamard"),
        ("razborov-sherstov:m=1000", "between 1 and 64"),
        (["parity:d=3,k=1", "parity:d=4,k=1"], "one number of inputs"),
    ],
)
def test_bad_matrices(matrix, message):
    with pytest.raises(InputError, match=message):
        resolve_matrix(matrix)
