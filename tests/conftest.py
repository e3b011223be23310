import json
import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from shiftlearn.cli import main
from shiftlearn.core import registry

# No deadline, because the first example may compile a kernel.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def corpus():
    """The folder of public circuits and tables, which are not ours to ship."""
    if not (folder := os.environ.get("SHIFTLEARN_CORPUS")):
        pytest.skip("SHIFTLEARN_CORPUS does not name the folder of public circuits and tables")
    return Path(folder)


@pytest.fixture(autouse=True)
def no_parts_left_behind():
    before = registry.user_parts()
    yield
    registry.forget(lambda part: part not in before)


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    """Runs a command in this process: `cli("train", spec, "--json").json`."""

    def run(*args):
        capsys.readouterr()
        code = main([str(arg) for arg in args])
        return Outcome(code, *capsys.readouterr())

    return run
