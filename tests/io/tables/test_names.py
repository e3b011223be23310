import pytest

from shiftlearn.core.errors import InputError, ShiftlearnWarning
from shiftlearn.io.tables.names import read_names

pytestmark = pytest.mark.filterwarnings("ignore::shiftlearn.core.errors.ShiftlearnWarning")


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("# flags\r\n -O2 \r\n\r\ngröße\r\nuse cache".encode("utf-16"), "-O2|größe|use cache"),
        (b"debug, cache, lto, pic\n", "debug|cache|lto|pic"),
        (b"debug;use cache;lto;", "debug|use cache|lto"),
        (b"debug\tcache", "debug|cache"),
        (b"-O2 -Wl,-z -g", "-O2|-Wl,-z|-g"),
        (b'["debug", "a, b"]', "debug|a, b"),
        (b"-Wl,-z\n-static\nlto\n", "-Wl,-z|-static|lto"),
        (b"INPUT(a)\nINPUT(b)\nOUTPUT(y)\ny = AND(a, b)\n", "a|b"),
        (b"aig 1 1 0 1 0\n2\ni0 go\n", "go"),
        (b"c 1 A\nc 2 B\np cnf 2 1\n1 2 0\n", "A|B"),
    ],
)
def test_names(tmp_path, content, names):
    (tmp_path / "names").write_bytes(content)
    assert read_names(tmp_path / "names") == tuple(names.split("|"))


def test_what_is_no_list_of_names(tmp_path):
    path = tmp_path / "names.txt"
    for text, message in [
        ("a\nb\na\n", "line 3: 'a' is also on line 1"),
        ("\n", "no names"),
        ("a,b,label\n0,1,1\n", "row of a table"),
    ]:
        path.write_text(text)
        with pytest.raises(InputError, match=message):
            read_names(path)
    path.write_text("debug, cache\nlto, pic\n")
    with pytest.warns(ShiftlearnWarning, match="each line is read as one name"):
        read_names(path)
