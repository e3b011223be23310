import numpy as np
import pytest

import shiftlearn as sl
from shiftlearn.io.spaces import read_row, resolve_space

TOML = """
inputs = ["lto", "-Wl,-z"]
require = ["lto => python=3.10"]
[options]
python = [3.1, 3.10]
"""


def written(folder, name, text):
    (folder / name).write_text(text)
    return folder / name


def test_a_file_and_flags_make_one_space(tmp_path):
    path = written(tmp_path, "space.toml", TOML)
    space = resolve_space("1", ['cc=gcc, "a,b"'], ['"-Wl,-z" | x0'], path)
    assert space.names == ("x0", "lto", "-Wl,-z", "python=3.1", "python=3.10", "cc=gcc", "cc=a,b")
    assert space.require == ("lto => python=3.10", '"-Wl,-z" | x0')


def test_a_feature_model_keeps_its_names(tmp_path):
    path = written(tmp_path, "model.txt", "c 1 Web server\nc 2 TLS\np cnf 2 1\n-2 1 0\n")
    rows = resolve_space(space=path).sample(60, np.random.default_rng(0))
    assert np.unique(rows, axis=0).tolist() == [[0, 0], [1, 0], [1, 1]]


def test_every_feature_of_a_real_model_varies_if_it_can(corpus):
    path = corpus / "circuits/jhipster_model.dimacs"
    space = resolve_space(space=path)
    rows = space.sample(1000, np.random.default_rng(0))
    assert sl.target(path)(rows).all()
    for j, rate in enumerate(rows.mean(axis=0)):
        assert rate > 0.05 or not space.satisfiable({j: 1})
        assert rate < 0.95 or not space.satisfiable({j: 0})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('input = ["a"]', "Did you mean inputs"),
        ('[options]\nopt = ["a", "b"]\nrequire = ["opt=a"]', "Move it up"),
        ("[options]\nopt = 3", "list of values"),
        ('inputs = ["a", "a"]', "twice"),
        ('inputs = "a"', "must be a list"),
        ("a, b", "neither TOML"),
    ],
)
def test_a_mistake_in_a_space_file_is_named(tmp_path, text, message):
    with pytest.raises(sl.InputError, match=message):
        resolve_space(space=written(tmp_path, "space.toml", text))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("row.txt", "# fails\nlto\n\n-Wl,-z\npython=3.10\n"),
        ("row.txt", "lto -Wl,-z python = 3.10"),
        ("row.json", '{"lto": true, "-Wl,-z": 1, "python": "3.10"}'),
    ],
)
def test_a_row_is_read_as_people_write_it(tmp_path, name, text):
    space = resolve_space(space=written(tmp_path, "space.toml", TOML))
    assert read_row(written(tmp_path, name, text), space).tolist() == [1, 1, 0, 1]
    assert read_row("all", space).tolist() == [1, 1, 0, 1]
    assert read_row("none", space).tolist() == [0, 0, 1, 0]


@pytest.mark.parametrize(
    ("text", "message"),
    [("lto\npython=3.1", "breaks"), ("lto", "needs one value"), ("\nltu", "line 2.*mean lto")],
)
def test_a_wrong_row_is_refused(tmp_path, text, message):
    space = resolve_space(space=written(tmp_path, "space.toml", TOML))
    with pytest.raises(sl.InputError, match=message):
        read_row(written(tmp_path, "row.txt", text), space)
