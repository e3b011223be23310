import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import shiftlearn as sl
from shiftlearn.io.store import Store

pytestmark = pytest.mark.slow

PAPER = Path(__file__).parents[2] / "examples/paper"


def draw(folder, *arguments):
    command = [sys.executable, "figure.py", *arguments]
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    folder = shutil.copytree(PAPER, tmp_path_factory.mktemp("paper") / "paper")
    assert "computed=12, reused=0, failed=[]" in draw(folder)
    return folder


def test_the_paper_has_its_result_and_a_repeat_computes_nothing(paper):
    assert len((PAPER / "mine.py").read_text().splitlines()) < 30
    assert (paper / "samples.png").read_bytes().startswith(b"\x89PNG")
    result = sl.sweep(paper / "study.toml", paper / "results")
    assert (result.computed, result.reused) == (0, 12)
    converged = result.to_pandas().groupby("shift.rho").converged.mean()
    assert converged[0] <= 0.25 and converged[0.2] >= 0.75


def test_a_cluster_gives_the_same_though_the_client_is_killed(
    paper, cluster, tmp_path, outcomes, wait_until
):
    folder = shutil.copytree(PAPER, tmp_path / "paper")
    cluster.worker("--nthreads 2")
    with subprocess.Popen([sys.executable, "figure.py", cluster.address], cwd=folder) as process:
        wait_until(lambda: len(Store(folder / "results").ids()) >= 2)
        process.kill()
    kept = len(Store(folder / "results").ids())
    assert 2 <= kept < 12
    assert f"computed={12 - kept}, reused={kept}" in draw(folder, cluster.address)
    assert outcomes(folder / "results") == outcomes(paper / "results")
