import bz2
import gzip
import lzma
import re

import numpy as np
import pytest

from shiftlearn.core.errors import InputError, ShiftlearnWarning
from shiftlearn.io.tables.reader import read_table

pytestmark = pytest.mark.filterwarnings("ignore::shiftlearn.core.errors.ShiftlearnWarning")

NAMES = ("größe", "use cache", "c")
X = np.random.default_rng(0).integers(2, size=(30, 3))
Y = X[:, 0] ^ X[:, 1]
ROWS = np.column_stack([X, Y])


def written(zero="0", one="1", separator=",", header=True):
    lines = [[(zero, one)[bit] for bit in row] for row in ROWS]
    return "".join(separator.join(line) + "\n" for line in [[*NAMES, "label"]] * header + lines)


def with_column(name, cell):
    header, *rows = written().splitlines()
    return "\n".join([f"{name},{header}", *(f"{cell(i)},{row}" for i, row in enumerate(rows))])


def with_labels(*cells):
    return "a,label\n" + "".join(f"{i % 2},{cell}\n" for i, cell in enumerate(cells))


@pytest.fixture
def read(tmp_path):
    def read(content, name="t.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(tmp_path / name, **options)

    return read


CLEAN = written()
HEADER, BODY = CLEAN.split("\n", 1)
MESSY = {
    **{f"separator {s!r}": written(separator=s) for s in (";", "\t", "|", ", ", " ; ")},
    **{e: CLEAN.encode(e) for e in ("utf-8-sig", "utf-16", "utf-32", "cp1252")},
    **{
        pair: written(*pair.split("/"))
        for pair in (
            "-1/+1",
            "FALSE/True",
            "f/T",
            "n/Y",
            "No/yes",
            "off/ON",
            "pass/Fail",
            "0.0/1e0",
        )
    },
    "spaces between": written(separator=" \t ").replace("use cache", '"use cache"'),
    "decimal commas": written("0,0", "1,0", ";"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "gzip": gzip.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "R's row names": "\n".join([HEADER, *(f'"{i}",{row}' for i, row in enumerate(BODY.split()))]),
    "no last newline": CLEAN.rstrip(),
    "quoted": re.sub(r"[^,\n]+", r' "\g<0>" ', CLEAN),
    "no-break spaces": written("0\xa0", "\xa01"),
    "titles": "Nightly runs\nexported,2024-01-01\n\n" + CLEAN,
    "padded titles": "Nightly runs,,,\nruns,1,,\n,,,\n" + CLEAN,
    "wide title": "one, two, three, four, five, six\n" + CLEAN,
    "sep line": "sep=;\n" + written(separator=";"),
    "units": f"{HEADER}\n(flag),(flag),,(result)\n{BODY}",
    "blank rows": CLEAN.replace("\n", "\n\n , ,,\n"),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "comments": f"# {HEADER}\n{BODY}# the end, at last\n",
    "joined files": CLEAN.replace("\n", f"\n\ufeff{HEADER}\n", 3),
    "row numbers": with_column("", str),
    "ids of 0s and 1s": with_column("id", "{:06b}".format),
    "ids like comments": with_column("id", "#{}".format),
    "free text": with_column("notes", '"run {}, on ""main"";\nit was slow"'.format),
    "bookkeeping": with_column("_role", lambda i: i % 2),
}


@pytest.mark.parametrize("how", ["clean", *MESSY])
def test_a_messy_file_reads_like_the_clean_one(read, how):
    table = read(MESSY.get(how, CLEAN))
    assert (table.names, table.outputs, table.missing) == (NAMES, ("label",), None)
    assert np.array_equal(table.x, X) and np.array_equal(table.bits, Y) and table.labelled.all()


@pytest.mark.parametrize("title", ["", "Nightly runs\n"])
def test_without_a_header_the_first_row_is_data(read, title):
    table = read(title + written("n", "y", header=False))
    assert (table.names, table.outputs) == (("x0", "x1", "x2"), ("x3",))
    assert np.array_equal(table.x, X)
    words = read(title + "red,big,cat\nred,small,dog\nblue,big,dog\nblue,small,cat\n")
    assert words.x.tolist() == [[1, 0], [1, 1], [0, 0], [0, 1]]


@pytest.mark.parametrize("header", ["t,f,y,n", "1,2,3,22", "0,1,y,label"])
def test_a_header_that_looks_like_values(read, header):
    table = read(f"{header}\n{BODY}")
    assert table.names == tuple(header.split(",")[:3]) and np.array_equal(table.x, X)


def test_missing_is_never_zero(read):
    table = read("a,b,label\n1,?,1\n\n0,1,\nNA,0,0\n1,1\n0,0,skipped\n")
    assert table.labelled.tolist() == [True, False, True, False, False]
    assert np.argwhere(table.missing).tolist() == [[0, 1], [2, 0]]
    assert table.lines.tolist() == [2, 4, 5, 6, 7]


def test_a_design_keeps_constant_inputs_and_its_bookkeeping(read):
    design = "a,target,_row,_role\n1,0,007,fit\n1,0,8,\n"
    table = read(design, labelled=False)
    assert (table.names, table.x.tolist()) == (("a", "target"), [[1, 0], [1, 0]])
    assert table.bookkeeping == {"_row": ["007", "8"], "_role": ["fit", ""]}
    with pytest.raises(InputError, match="no label column"):
        read(design)


def test_categories_become_named_inputs(read):
    rows = "maven,sql,x,0\nGradle,mongo,,1\nmaven,,x,1\nGradle,redis,,0\n" * 2
    table = read("tool,db,tick,label\n" + rows)
    assert table.names == ("tool=maven", "db=mongo", "db=redis", "db=sql", "tick=x")
    expected = [[1, 0, 0, 1, 1], [0, 1, 0, 0, 0], [1, 0, 0, 0, 1], [0, 0, 1, 0, 0]]
    assert table.x[:4].tolist() == expected
    assert "tool: maven = 1, Gradle = 0, as the input tool=maven" in table.coding


def test_ignored_columns_are_named(read):
    with pytest.warns(ShiftlearnWarning, match="ignored .*: run"):
        table = read(with_column("run", "r{}".format), ignore=["c"])
    assert table.names == NAMES[:2]


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (("pass", "FAIL", "pass"), {}, [0, 1, 0]),
        (("pass", "FAIL", "pass"), {"positive": "Pass"}, [1, 0, 1]),
        (("1", "0", "1.0"), {"positive": "0"}, [0, 1, 0]),
        (("cat", "dog", "dog"), {}, [1, 0, 0]),
        (("cat", "dog", "hen"), {"positive": "dog"}, [0, 1, 0]),
        (("3.1", "3.10", "3.9"), {"positive": "3.10"}, [0, 1, 0]),
        (("2", "2.5", "1e3"), {"threshold": 2}, [0, 1, 1]),
        (('"1,5"', '"1,234"', "1.234"), {"threshold": 2}, [0, 0, 1]),
        (('"1,234.5"', '"1,234"', "1.234"), {"threshold": 2}, [1, 1, 0]),
    ],
)
def test_labels(read, cells, options, expected):
    assert read(with_labels(*cells), **options).bits.tolist() == expected


def test_choosing_the_label(read):
    votes = "red,y,n\nblue,n,y\nred,n,n\nblue,y,y\n"
    with pytest.raises(InputError, match="--label 0 or --label -1"):
        read(votes)
    assert read(votes, positive="blue").bits.tolist() == [0, 1, 0, 1]
    assert read(votes, label="-1").bits.tolist() == [0, 1, 0, 1]
    assert read("Result,a,b\n1,0,1\n0,0,0\n").outputs == ("Result",)
    assert read(CLEAN, label="C").names == NAMES[:2]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "line 1: the file is empty"),
        (HEADER, {}, "no rows"),
        (b"PK\x03\x04\0\0\x08\0\n", {}, "Save it as CSV"),
        (
            CLEAN + "1,2,1,1\n",
            {},
            "line 32: the column 'use cache' holds bits, but this cell is '2'",
        ),
        (CLEAN + "1,-1,1,1\n", {}, "line 32: the column 'use cache' holds bits"),
        (CLEAN + "1,0,1,1,0\n", {}, "line 32: the row has more cells"),
        (CLEAN + "1,0\n", {}, "line 32: the row that starts with '1' has 2 of"),
        (CLEAN + '1,0,"1,1\n0,0,0,0\n', {}, "line 32: the row never ends"),
        (CLEAN + '1,0,"1,1\n0,0,"0,0\n', {}, "line 32: a quote"),
        (CLEAN + "1,0,1,maybe\n", {}, "line 32: 'maybe' is not a known label"),
        (CLEAN + "1,0,1,-1\n", {}, "both 0 and -1"),
        (CLEAN.replace(",c,", ",größe,"), {}, "both named 'größe'"),
        (CLEAN.replace(",c,", ",Label,"), {}, "2 columns named label"),
        (CLEAN, {"label": "lable"}, "Did you mean label"),
        (CLEAN, {"positive": "crash"}, "never holds 'crash'"),
        (CLEAN, {"positive": "1", "threshold": 0}, "not both"),
        (with_labels("pass", "F"), {}, "false or fail"),
        (with_labels(1.5, 2.5, 3.5, 4.5), {}, "--threshold"),
        (with_labels(1, "2 ms"), {"threshold": 1}, "line 3: in the label column 'label', '2 ms'"),
        (with_labels(1, '"1,234"'), {"threshold": 1}, "may group thousands"),
        ("label\n1\n0\n", {}, "no column that can be an input"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_an_ambiguity_is_named(read, content, options, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read(content, **options)


def test_rows_and_characters_that_straddle_blocks(read):
    note = "é" * 500 + "\n" + "ü" * 500
    text = "a,_note,label\n" + "1,,0\n" * 250_000 + f'0,"{note}",1\n' * 1500
    table = read(text)
    assert table.bookkeeping["_note"][250_000:] == [note] * 1500
    assert (table.bits.sum(), table.lines[-1]) == (1500, 253_000)


def test_pla_samples(read):
    table = read(".i 2\n.o 1\n.type fr\n\n10 1\n01 0\n11 -\n.e\n", "t.pla")
    assert (table.names, table.x.tolist()) == (("i0", "i1"), [[1, 0], [0, 1], [1, 1]])
    assert (table.bits.tolist(), table.labelled.tolist()) == ([1, 0, 0], [True, True, False])
    assert table.lines.tolist() == [5, 6, 7]
    two = read(".i 1\n.o 2\n.ob p q\n1 01\n0 10\n", "t.pla", label="q")
    assert (two.names, two.bits.tolist()) == (("i0",), [1, 0])
    with pytest.raises(InputError, match=r"line 3: .*circuit and not samples"):
        read(".i 2\n.o 1\n1- 1\n", "t.pla")


@pytest.mark.parametrize(
    ("name", "options", "pandas_options", "inputs", "label"),
    [
        ("Poelwijk2019.csv", {"threshold": 1}, {}, slice(1, 14), lambda f: f.fitness > 1),
        ("LLVM_AllNumeric.csv", {"threshold": 230}, {}, slice(0, 10), lambda f: f.PERF > 230),
        (
            "house-votes-84.data",
            {"positive": "democrat"},
            {"header": None},
            slice(1, 17),
            lambda f: f[0] == "democrat",
        ),
        (
            "jhipster_random1.csv",
            {"label": "Build"},
            {"sep": ";"},
            slice(2, 3),
            lambda f: f.Build == "KO",
        ),
    ],
)
def test_public_tables_agree_with_pandas(corpus, name, options, pandas_options, inputs, label):
    import pandas as pd

    table = read_table(corpus / "tables" / name, **options)
    frame = pd.read_csv(corpus / "tables" / name, **pandas_options)
    cells = frame.iloc[:, inputs].astype(str).isin(["1", "y", "True"]).to_numpy()
    assert np.array_equal(table.x[:, : cells.shape[1]], cells)
    assert np.array_equal(table.bits, label(frame))


def test_categories_stay_as_typed(read):
    rows = "3.1,-O,TRUE,4,0\n3.10,-o,true,4.0,1\n3.9,-g,auto,8,0\n" * 2
    with pytest.warns(ShiftlearnWarning, match="'-O' and '-o' differ only in case"):
        table = read("python,flag,lto,jobs,label\n" + rows)
    assert table.space.options == {"python": ("3.1", "3.10", "3.9"), "flag": ("-g", "-O", "-o")}
    assert table.space.switches == ("lto=TRUE", "jobs=8")
    assert table.x[:2].tolist() == [[1, 0, 0, 0, 1, 0, 1, 0], [0, 1, 0, 0, 0, 1, 1, 0]]
    assert table.categories["jobs"] == ["4", "8"]


@pytest.mark.parametrize("remarks", [{}, {7: "ran twice"}, {450: "ask Sam", 3: "x", 9: "y z"}])
def test_a_last_column_of_notes_is_not_the_label(read, remarks):
    rows = (f"{i % 2},{i // 2 % 2},{int(i % 4 == 3)},{remarks.get(i, '')},\n" for i in range(500))
    table = read("a,b,crashes,notes,more\n" + "".join(rows))
    assert table.outputs == ("crashes",) and table.bits.sum() == 125


def test_spellings_that_programs_change_are_one_category(read):
    table = read("v,label\n" + '1.5,0\n1.5E+00,0\n１．５,0\n"1,5",0\nant,1\nant.,1\n')
    assert (table.names, table.x.ravel().tolist()) == (("v=ant",), [0, 0, 0, 0, 1, 1])


def test_a_column_named_for_remarks_is_not_the_label(read):
    assert read("a,b,Remarks\n" + "0,1,checked\n1,0,checked\n" * 3).outputs == ("b",)


def test_a_label_that_starts_late_is_still_the_label(read):
    rows = (f"{i % 2},{i // 2 % 2},{i % 2 if i >= 450 else ''}\n" for i in range(500))
    table = read("a,b,crashes\n" + "".join(rows))
    assert table.outputs == ("crashes",) and table.labelled.sum() == 50
    assert read("a,b,result\n0,1,\n1,1,\n").outputs == ("result",)


def test_a_table_from_r_leaves_out_its_row_names(read):
    table = read('"a" "b" "label"\n"1" TRUE FALSE FALSE\n"2" TRUE TRUE TRUE\n"3" NA TRUE FALSE\n')
    assert (table.names, table.x.tolist()) == (("a", "b"), [[1, 0], [1, 1], [0, 1]])
    assert table.bits.tolist() == [0, 1, 0]


def test_a_code_page_is_given(read):
    content = CLEAN.replace("größe", "кэш").encode("cp1251")
    assert read(content, encoding="cp1251").names[0] == "кэш"
    with pytest.warns(ShiftlearnWarning, match="--encoding"):
        read(content, encoding="utf-8")
    for name in ("klingon", "hex", "utf-16"):
        with pytest.raises(InputError, match="encoding"):
            read(content, encoding=name)


def test_several_labels_and_numbers(read):
    text = "a,crash,ms\n0,0,1.5\n1,1,failed\n0,,2e3\n1,0,\n1,0,7\n"
    table = read(text, label=["crash", "ms"], numeric=None)
    assert (table.names, table.outputs) == (("a",), ("crash", "ms"))
    expected = [[0, 1.5], [1, np.nan], [np.nan, 2000], [0, np.nan], [0, 7]]
    assert np.array_equal(table.y, expected, equal_nan=True)


def test_a_large_table_of_words_reads_as_written(read):
    x = np.random.default_rng(1).integers(2, size=(3000, 40))
    rows = (",".join([f"run {i}", *np.where(row, "yes", " no")]) for i, row in enumerate(x))
    table = read("\n".join(["id," + ",".join(f"f{j}" for j in range(39)) + ",label", *rows]))
    assert np.array_equal(table.x, x[:, :-1]) and np.array_equal(table.bits, x[:, -1])
