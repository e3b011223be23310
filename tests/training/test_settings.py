import inspect
import subprocess
import sys

import pytest
import typer.main

import shiftlearn as sl
from shiftlearn.cli.app import _app
from shiftlearn.training.runs import TrainRun
from shiftlearn.training.settings import OPTIONS


def test_each_setting_is_a_keyword_a_flag_and_a_column():
    flags = {p.name for p in typer.main.get_command(_app("")).commands["train"].params}
    assert OPTIONS.keys() <= inspect.signature(sl.train).parameters.keys()
    assert OPTIONS.keys() - flags <= {"module"}
    assert OPTIONS.keys() - TrainRun().settings().keys() <= {"steps", "module"}


@pytest.mark.slow
def test_mypy_sees_the_parameters_and_the_result_of_train(tmp_path, request):
    lines = ['lr="fast"', "nosie=0.1", 'seeds="3"', "net=[8, 8], lr=0.1, seeds=3"]
    calls = [f'sl.train("parity:d=4,k=2", {line}).runs[0].steps + 1' for line in lines]
    (script := tmp_path / "script.py").write_text("\n".join(["import shiftlearn as sl", *calls]))
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", script]
    done = subprocess.run(command, cwd=request.config.rootpath, capture_output=True, text=True)
    wrong = {line.split(":")[1] for line in done.stdout.splitlines() if ": error:" in line}
    assert wrong == {"2", "3", "4"}
