"""Each quirk of each format, in a small file whose function is plain to see."""

import bz2
import gzip
import lzma
import re
from dataclasses import replace

import numpy as np
import pytest

import shiftlearn as sl
from shiftlearn.core.bits import cube
from shiftlearn.core.errors import InputError, ShiftlearnWarning
from shiftlearn.io.circuits.reader import read_netlist


@pytest.fixture
def read(tmp_path):
    def read(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_netlist(tmp_path / name)

    return read


def tables(netlist):
    """Each output's truth table, with the first input changing fastest."""
    return ["".join(map(str, column)) for column in netlist.evaluate(cube(netlist.d)).T]


A_AND_NOT_B = {
    "f.bench": "# note\nINPUT(a)\ninput( b )\nOUTPUT(y)\ny = AND(a, t) # later\nt = not(b)\n",
    "f.blif": ".model m\n.inputs a \\\n b\n.outputs y\n.names a b y\n10 1\n.end\n",
    "f.pla": ".i 2\n.o 1\n.ilb a b\n.ob y\n.p 1\n10 1\n.e\n",
    "f.aag": "aag 3 2 0 1 1\n2\n4\n6\n6 5 2\ni0 a\ni1 b\no0 y\n",
    "f.cnf": "c 1 a\nc 2 b\np cnf 2 2\n1 0\n-2 0\n",
}


@pytest.mark.parametrize("name", A_AND_NOT_B)
def test_text_formats_survive_any_saving(read, name):
    text = A_AND_NOT_B[name]
    for path, content in [
        (name, text),
        (name.upper(), text.replace("\n", "\r\n").encode("utf-8-sig")),
        (name, text.rstrip().encode("utf-16")),
        (f"{name}.gz", gzip.compress(text.encode())),
        ("no-ending", text),
    ]:
        netlist = read(path, content)
        assert (netlist.input_names, tables(netlist)) == (("a", "b"), ["0100"])


BENCH = "INPUT(1)\nINPUT(2)\nINPUT(3)\nOUTPUT(9)\n9 = {}\n"
BLIF = ".inputs a(0)\n.inputs b[1]\n.outputs y\n{}\n"
HALF_ADDER = ".model half\n.inputs p q\n.outputs s\n.names p q s\n01 1\n10 1\n.end\n"


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("f.bench", BENCH.format("NAND(1, 2, 3)"), ["11111110"]),
        ("f.bench", BENCH.format("NOR(1, 2, 3)"), ["10000000"]),
        ("f.bench", BENCH.format("XNOR(1, 2, 3)"), ["10010110"]),
        ("f.bench", BENCH.format("BUFF(2)\nOUTPUT(1)"), ["00110011", "01010101"]),
        ("f.bench", BENCH.format("LUT 0x2 ( 1, 3 )"), ["01010000"]),
        ("f.bench", BENCH.format("vdd"), ["11111111"]),
        ("f.blif", BLIF.format(".names a(0) b[1] y\n1- 0\n-1 0"), ["1000"]),
        ("f.blif", BLIF.format(".names y\n1"), ["1111"]),
        ("f.blif", BLIF.format(".names y\n0"), ["0000"]),
        ("f.blif", BLIF.format(".names y\n.wire_load_slope 0.1"), ["0000"]),
        ("f.blif", BLIF.format(".names t y\n0 1\n.conn b[1] t"), ["1100"]),
        ("f.blif", BLIF.format(".names a(0) y\n1 1\n.exdc\n.names b[1] y\n1 1\n.end"), ["0101"]),
        (
            "f.blif",
            BLIF.format(".subckt half p=t q=b[1] s=y\n.subckt half s=t q=a(0) p=b[1]\n.end")
            + HALF_ADDER,
            ["0101"],
        ),
        ("f.pla", ".i 2\n.o 2\n1\n2|1~# why\n0 1\n-4\n", ["0101", "0010"]),
        ("f.pla", ".i 2\n.o 1\n.type r\n11 0\n.e\nanything\n", ["1110"]),
        ("f.pla", ".i 1\n.o 1\n.e\n", ["00"]),
        ("f.dimacs", "p  cnf 2  2 \n 1\n2 0 -1 -2 0\n%\n0\n", ["0110"]),
        ("f.cnf", "p cnf 2 1\n1 2", ["0111"]),
        ("f.cnf", "p cnf 1 1\n0\n", ["00"]),
        ("f.cnf", "p cnf 1 0\n", ["11"]),
        ("f.aag", "aag 0 0 0 2 0\n0\n1\n", ["0", "1"]),
        ("f.aag", "aag 99 2 0 1 2\n40\n2\n8\n8 40 199\n198 2 40\nc\n\0\0", ["0100"]),
        ("f.aag", "aag 1 1 0 0 0 1\n2\n3\nb0 never\n", ["10"]),
        ("f.aig", b"aig 3 2 0 1 1\n7\n\x01\x03c\0\xff", ["1011"]),
        ("f.aig", "aag 1 1 0 1 0\n2\n2\n", ["01"]),
    ],
)
def test_quirk(read, name, content, expected):
    assert tables(read(name, content)) == expected


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("f.bench", "q = DFF(t)\nINPUT(a)\nOUTPUT(q)\nt = XOR(a, q)\n"),
        ("f.blif", ".latch t q re clk 2\n.inputs a\n.outputs q\n.names a q t\n10 1\n01 1\n"),
        ("f.aag", "aag 5 1 1 1 3\n2\n4 10 1\n4\n6 2 4\n8 3 5\n10 7 9\ni0 a\nl0 q\n"),
    ],
)
def test_latches_become_the_last_inputs(read, name, content):
    with pytest.warns(ShiftlearnWarning, match="1 latch output is read as extra"):
        netlist = read(name, content)
    assert (netlist.input_names, tables(netlist)) == (("a", "q"), ["0011"])
    assert tables(replace(netlist, outputs=netlist.next_states)) == ["0110"]


def test_absent_names_are_filled_in(read):
    assert read("f.pla", ".i 1\n.o 2\n.ob y\n1 11\n").output_names == ("y", "o1")
    assert read("f.aag", "aag 2 2 0 0 0\n2\n4\ni1 my b\n").input_names == ("i0", "my b")
    assert read("f.cnf", "c 1 clause\np cnf 3 1\n1 0\n").input_names == ("x1", "x2", "x3")


def test_liveness_sections_are_skipped_with_a_notice(read):
    with pytest.warns(ShiftlearnWarning, match="justice"):
        netlist = read("f.aag", "aag 3 2 0 1 1 0 1 1 1\n2\n4\n6\n3\n2\n2\n4\n5\n6 2 4\nc0 c\n")
    assert tables(netlist) == ["0001"]


def test_a_long_chain_in_reverse_order(read):
    n = 120_000
    gates = "".join(f"{2 * v} {2 * v - 1} 1\n" for v in range(n + 1, 1, -1))
    netlist = read("f.aag", f"aag {n + 1} 1 0 1 {n}\n2\n{2 * n + 2}\n{gates}")
    assert tables(netlist) == ["01"]
    chain = "".join(f"{v} = NOT({v - 1})\n" for v in range(5001, 0, -1))
    assert tables(read("f.bench", f"INPUT(0)\nOUTPUT(5001)\n{chain}")) == ["10"]


def test_binary_differences_of_several_bytes(read):
    # 20,000 inputs and the gate 40002 = 2 & 3: the differences are 39,999 and 1.
    netlist = read("f.aig", b"aig 20001 20000 0 1 1\n40002\n\xbf\xb8\x02\x01")
    assert np.array_equal(netlist.gates, [[0, 3, 2]])


DOUBLING = "".join(f".model m{i}\n.subckt m{i + 1}\n.subckt m{i + 1}\n.end\n" for i in range(60))


@pytest.mark.parametrize(
    ("name", "content", "line", "cause"),
    [
        ("f.bench", "", 1, "empty"),
        ("f.bench", "# nothing\nINPUT(a)\n", 2, "no output"),
        ("f.bench", BENCH.format("AND(1, 8)\n8 = OR(9, 2)"), 5, "depends on itself"),
        ("f.bench", BENCH.format("AND(1, 7)"), 5, "'7' is undriven"),
        ("f.bench", BENCH.format("AND(1, "), 5, "cut short"),
        ("f.bench", BENCH.format("NOT(1, 2)"), 5, "one input"),
        ("f.bench", BENCH.format("NADN(1, 2)"), 5, "NAND"),
        ("f.bench", BENCH.format("LUT 0x1ff (1, 2)"), 5, "4-bit table"),
        ("f.bench", BENCH.format("NOT(1)\n2 = NOT(1)"), 6, "already defined on line 2"),
        ("f.blif", BLIF.format(""), 3, "'y' is undriven"),
        ("f.blif", BLIF.format(".subckt absent a=y"), 4, "not in this file"),
        ("f.blif", BLIF.format(".mv y 3"), 4, "not supported"),
        ("f.blif", BLIF.format(".gate inv a=b[1] O=y"), 4, "not supported"),
        ("f.blif", BLIF.format(".names b[1] y\n1 1\n0 0"), 6, "mixes"),
        ("f.blif", BLIF.format(".names b[1] y\n1"), 5, "cannot read the row"),
        ("f.blif", ".model m\n.outputs y\n.subckt m y=y\n", 1, "contains itself"),
        ("f.blif", DOUBLING + ".model m60\n", 149, "past the limit"),
        ("f.pla", ".mv 3 2 4\n", 1, "not supported"),
        ("f.pla", ".i 2\n.o 1\n10 1\n1", 4, "cut short"),
        ("f.pla", ".i 2\n.o 1\n.p 2\n10 1\n", 4, "cut short"),
        ("f.pla", ".i 2\n.o 1\n1x 1\n", 3, "'x'"),
        ("f.pla", ".i 1000000000000\n", 1, "limit"),
        ("f.pla", ".i 1\n.o 1000000000000\n", 2, "limit"),
        ("f.cnf", "p cnf 2 2\n1 0\n", 2, "cut short"),
        ("f.cnf", "p cnf 2 1\n3 0\n", 2, "variable 3"),
        ("f.cnf", "p cnf 2 1\nx1 2 0\n", 2, "not a literal"),
        ("f.cnf", "p cnf 2 1000000000000\n", 1, "limit"),
        ("f.aig", "aig 1000000000001 1 0 1 1000000000000\n", 1, "limit"),
        ("f.aag", "aag 1000000000001 1 0 1 1000000000000\n", 1, "limit"),
        ("f.aag", "aag 1 1 0 1000000000000 0\n2\n2\n", 4, "cut short"),
        ("f.aag", "aag 2 1 0 1 1\n2\n4\n4 4 2\n", 4, "depends on itself"),
        ("f.aag", "aag 3 1 0 1 1\n2\n4\n4 6 2\n", 4, "nothing defines"),
        ("f.aag", "aag 2 2 0 1 0\n2\n2\n2\n", 3, "new, even literal"),
        ("f.aag", "aag 2 1 0 1 0\n2\n2\n4 2 2\n", 4, "not a symbol"),
        ("f.aig", b"aig 3 2 0 1 1\n6\n\x02", 3, "cut short"),
        ("f.aig", b"aig 3 2 0 1 1\n6\n\x02\x09", 3, "damaged"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_names_its_line(read, name, content, line, cause):
    with pytest.raises(InputError, match=rf"{name}, line {line}: .*{re.escape(cause)}"):
        read(name, content)


def test_other_files_are_refused(read, tmp_path):
    with pytest.raises(InputError, match="shiftlearn fit"):
        read("runs.csv", "a,label\n1,0\n")
    with pytest.raises(InputError, match=r"absent\.bench: No such file"):
        read_netlist(tmp_path / "absent.bench")


INNER = ".model inner\n.inputs a b\n.outputs y\n.names a b y\n11 1\n.end\n"
OUTER = ".model {}\n.inputs a b\n.outputs y\n.subckt inner a=a b=b y=t\n.names t y\n0 1\n.end\n"


def test_the_top_is_the_model_that_no_other_uses(read, tmp_path):
    assert tables(read("f.blif", INNER + OUTER.format("top"))) == ["1110"]
    other = ".model other\n.inputs a\n.outputs y\n.subckt absent a=a y=y\n.end\n"
    with pytest.warns(ShiftlearnWarning, match="'top', is read.*model=other"):
        assert tables(read("f.blif", INNER + OUTER.format("top") + other)) == ["1110"]
    for keys in ("model=inner", "output=y,model=inner"):
        assert sl.target(f"{tmp_path}/f.blif:{keys}")(cube(2)).tolist() == [0, 0, 0, 1]
    with pytest.raises(InputError, match="Did you mean inner"):
        sl.target(f"{tmp_path}/f.blif:model=iner")


@pytest.mark.parametrize(
    ("name", "text", "inputs", "table"),
    [
        ("f.pla", ".i 3\n.o 1\n.ilb a\nb\n-c\n.ob\ny\n11- 1\n.e\n", "a b -c", "00010001"),
        ("f.pla", ".i 2\n.o 1\n.ilb a\n-1 1\n.e\n", "a i1", "0011"),
        ("f.pla", ".i 2\n.o 1\n1- 1\n11 -\n.e\n", "i0 i1", "0101"),  # as ABC reads it
        ("f.blif", ".inputs d\n.clock c\n.outputs y\n.names d c y\n11 1\n", "d c", "0001"),
        ("f.blif", ".inputs d\n.clock c\n.outputs y\n.names d y\n1 1\n", "d", "01"),
        ("f.blif", ".inputs a\n.outputs y\n.names a $true $undef y\n110 1\n.conn p q\n", "a", "01"),
        ("f.bench", "INPUT(a)\nINPUT(b)\nOUTPUT(y)\ny = NXOR(a, b)\nz = NOT(w)\n", "a b", "1001"),
    ],
)
def test_what_other_tools_write(read, name, text, inputs, table):
    netlist = read(name, text)
    assert (netlist.input_names, tables(netlist)) == (tuple(inputs.split()), [table])


@pytest.mark.parametrize(("ending", "packer"), [("xz", lzma), ("bz2", bz2)])
def test_a_compressed_formula(read, ending, packer):
    assert tables(read(f"f.cnf.{ending}", packer.compress(b"p cnf 2 1\n1 -2 0\n"))) == ["1101"]
