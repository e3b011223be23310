import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import shiftlearn as sl
from shiftlearn.io.store import Store
from shiftlearn.training import comparison

QUICK = {"net": 8, "steps": 300, "eval_every": 100, "no_stop": True, "jobs": 1}


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def listed(folder="out"):
    return json.loads(Path(folder, "runs.json").read_text())["runs"]


def weights(folder="out"):
    return sorted(path.name for path in Path(folder).glob("*.safetensors"))


def test_a_second_call_leaves_no_stale_file_and_the_first_comes_back_without_training():
    first = sl.train("parity:d=8,k=2", "uniform", seeds=3, out="out", **QUICK)
    files = {path: path.read_bytes() for path in Path("out").iterdir() if path.is_file()}
    sl.train("parity:d=9,k=3", "uniform", out="out", **QUICK)
    assert weights() == [run["weights"] for run in listed()] == ["uniform-seed0.safetensors"]
    again = sl.train("parity:d=8,k=2", "uniform", seeds=3, out="out", **QUICK)
    assert (again.reused, again.to_dict()["runs"]) == (3, first.to_dict()["runs"])
    assert files == {path: path.read_bytes() for path in files}


def test_files_that_the_store_cannot_give_again_are_put_aside():
    training = sl.train("parity:d=8,k=2", "uniform", seeds=2, **QUICK)
    training.save("out")
    with pytest.warns(sl.ShiftlearnWarning, match="earlier-1"):
        sl.train("parity:d=9,k=3", "slices", out="out", **QUICK)
    assert weights() == ["slices-seed0.safetensors"]
    assert weights("out/earlier-1") == [run["weights"] for run in listed("out/earlier-1")]
    assert len(training.to_pandas()) == len(weights("out/earlier-1")) == 2


def test_the_weights_that_a_run_starts_from_stay():
    sl.train("parity:d=8,k=2", "uniform", out="out", **QUICK)
    before = (start := Path("out/uniform-seed0.safetensors")).read_bytes()
    for reused in 0, 1:
        assert (
            sl.train("parity:d=8,k=2", "uniform", init=start, out="out", **QUICK).reused == reused
        )
    assert start.read_bytes() == before != Path("out", listed()[0]["weights"]).read_bytes()


def test_objects_are_reused_only_while_they_are_the_same():
    def reused(p):
        def target(x):
            return x[:, int(Path("column").read_text())]

        return sl.train(target, sl.Product([p] * 4), d=4, out="out", **QUICK).reused

    Path("column").write_text("0")
    assert [reused(0.3), reused(0.3), reused(0.4)] == [0, 1, 0]
    Path("column").write_text("1")
    assert reused(0.3) == 0


def test_a_run_that_was_cut_short_goes_on_from_its_checkpoint(monkeypatch):
    def fail_after_one(store, *arguments):
        save(store, *arguments)
        raise KeyboardInterrupt

    whole, save = sl.train("parity:d=8,k=2", "uniform", **QUICK).runs[0], Store.save_checkpoint
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(comparison, "CHECKPOINT_SECONDS", 0)
        patch.setattr(Store, "save_checkpoint", fail_after_one)
        sl.train("parity:d=8,k=2", "uniform", out="out", **QUICK)
    steps, advance = [], comparison.Trainer.advance
    monkeypatch.setattr(
        comparison.Trainer, "advance", lambda t: (steps.append(t.tracker.history.step), advance(t))
    )
    resumed = sl.train("parity:d=8,k=2", "uniform", out="out", **QUICK).runs[0]
    assert (steps[0], resumed.curve) == (100, whole.curve)
    np.testing.assert_array_equal(resumed.network.weights[0], whole.network.weights[0])
    assert not any(Path("out/checkpoints").iterdir())


@pytest.mark.slow
def test_a_kill_keeps_each_run_that_had_ended(cli):
    command = "train parity:d=30,k=15 --shift uniform --seeds 12 --steps 20000 --net 64 --jobs 1"
    arguments = [*command.split(), "--out", "out", "--json"]
    with subprocess.Popen([sys.executable, "-m", "shiftlearn", *arguments]) as process:
        while not Path("out/runs.json").exists():
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.01)
        process.kill()
    kept = listed()
    assert all(sl.target(f"out/{run['weights']}").d == 30 for run in kept)
    assert 1 <= len(kept) <= cli(*arguments).json["reused"] < 12
    assert listed()[: len(kept)] == kept
    assert len(weights()) == 12
