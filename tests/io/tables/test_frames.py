"""A data frame gives what its CSV file gives, and its columns are matched by name."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import shiftlearn as sl
from shiftlearn.blackbox.data import as_dataset
from shiftlearn.core.errors import InputError, ShiftlearnWarning
from shiftlearn.io.tables.reader import read_table

pytestmark = pytest.mark.filterwarnings("ignore::shiftlearn.core.errors.ShiftlearnWarning")

RNG = np.random.default_rng(0)
BITS = pd.DataFrame(RNG.integers(2, size=(300, 4)), columns=list("abcd"))
GAP = np.arange(300) % 40 == 0
FRAMES = {
    "bits": BITS,
    "nullable": BITS.astype("boolean").mask(np.eye(300, 4) > 0),
    "mixed": BITS.astype({"a": bool, "b": float, "c": "Int8", "d": object}),
    "words": BITS.assign(a=np.where(BITS.a, "on", "off"), os=RNG.choice(["mac", "linux"], 300)),
    "categories": BITS.assign(
        python=pd.Categorical(RNG.choice(["3.1", "3.10", "3.9"], 300)),
        threads=pd.Series(RNG.choice([1, 2, 4], 300)).mask(GAP),
        when=pd.date_range("2024", periods=300),
        tags=[[i] for i in range(300)],
    ),
}


@pytest.mark.parametrize("kind", FRAMES)
@pytest.mark.parametrize("words", [(0, 1), (-1, 1), ("pass", "FAIL")])
def test_a_frame_gives_what_its_file_gives(tmp_path, kind, words):
    frame, y = FRAMES[kind], (BITS.a & BITS.b).map(dict(enumerate(words))).mask(GAP)
    frame.assign(label=y).to_csv(tmp_path / "t.csv", index=False)
    saved = read_table(tmp_path / "t.csv")
    for data in (as_dataset(frame, y), as_dataset(frame.assign(label=y))):
        assert data.names == saved.names and np.array_equal(data.x, saved.x)
        assert np.array_equal(data.missing, saved.missing)
        assert np.array_equal(data.y[:, 0], (BITS.a & BITS.b).mask(GAP), equal_nan=True)


def test_a_rule_finds_its_columns_by_name():
    y = BITS.a & ~BITS.b & 1
    rule = sl.fit(BITS, y).rule
    for frame in (*FRAMES.values(), BITS[list("dcba")], BITS[["b", "a"]], pa.table(BITS)):
        assert np.array_equal(rule(frame)[2:], y[2:])
    assert np.array_equal(rule(pd.DataFrame(BITS.to_numpy())), y)
    with pytest.raises(InputError, match="no column for the input 'b'"):
        rule(BITS.drop(columns="b"))
    with pytest.warns(ShiftlearnWarning, match="2 of 300 rows have an input with no value"):
        rule(FRAMES["nullable"])


@pytest.mark.parametrize("values", [[1, 2, 4, 8], [2, 8]])
def test_a_value_that_the_fit_never_saw_is_named(tmp_path, values):
    frame = BITS.assign(threads=np.resize(values, 300), os=RNG.choice(["mac", "linux"], 300))
    sl.export(sl.fit(frame, frame.threads == 8).rule, tmp_path / "rule.json")
    new = frame[:3].assign(threads=[8.0, 16, 2], os="bsd")
    new.to_csv(tmp_path / "q.csv", index=False)
    with pytest.warns(ShiftlearnWarning) as notices:
        assert sl.target(tmp_path / "rule.json")(new)[[0, 2]].tolist() == [1, 0]
        sl.label(tmp_path / "rule.json", tmp_path / "q.csv", tmp_path / "l.csv")
    assert ["'threads' holds '16.0', which" in str(n.message) for n in notices] == [True, True]


def test_a_design_is_still_a_design_as_a_frame(tmp_path):
    design = sl.design(["-O2", "b", "c"], 200)
    design.save(tmp_path / "q.csv")
    frame = pd.read_csv(tmp_path / "q.csv")
    data = as_dataset(frame[frame.columns[::-1]], design.x[:, 0])
    assert data.names == design.names and data.bookkeeping["_role"] == design.bookkeeping["_role"]


def test_a_centre_is_matched_by_name():
    expected = sl.design(list("abcd"), 100, around=[1, 0, 0, 0]).x
    frame = pd.DataFrame({"d": [0], "c": 0, "b": 0, "a": 1})
    for around in (frame, frame.iloc[0]):
        assert np.array_equal(sl.design(list("abcd"), 100, around=around).x, expected)


def test_a_stored_rule_knows_the_values_that_it_saw():
    rule = sl.target(Path(__file__).parents[2] / "stored/v2/rule-seen.json")
    with pytest.warns(ShiftlearnWarning, match="'bsd', which the fit never saw beside mac, linux"):
        assert rule(pd.DataFrame({"os": ["mac", "linux", "bsd"], "cache": 1})).tolist() == [1, 0, 0]
