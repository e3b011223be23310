import errno
import os
import random
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import psutil
import pytest

import shiftlearn as sl
from shiftlearn.cli import output
from shiftlearn.io.store import Store
from shiftlearn.studies.scheduling import run_sweep
from shiftlearn.studies.study import read_study
from shiftlearn.studies.worker import work

STUDY = """
[[grid]]
target = "fk:d=12,k=4"
shift = ["uniform", "ladder"]
seeds = 3
net = 48
momentum = 0.5
no_stop = true
steps = {steps}

[[grid]]
target = "parity:d=12,k=5"
method = "parity-correlation"
"""
# A sweep whose slices are so short that a kill is likely to fall between checkpoints.
SLICED = """
import sys
from shiftlearn.studies.scheduling import Store, run_sweep
from shiftlearn.studies.study import read_study
run_sweep(read_study("long.toml").jobs, Store(sys.argv[1]), 2, slice_seconds=0.05)
"""


def outcomes(folder):
    rows = sl.load_results(folder)
    timeless = [{k: v for k, v in r.items() if k not in ("seconds", "provenance")} for r in rows]
    return timeless, sl.load_results(folder, curves=True)


def wait_until(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    (folder / "study.toml").write_text(STUDY.format(steps=1500))
    assert sl.sweep(folder / "study.toml", folder / "out", jobs=2).computed == 7
    return folder


@pytest.fixture(autouse=True)
def here(finished, tmp_path, monkeypatch):
    shutil.copytree(finished, tmp_path, dirs_exist_ok=True)
    (tmp_path / "long.toml").write_text(STUDY.format(steps=100_000))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def unbroken(finished):
    (finished / "long.toml").write_text(STUDY.format(steps=100_000))
    sl.sweep(finished / "long.toml", finished / "unbroken")
    return outcomes(finished / "unbroken")


def test_a_second_sweep_computes_nothing(cli):
    result = cli("sweep", "study.toml", "--out", "out", "--json").json
    assert (result["computed"], result["reused"], len(result["runs"])) == (0, 7, 7)
    keys = "target shift noise seed engine steps samples clean_error test_error converged seconds"
    assert all(set(keys.split()) <= run.keys() for run in result["runs"])


def test_a_sweep_gives_what_train_gives():
    options = {"net": 48, "momentum": 0.5, "no_stop": True, "steps": 1500, "seed": 2}
    alone = sl.train("fk:d=12,k=4", "ladder", **options).runs[0]
    curves = pd.DataFrame(sl.load_results("out", curves=True)).query("shift=='ladder' and seed==2")
    assert curves.loss.tolist()[1:] == pytest.approx(alone.curve["loss"][1:], rel=1e-4)


def test_the_tables_fit_a_narrow_terminal(cli, monkeypatch):
    monkeypatch.setattr(output, "_columns", lambda stream: 60)
    lines = cli("sweep", "study.toml", "--out", "out").out.splitlines()[:-1]
    assert "fk:d=12,k=4" in lines and "parity:d=12,k=5" in "".join(lines)
    assert max(map(len, lines[: lines.index("")])) <= 60


def test_a_note_on_a_file_is_given_once(cli):
    Path("latch.bench").write_text("INPUT(a)\nOUTPUT(y)\nq = DFF(y)\ny = XOR(a, q)\n")
    Path("latch.toml").write_text('[grid]\ntarget = "latch.bench"\nnet = 8\nsteps = 10')
    assert cli("sweep", "latch.toml", "--out", "latch", "--jobs", 1).err.count("sequential") == 1


def test_damaged_results_are_reported_and_recomputed(cli):
    before, paths = outcomes("out"), sorted(Path("out/runs").iterdir())
    paths[0].write_bytes(paths[0].read_bytes()[:200])
    paths[1].write_bytes(paths[1].read_bytes().replace(b'"noise": 0.0', b'"noise": 0.1'))
    paths[2].write_bytes(paths[3].read_bytes())
    outcome = cli("sweep", "study.toml", "--out", "out", "--jobs", 1, "--json")
    assert (outcome.json["computed"], outcome.json["reused"]) == (3, 4)
    assert all(f"{path} is damaged" in outcome.err for path in paths[:3])
    assert outcomes("out") == before


def test_a_result_from_a_later_version_is_left_alone():
    path = next(Path("out/runs").iterdir())
    path.write_bytes(content := path.read_bytes().replace(b'"version": 1', b'"version": 99', 1))
    with pytest.raises(sl.InputError, match="Upgrade"):
        sl.sweep("study.toml", "out")
    assert path.read_bytes() == content


def test_folders_merge_by_copying_or_on_loading():
    whole = outcomes("out")
    shutil.copytree("out", "other")
    for path in sorted(Path("out/runs").iterdir())[:3]:
        path.unlink()
    assert (len(sl.load_results("out")), len(sl.load_results("out", "other"))) == (4, 7)
    shutil.copytree("other", "out", dirs_exist_ok=True)
    assert outcomes("out") == whole


def test_slices_and_checkpoints_do_not_change_a_result():
    run_sweep(read_study("study.toml").jobs, Store("sliced"), 1, slice_seconds=0)
    assert outcomes("sliced") == outcomes("out")
    assert not list(Path("sliced/checkpoints").iterdir())


def test_a_full_disk_loses_nothing_that_was_finished(cli, monkeypatch):
    def fsync(descriptor):
        if len(Store("full").ids()) == 2:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        outcome = cli("sweep", "study.toml", "--out", "full", "--jobs", 1)
    assert outcome.code == 1
    assert "No space left" in outcome.err
    assert len(list(Path("full/runs").iterdir())) == 2
    assert sl.sweep("study.toml", "full", jobs=1).reused == 2
    assert outcomes("full") == outcomes("out")


def test_a_run_that_raises_or_crashes_does_not_stop_the_others(cli):
    Path("box.py").write_text(
        "import os\ndef raises(x): return 1 / 0\ndef crashes(x): os._exit(9)\n"
        "def works(x): print('hello'); return x[:, 0]"
    )
    targets = [f"box.py:function={name},d=4" for name in ("raises", "crashes", "works")]
    Path("box.toml").write_text(f"[grid]\ntarget = {targets}\nnet = 8\nsteps = 10")
    outcome = cli("sweep", "box.toml", "--out", "box", "--jobs", 1)
    assert outcome.code == 1
    assert "ZeroDivisionError" in outcome.err
    assert "worker died" in outcome.err
    assert [row["target"] for row in sl.load_results("box")] == targets[2:]


@pytest.mark.slow
def test_a_sweep_that_is_killed_again_and_again_ends_the_same(unbroken):
    rng, kills = random.Random(0), 0

    def progress():
        return set(Path("killed").glob("*/[!.]*"))

    while len(Store("killed").ids()) < 6:
        before = progress()
        with subprocess.Popen([sys.executable, "-c", SLICED, "killed"]) as process:
            wait_until(lambda before=before: progress() != before)
            workers = psutil.Process(process.pid).children()
            time.sleep(rng.uniform(0, 0.3))
            process.kill()
        kills += 1
        wait_until(lambda workers=workers: not any(map(is_alive, workers)))
    sl.sweep("long.toml", "killed")
    assert kills >= 2
    assert outcomes("killed") == unbroken


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.slow
def test_two_sweeps_share_a_folder(unbroken):
    processes = [subprocess.Popen([sys.executable, "-c", SLICED, "shared"]) for _ in range(2)]
    assert [process.wait() for process in processes] == [0, 0]
    assert outcomes("shared") == unbroken


@pytest.mark.slow
def test_dask_gives_the_local_results_though_a_worker_is_killed(unbroken, tmp_path):
    distributed = pytest.importorskip("distributed")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    address = f"tcp://127.0.0.1:{port}"
    with ExitStack() as stack:

        def start(arguments):
            (folder := tmp_path / "cluster").mkdir(exist_ok=True)
            local = "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0"
            command = [sys.executable, "-m", "dask", *arguments.split(), *local.split()]
            process = stack.enter_context(subprocess.Popen(command, cwd=folder))
            stack.callback(process.kill)
            return process

        start(f"scheduler --port {port}")
        workers = [start(f"worker {address} --nthreads 1 --no-nanny") for _ in range(2)]
        with distributed.Client(address, timeout=120) as client:
            client.wait_for_workers(2, timeout=120)

        def kill_midway(done, total, status):
            if done >= 2:
                workers[0].kill()

        jobs = read_study("long.toml").jobs
        result = run_sweep(jobs, Store("dask"), None, address, kill_midway, slice_seconds=0.2)
        assert (result.computed, workers[0].wait(10)) == (7, -9)
        assert outcomes("dask") == unbroken

        sl.save(sl.target("parity:d=6,k=2"), "rule.json")
        Path("file.toml").write_text("[grid]\ntarget = 'rule.json'\nnet = 64\nshift = 'uniform'")
        assert sl.sweep("file.toml", "file", scheduler=address).runs[0]["converged"]


def test_a_worker_that_cannot_see_a_file_uses_the_shipped_copy():
    Path("and.bench").write_text("INPUT(a)\nINPUT(b)\nOUTPUT(y)\ny = AND(a, b)\n")
    Path("file.toml").write_text("[grid]\ntarget = 'and.bench'\nnet = 8\nshift = 'uniform'")
    jobs = read_study("file.toml").jobs
    shipped = {jobs[0].files["and.bench"].digest: Path("and.bench").read_bytes()}
    Path("and.bench").unlink()
    record = work(jobs, [None], 60, shipped)[0].result.record
    assert (record["target"], record["converged"]) == ("and.bench", True)
    assert "changed during the sweep" in work(jobs, [None], 60, {})[0].error
