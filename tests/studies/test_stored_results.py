import shutil
from pathlib import Path

import shiftlearn as sl
from shiftlearn.io.store import Store
from shiftlearn.training.loop import Trainer
from shiftlearn.training.runs import TrainRun

STORED = Path(__file__).parents[1] / "stored/v1/results"


def test_a_version_1_folder_loads_and_reports(tmp_path):
    rows = sl.load_results(STORED)
    assert {(row["shift"], row["method"], row["converged"]) for row in rows} == {
        ("low-weight", None, True),
        (None, "parity-correlation", True),
    }
    assert [row["step"] for row in sl.load_results(STORED, curves=True)] == [0, 100, 200, 300]
    page = sl.write_report(shutil.copytree(STORED, tmp_path / "copy"))
    assert "1 of the study&#x27;s 2 runs" in page.read_text()


def test_a_version_1_checkpoint_resumes():
    checkpoint = Store(STORED).checkpoint(next((STORED / "checkpoints").iterdir()).stem)
    run = TrainRun(target="", shift="low-weight", seed=1, net=(8,), lr=0.1, eval_every=100)
    trainer = Trainer(run, sl.target("parity:d=4,k=2"), checkpoint)
    trainer.advance()
    assert trainer.result().curve["step"] == [0, 100, 200]
