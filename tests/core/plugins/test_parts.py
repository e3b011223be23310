import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import shiftlearn as sl
from shiftlearn.core import registry
from shiftlearn.core.spec import arguments, build, parse_spec

MINE = '''
import shiftlearn as sl

@sl.register("shift")
def sparse_mix(d, *, rho=0.1):
    """Uniform rows, and some with a single 1."""
    return sl.Mixture([sl.Product([0.5] * d), sl.Product([1 / d] * d)], weights=[1 - rho, rho])

@sl.register("target")
class FirstTwo(sl.BooleanFunction):
    def evaluate(self, x):
        return (x[:, 0] + x[:, 1]) == 1

@sl.register("shift")
def broken(d, *, by=0):
    return helper(by)

def helper(by):
    return sl.Product([1 / by])

@sl.register("shift")
def picky(d):
    raise sl.InputError("d must be odd")
'''


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(MINE)


def test_a_plugin_shows_in_the_list(cli):
    shifts = {s["name"]: s for s in cli("list", "--plugin", "mine.py", "--json").json["shifts"]}
    assert shifts["sparse-mix"] == {
        "name": "sparse-mix",
        "required": [],
        "optional": ["rho"],
        "about": "Uniform rows, and some with a single 1.",
        "kind": "fixed",
        "plugin": str(Path("mine.py").resolve()),
    }
    assert "first-two  d" in cli("list", "--plugin", "mine.py").out


def test_a_plugins_target_is_trained_and_learned(cli):
    options = ["first-two:d=6", "--plugin", "mine.py", "--json"]
    trained = cli("train", *options, "--shift", "sparse-mix:rho=0.2", "--net", 64).json
    assert trained["runs"][0]["converged"]
    assert cli("learn", *options).json["formula"] == "x0 XOR x1"
    assert cli("inspect", *options).code == 0


@pytest.mark.parametrize(
    ("shift", "code", "shown"),
    [
        ("broken", 1, ['mine.py", line 19, in helper', "1 / by", "ZeroDivisionError"]),
        ("broken:by=0.5", 2, ["in helper", "each between 0 and 1"]),
        ("picky", 2, ["d must be odd"]),
    ],
)
def test_a_plugin_that_raises_shows_its_own_frames_only(cli, shift, code, shown):
    outcome = cli("train", "parity:d=4,k=2", "--plugin", "mine.py", "--shift", shift)
    assert outcome.code == code
    assert all(text in outcome.err for text in shown)
    assert ("Traceback" in outcome.err) == (shift != "picky")
    assert f"{os.sep}shiftlearn{os.sep}" not in outcome.err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("def f(:", "not valid Python"),
        ("\nimport absent_module", 'bad.py", line 2'),
        ("@sl.register('shift')\ndef uniform(d): pass", "'uniform' is built in"),
        ("@sl.register('shift')\ndef sparse_mix(d): pass", "both have a shift 'sparse-mix'"),
        ("@sl.register('shfit')\ndef s(d): pass", "Did you mean shift"),
        ("@sl.register\ndef s(d): pass", "say what kind"),
        ("@sl.register('shift')\ndef s(): pass", "must take d"),
        ("sl.register('shift')(lambda d: 0)", "cannot name a shift"),
    ],
)
def test_a_bad_plugin_is_bad_input(cli, text, message):
    Path("bad.py").write_text(f"import shiftlearn as sl\n{text}" if "sl." in text else text)
    outcome = cli("list", "--plugin", "mine.py", "--plugin", "bad.py")
    assert outcome.code == 2
    assert message in outcome.err


def test_keys_take_their_types_from_annotations_or_defaults():
    @sl.register("shift")
    def keyed(d, needed, rate=0.1, *, scale=1, on=False, word="a", n: int | None = None, rng):
        return d, rng

    part = registry.find("shift", "keyed")
    spec = parse_spec("keyed:needed=3,rate=1,scale=0.5,on=yes,word=7,n=2")
    values = arguments(part, spec)
    assert repr(list(values.values())) == "[3, 1.0, 0.5, True, '7', 2]"
    assert build(part, spec, 5, "generator") == (5, "generator")
    with pytest.raises(sl.InputError, match="scale must be a finite number"):
        arguments(part, parse_spec("keyed:needed=1,scale=big"))


def test_a_part_is_given_only_the_context_that_it_takes():
    sl.register("probe", "one")(lambda net, k=2: (net, k))
    sl.register("probe", "two")(lambda net, f: (net, f))
    made = [build(registry.find("probe", n), parse_spec(n), "net", "f") for n in ("one", "two")]
    assert made == [("net", 2), ("net", "f")]


def test_a_target_may_be_a_plain_callable_and_a_later_definition_wins():
    sl.register("target", "bit")(lambda d: lambda x: x[:, 0])
    sl.register("target", "bit")(lambda d: lambda x: x[:, 1])
    assert sl.target("bit:d=2")([[0, 1], [1, 0]]).tolist() == [1, 0]


@pytest.mark.parametrize(
    ("made", "message"),
    [(None, "returned nothing"), ([0.5] * 4, "not a list"), (sl.Product([0.5]), "d is 4, not 1")],
)
def test_a_shift_that_returns_the_wrong_thing_is_told_so(made, message):
    sl.register("shift", "wrong")(lambda d: made)
    with pytest.raises(sl.InputError, match=message):
        sl.distribution("wrong", 4)


def test_a_learner_is_a_plugin_too(cli):
    Path("guess.py").write_text(
        "import shiftlearn as sl\n@sl.register('learner')\nclass Guess(sl.PacLearner):\n"
        "    def __init__(self, bit=0): self.bit = bit\n"
        "    def fit(self, problem, shift, examples, count, rng):\n"
        "        return sl.Learned(sl.Parity(problem.d, [self.bit]), 'consistent')"
    )
    options = ["parity:d=4,k=1", "--plugin", "guess.py", "--json", "--method"]
    errors = [cli("learn", *options, f"guess:bit={bit}").json["clean_error"] for bit in (0, 1)]
    assert errors == pytest.approx([0, 0.5], abs=0.03)


def test_the_least_subclasses_work_and_their_mistakes_are_named():
    class Sparse(sl.Distribution):
        def sample(self, n, rng):
            return rng.random((n, 4)) < 0.3

    class Sum(sl.BooleanFunction):
        def evaluate(self, x):
            return x.sum(axis=1)

    rows = sl.Mixture([Sparse(4), sl.Product([0] * 4)]).sample(4000, np.random.default_rng(0))
    assert rows.mean() == pytest.approx(0.15, abs=0.01)
    assert Sum(2).reads().tolist() == [0, 1]
    with pytest.raises(sl.InputError, match=r"Sum\.evaluate returns must be 0 or 1"):
        Sum(2)([[1, 1]])
    with pytest.raises(sl.InputError, match=r"must return shape \(3, 5\)"):
        Sparse(5).sample(3, np.random.default_rng(0))
    with pytest.raises(sl.InputError, match=r"Sparse\.log_mass"):
        Sparse(4).probability([[0] * 4])


def test_an_installed_package_registers_and_a_broken_one_is_only_reported():
    Path("wrong.py").write_text("1 / 0")
    (metadata := Path("mine-1.0.dist-info")).mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: mine\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text("[shiftlearn.plugins]\na = wrong\nb = mine\n")
    script = "import shiftlearn as sl; print(sl.distribution('sparse-mix:rho=0.25', 4).weights)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "[0.75 0.25]\n"
    assert 'wrong.py", line 1' in done.stderr
